import pMap from "p-map";
import { RequestError } from "../../platform/errors.ts";
import type { Ports, Store } from "../../platform/ports.ts";
import { READ_AT_ONCE } from "../batches.ts";
import type { Action } from "../request.ts";
import type { TaskOptions } from "../state/task.ts";
import { turnEntryOf } from "../tasks/store.ts";
import { blockersOf, isFullFor, MOST_WAITING_TASKS, readTurn } from "../turn.ts";
import { membersOf } from "./new-operation.ts";
import type { Prepared } from "./prepare.ts";
import type { RackWork } from "./targets.ts";

/** Whether the rack is taken, and if so whether that refuses the request or only delays it. */
export async function busyWith(
  store: Store,
  action: Action,
  work: RackWork,
  options: TaskOptions,
): Promise<{ refused: boolean; message: string } | undefined> {
  const { name } = work.rack;
  const turn = await readTurn(store, name);
  const { mayWait } = options;
  const entry = turnEntryOf({ id: "", operationId: "", action, plan: work.plan, members: membersOf(work), options });
  const [blocker] = blockersOf(turn, entry);
  if (!blocker) return undefined;
  if (isFullFor(turn, entry)) {
    return { refused: true, message: `Rack ${name} has ${MOST_WAITING_TASKS} waiting tasks, which is the limit.` };
  }
  const message = `Rack ${name} is busy with operation ${blocker.operationId} (${blocker.action})`;
  return {
    refused: !mayWait,
    message: `${message}, ${mayWait ? "so this one would wait" : 'and onConflict is "reject"'}.`,
  };
}

/** What has a rack now is not in the way of a window that opens later. */
export async function refuseIfBusy(
  { store, clock }: Ports,
  action: Action,
  { racks, options }: Prepared,
): Promise<void> {
  if ((options.window?.start ?? 0) > clock.now()) return;
  const busy = await pMap(racks, (work) => busyWith(store, action, work, options), READ_AT_ONCE);
  const refusal = busy.find((each) => each?.refused);
  if (refusal) throw new RequestError(409, "rack_busy", refusal.message);
}
