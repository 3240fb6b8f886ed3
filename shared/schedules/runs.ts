// What became of a schedule's runs. A run only starts an operation, so its end is read from there.
import pMap from "p-map";
import { getOperation, getSequel } from "../operations/operation.ts";
import type { OperationState } from "../operations/outcomes.ts";
import type { Store } from "../platform/ports.ts";
import { type Run, SCHEDULE_PARTITION, type Schedule, schedules, viewSchedule } from "./schedule.ts";
import type { ScheduleView } from "./views.ts";

export async function readScheduleView(store: Store, schedule: Schedule): Promise<ScheduleView> {
  const view = viewSchedule(schedule);
  const stateOf = async (id: string | null): Promise<OperationState | null> =>
    (id && (await getOperation(store, id))?.state) || null;
  const runs = await Promise.all(view.runs.map(async (run) => ({ ...run, state: await stateOf(run.operationId) })));
  return { ...view, runs };
}

export interface FailedRun extends Run {
  schedule: string;
}

/** A run's operation has failed, and no retry of it has done better. */
async function standsFailed(store: Store, id: string): Promise<boolean> {
  let operation = await getOperation(store, id);
  while (operation?.state === "failed") {
    const retry = await getSequel(store, "retry", operation);
    if (!retry?.finished || retry.state === "cancelled") return true;
    operation = retry;
  }
  return false;
}

/** The latest run of each schedule, where that did not do its work. Pausing or replacing the schedule ends it. */
export async function findFailedRuns(store: Store): Promise<FailedRun[]> {
  const failedRunOf = async ({ name, runs, paused, updatedAt }: Schedule): Promise<FailedRun[]> => {
    const run = runs.find(({ result }) => result !== "skipped");
    if (!run || paused || run.dueAt < updatedAt) return [];
    return run.operationId === undefined || (await standsFailed(store, run.operationId))
      ? [{ ...run, schedule: name }]
      : [];
  };
  return (await pMap(await schedules.all(store, SCHEDULE_PARTITION), failedRunOf, { concurrency: 16 })).flat();
}
