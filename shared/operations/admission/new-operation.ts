// Stores an operation. Its tasks are written first and lie idle; the one conditional write of the operation accepts it.
import pMap from "p-map";
import type { Ports } from "../../platform/ports.ts";
import { RACKS_AT_ONCE } from "../advance-operation.ts";
import { announced, type Operation, operations } from "../operation.ts";
import type { Member, Task } from "../state/task.ts";
import { summaries, summarise, taskIdOf } from "../summary.ts";
import { tasks } from "../tasks/store.ts";

/** How often the sweeper checks that a task which has not been released still has an operation. */
export const IDLE_TASK_CHECK_MS = 24 * 3_600_000;

const MOST_RACK_NAMES = 50;

type Generated = "rackCount" | "state" | "sequence" | "controls" | "gates" | "releases" | "outbox";
export type OperationDraft = Omit<Operation, Generated>;

export type TaskDraft = Pick<Task, "rack" | "plan" | "options" | "lane" | "group" | "startAfter"> & {
  targets: readonly Pick<Member, "id" | "name" | "type" | "slot">[];
};

export function membersOf({ targets }: Pick<TaskDraft, "targets">): Member[] {
  return targets.map(({ id, name, type, slot }) => ({ id, name, type, slot, outcome: "pending", sends: 0 }));
}

function newTask(operation: OperationDraft, draft: TaskDraft, index: number): Task {
  const { rack, plan, options, lane, group, startAfter } = draft;
  const { id: operationId, action, createdAt, external } = operation;
  return {
    ...{
      id: taskIdOf(operation.admission, index),
      operationId,
      index,
      rack,
      action,
      plan,
      options,
      lane,
      group,
      startAfter,
    },
    members: membersOf(draft),
    state: external ? "running" : "queued",
    phase: external ? "external" : "unreleased",
    stage: 0,
    stageTimes: external ? [{ startedAt: createdAt }] : [],
    createdAt,
    startedAt: external && createdAt,
    generation: 0,
    aliveUntil: createdAt + IDLE_TASK_CHECK_MS,
    serial: 0,
  };
}

/** Undefined means that an operation with this id was there first. */
export async function storeOperation(
  { store }: Pick<Ports, "store">,
  draft: OperationDraft,
  drafts: readonly TaskDraft[],
): Promise<Operation | undefined> {
  const storeTask = async (taskDraft: TaskDraft, index: number): Promise<void> => {
    const task = newTask(draft, taskDraft, index);
    // In this order, so that the sweeper finds the task of an admission that died, and its summary through it.
    await tasks.write(store, task);
    await summaries.write(store, summarise(task));
  };
  await pMap(drafts, storeTask, { concurrency: RACKS_AT_ONCE });

  const atOnce = !draft.options.rollout && !draft.external;
  const state = draft.external ? "running" : "queued";
  const operation: Operation = {
    ...draft,
    ...{ rackCount: drafts.length, state, sequence: 0, controls: [], outbox: [] },
    rackNames: drafts.slice(0, MOST_RACK_NAMES).map(({ rack }) => rack),
    gates: { wave: 1, degraded: 0, failuresAccepted: 0 },
    release: atOnce ? { indexes: drafts.map((_, index) => index) } : undefined,
    releases: atOnce ? 1 : 0,
  };
  return (await operations.write(store, announced(operation, state, draft.createdAt)))?.value;
}
