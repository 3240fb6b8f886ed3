// What a retry and a restore share: each is a new operation, for some components of one that has ended.
import pMap from "p-map";
import { getRack } from "../../inventory/racks/racks.ts";
import { conflict } from "../../platform/errors.ts";
import type { Store } from "../../platform/ports.ts";
import { RACKS_AT_ONCE } from "../advance-operation.ts";
import { getSequel, type Operation, requireOperation, type Sequel } from "../operation.ts";
import type { Task } from "../state/task.ts";
import { readSummaries, type Summary } from "../summary.ts";
import { getTask } from "../tasks/store.ts";
import { loadRacks, type RackSelection } from "./targets.ts";

const CONCURRENCY = { concurrency: RACKS_AT_ONCE };

/** `earlier` is the same sequel, under way already. */
export async function beginSequel(
  store: Store,
  sequel: Sequel,
  id: string,
): Promise<{ operation: Operation; earlier?: Operation }> {
  const operation = await requireOperation(store, id);
  if (operation.external) throw conflict(`Operation ${id} is a leak shutdown, which repeats by itself.`);
  if (!operation.finished)
    throw conflict(`Operation ${id} is still ${operation.state}. Cancel it, or wait for its end.`);
  const earlier = await getSequel(store, sequel, operation);
  if (!earlier?.finished) return { operation, earlier };
  const advice = earlier.state === "succeeded" ? ", which succeeded." : ". Retry that one.";
  throw conflict(`Operation ${id} has been ${sequel === "retry" ? "retried" : "restored"} as ${earlier.id}${advice}`);
}

export async function readTasks(
  store: Store,
  operation: Operation,
  isWanted: (rack: Summary) => boolean,
): Promise<Task[]> {
  const wanted = (await readSummaries(store, operation)).filter(isWanted);
  return (await pMap(wanted, ({ taskId }) => getTask(store, taskId), CONCURRENCY)).filter((task) => task !== undefined);
}

/** Those of `members` that are still in the racks of `tasks`. */
export async function selectAmong(
  store: Store,
  tasks: readonly Task[],
  members: readonly { id: string }[],
): Promise<RackSelection[]> {
  const ids = new Set(members.map(({ id }) => id));
  const racks = await pMap(tasks, ({ rack }) => getRack(store, rack), CONCURRENCY);
  return loadRacks(
    store,
    racks.filter((rack) => rack !== undefined),
    ({ id }) => ids.has(id),
  );
}
