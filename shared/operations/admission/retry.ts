// A retry is a new operation for the components that did not succeed.

import pMap from "p-map";
import { getRack } from "../../inventory/racks/racks.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { digestOf } from "../../platform/canonical.ts";
import { conflict } from "../../platform/errors.ts";
import { definitionOf } from "../actions/index.ts";
import { RACKS_AT_ONCE } from "../advance-operation.ts";
import { getManifests } from "../manifests.ts";
import { getOperation, type Operation, requireOperation } from "../operation.ts";
import { actionsFor } from "../state/plan.ts";
import { type Member, type Task, targetsOf } from "../state/task.ts";
import { readSummaries } from "../summary.ts";
import { getTask } from "../tasks/store.ts";
import type { RetryDryRunView } from "../views.ts";
import { admitSelection, operationIdFor } from "./admit.ts";
import { dryRun, MOST_LISTED } from "./dry-run.ts";
import type { Orders } from "./prepare.ts";
import { loadRacks, type Selection } from "./targets.ts";

interface Unsuccessful {
  id: string;
  name: string;
  /** Why a retry must not repeat it. */
  why?: string;
}

function whyNotRepeated(task: Task, { outcome, type, error, changed }: Member): string | undefined {
  if (error?.code === "held") return "it was held";
  const [done] = actionsFor(task.plan, type).flatMap((action) => definitionOf(action).onceOnly(action) ?? []);
  if (!done) return undefined;
  // It was confirmed, and only what the rule does afterwards was cut short.
  if (changed) return `it has been ${done}`;
  // One that may have happened is for a person to ask for again.
  return outcome === "unconfirmed" ? `it may have been ${done}` : undefined;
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
  const concurrency = RACKS_AT_ONCE;
  const unfinished = (await readSummaries(store, operation)).filter(({ state }) => state !== "succeeded");
  const tasks = await pMap(unfinished, ({ taskId }) => getTask(store, taskId), { concurrency });
  const unsuccessful = tasks.flatMap((task) => (task ? unsuccessfulIn(task) : []));
  const ids = new Set(unsuccessful.filter(({ why }) => !why).map(({ id }) => id));
  const found = await pMap(unfinished, ({ rack }) => getRack(store, rack), { concurrency });
  const racks = await loadRacks(
    store,
    found.filter((rack) => rack !== undefined),
    ({ id }) => ids.has(id),
  );
  const chosen = new Set(racks.flatMap((rack) => rack.chosen.map(({ id }) => id)));
  if (chosen.size === 0) {
    throw conflict(
      `Operation ${operation.id} has nothing to retry. Held components are left out, as are resets that happened or are unconfirmed.`,
    );
  }
  const leftOut = unsuccessful.filter(({ id }) => !chosen.has(id));
  const { namesShelves, namesComponents, includeHeld } = operation;
  const summary = operation.retryOf ? operation.targetSummary : `what is left of ${operation.targetSummary}`;
  return { racks, summary, namesShelves, namesComponents, includeHeld, leftOut };
}

interface Retry {
  operation: Operation;
  orders: Orders;
  idempotencyKey: string;
  /** The retry that is under way already. */
  earlier?: Operation;
}

async function planRetry(ports: SitePorts, id: string, reason?: string): Promise<Retry> {
  const operation = await requireOperation(ports.store, id);
  if (operation.external) throw conflict(`Operation ${id} is a leak shutdown, which repeats by itself.`);
  if (!operation.finished)
    throw conflict(`Operation ${id} is still ${operation.state}. Cancel it, or wait for its end.`);
  const windowEnd = operation.options.firmware?.window?.end;
  if (windowEnd && Date.parse(windowEnd) <= ports.clock.now()) {
    throw conflict(`The firmware window of operation ${id} has closed. Make a new request with a new window.`);
  }
  const idempotencyKey = `retry:${operation.admission}`;
  const earlier = await getOperation(ports.store, operationIdFor(idempotencyKey));
  if (earlier?.finished) throw conflict(`Operation ${id} has been retried as ${earlier.id}. Retry that one.`);

  const { options } = operation;
  const firmware = options.firmware && { ...options.firmware, manifests: await getManifests(ports.store, operation) };
  const orders = { ...options, firmware, action: operation.action, reason: reason ?? operation.reason };
  return { operation, orders, idempotencyKey, earlier };
}

/** An operation has one retry, so a second click cannot run the work twice. It carries no override. */
export async function retryOperation(ports: SitePorts, id: string, by: string, reason?: string): Promise<Operation> {
  const { operation, orders, idempotencyKey } = await planRetry(ports, id, reason);
  const origin = { requestedBy: by, idempotencyKey, retryOf: id };
  return admitSelection(ports, orders, () => selectLeftovers(ports, operation), origin, digestOf({ retryOf: id }));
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
