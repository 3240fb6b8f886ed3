// A restore powers on what an operation left off against its goal.
import type { SitePorts } from "../../managers/site-ports.ts";
import { digestOf } from "../../platform/canonical.ts";
import { conflict } from "../../platform/errors.ts";
import { type Operation, sequelKey } from "../operation.ts";
import { DEFAULT_RULES } from "../rules/defaults.ts";
import { isRestorable } from "../tasks/results.ts";
import type { RestoreDryRunView } from "../views.ts";
import { admitSelection } from "./admit.ts";
import { dryRun } from "./dry-run.ts";
import type { Orders } from "./prepare.ts";
import { beginSequel, readTasks, selectAmong } from "./sequels.ts";
import type { Selection } from "./targets.ts";

/** By the built-in rule, since a site's own may have no step for some of them. */
const ORDERS: Orders = { action: "power_on", rule: DEFAULT_RULES.power_on.name };

async function selectLeftOff({ store }: SitePorts, operation: Operation): Promise<Selection> {
  const tasks = await readTasks(store, operation, ({ left }) => (left?.restorable ?? 0) > 0);
  const leftOff = tasks.flatMap((task) => task.members.filter((member) => isRestorable(task, member)));
  const racks = await selectAmong(store, tasks, leftOff);
  if (racks.every(({ chosen }) => chosen.length === 0)) {
    const advice = "To undo a power-off, power on what it switched off.";
    throw conflict(`Operation ${operation.id} left nothing off that it was to leave on. ${advice}`);
  }
  return {
    racks,
    summary: `what was left off in ${operation.targetSummary}`,
    namesShelves: false,
    namesComponents: false,
  };
}

export async function restoreOperation(ports: SitePorts, id: string, by: string, reason?: string): Promise<Operation> {
  const { operation } = await beginSequel(ports.store, "restore", id);
  const origin = { requestedBy: by, idempotencyKey: sequelKey("restore", operation), isOwnKey: true, restoreOf: id };
  const select = (): Promise<Selection> => selectLeftOff(ports, operation);
  return admitSelection(
    ports,
    { ...ORDERS, reason: reason ?? operation.reason },
    select,
    origin,
    digestOf({ restoreOf: id }),
  );
}

export async function dryRunRestore(ports: SitePorts, id: string): Promise<RestoreDryRunView> {
  const { operation, earlier } = await beginSequel(ports.store, "restore", id);
  if (earlier) throw conflict(`Operation ${id} is being restored as ${earlier.id}.`);
  return { ...(await dryRun(ports, ORDERS, await selectLeftOff(ports, operation))), restoreOf: id };
}
