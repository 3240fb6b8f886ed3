// A retry is a new operation for the components that did not succeed.

import type { SitePorts } from "../../managers/site-ports.ts";
import { digestOf } from "../../platform/canonical.ts";
import { conflict } from "../../platform/errors.ts";
import { definitionOf } from "../actions/index.ts";
import { getManifests } from "../manifests.ts";
import { type Operation, sequelKey } from "../operation.ts";
import { actionsFor } from "../state/plan.ts";
import { type Member, type Task, targetsOf } from "../state/task.ts";
import type { RetryDryRunView } from "../views.ts";
import { admitSelection } from "./admit.ts";
import { dryRun, MOST_LISTED } from "./dry-run.ts";
import type { Orders } from "./prepare.ts";
import { beginSequel, readTasks, selectAmong } from "./sequels.ts";
import type { Selection } from "./targets.ts";

interface Unsuccessful {
  id: string;
  name: string;
  /** Why a retry must not repeat it. */
  why?: string;
}

/** What may have happened is for a person to ask for again. */
function whyNotRepeated(task: Task, { outcome, type, error, onceOnly }: Member): string | undefined {
  if (error?.code === "held") return "it was held";
  if (onceOnly) return `it ${onceOnly.isCertain ? "has" : "may have"} been ${onceOnly.done}`;
  // Its command was sent, and its task ended before the action had taken the answer.
  const [done] = actionsFor(task.plan, type).flatMap((action) => definitionOf(action).onceOnly(action) ?? []);
  return done && outcome === "unconfirmed" ? `it may have been ${done}` : undefined;
}

function unsuccessfulIn(task: Task): Unsuccessful[] {
  return targetsOf(task)
    .filter(({ outcome }) => outcome !== "done" && outcome !== "unchanged")
    .map((member) => ({ id: member.id, name: member.name, why: whyNotRepeated(task, member) }));
}

interface Leftovers extends Selection {
  /** Those that did not succeed and are not repeated either. */
  leftOut: Unsuccessful[];
}

async function selectLeftovers({ store }: SitePorts, operation: Operation): Promise<Leftovers> {
  const tasks = await readTasks(store, operation, ({ state }) => state !== "succeeded");
  const unsuccessful = tasks.flatMap(unsuccessfulIn);
  const racks = await selectAmong(
    store,
    tasks,
    unsuccessful.filter(({ why }) => !why),
  );
  const chosen = new Set(racks.flatMap((rack) => rack.chosen.map(({ id }) => id)));
  if (chosen.size === 0) {
    throw conflict(
      `Operation ${operation.id} has nothing to retry. Held components are left out, as are resets that happened or are unconfirmed.`,
    );
  }
  const leftOut = unsuccessful.filter(({ id }) => !chosen.has(id));
  const { namesShelves, namesComponents } = operation;
  const summary = operation.retryOf ? operation.targetSummary : `what is left of ${operation.targetSummary}`;
  return { racks, summary, namesShelves, namesComponents, leftOut };
}

interface Retry {
  operation: Operation;
  orders: Orders;
  /** The retry that is under way already. */
  earlier?: Operation;
}

async function planRetry(ports: SitePorts, id: string, reason?: string): Promise<Retry> {
  const { operation, earlier } = await beginSequel(ports.store, "retry", id);
  const windowEnd = operation.options.firmware?.window?.end;
  if (windowEnd && Date.parse(windowEnd) <= ports.clock.now()) {
    throw conflict(`The firmware window of operation ${id} has closed. Make a new request with a new window.`);
  }

  const { options } = operation;
  const firmware = options.firmware && { ...options.firmware, manifests: await getManifests(ports.store, operation) };
  const orders = { ...options, firmware, action: operation.action, reason: reason ?? operation.reason };
  return { operation, orders, earlier };
}

/** It carries no override. */
export async function retryOperation(ports: SitePorts, id: string, by: string, reason?: string): Promise<Operation> {
  const { operation, orders, earlier } = await planRetry(ports, id, reason);
  const origin = { requestedBy: by, idempotencyKey: sequelKey("retry", operation), isOwnKey: true, retryOf: id };
  const select = (): Promise<Selection> => selectLeftovers(ports, operation);
  return earlier ?? admitSelection(ports, orders, select, origin, digestOf({ retryOf: id }));
}

export async function dryRunRetry(ports: SitePorts, id: string): Promise<RetryDryRunView> {
  const { operation, orders, earlier } = await planRetry(ports, id);
  if (earlier) throw conflict(`Operation ${id} is being retried as ${earlier.id}.`);
  const { leftOut, ...selection } = await selectLeftovers(ports, operation);
  const view = await dryRun(ports, orders, selection);
  const warnings = [
    ...(operation.override ? ["The operation had an override, which a retry does not carry."] : []),
    ...leftOut.map(({ name, why = "it is no longer in its rack" }) => `${name} would be left out: ${why}.`),
    ...view.warnings,
  ];
  return { ...view, warnings: warnings.slice(0, MOST_LISTED), retryOf: id, leftOut: leftOut.map(({ id }) => id) };
}
