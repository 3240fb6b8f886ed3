// Records work that must not wait for the state machine, a leak shutdown, as an operation like any other.
import { newId } from "../platform/ids.ts";
import type { Ports } from "../platform/ports.ts";
import { storeOperation, type TaskDraft } from "./admission/new-operation.ts";
import { advanceOperation } from "./advance-operation.ts";
import { getOperation, type Operation, publishEvents } from "./operation.ts";
import { type Cause, isFinal, listSome, type Outcome } from "./outcomes.ts";
import type { Member, Task } from "./state/task.ts";
import { storeSummary, taskIdOf } from "./summary.ts";
import { finalStateOf } from "./tasks/endings.ts";
import { unreportedResults } from "./tasks/results.ts";
import { taskKey, tasks } from "./tasks/store.ts";

export interface ExternalWork {
  /** Lower-case letters and digits. Recording the same id again does nothing. */
  id: string;
  rack: string;
  targets: TaskDraft["targets"];
  requestedBy: string;
  reason: string;
}

export interface ExternalOutcome {
  component: string;
  outcome: Exclude<Outcome, "pending">;
  error?: Cause;
}

/** Records a forced power-off that is already under way. */
export async function recordExternalOperation(ports: Ports, work: ExternalWork): Promise<Operation | undefined> {
  const { id, rack, targets, requestedBy, reason } = work;
  const known = await getOperation(ports.store, id);
  if (known) return known;
  const createdAt = ports.clock.now();
  const targetSummary = `${listSome(targets.map(({ name }) => name))} in ${rack}`;
  const operation = await storeOperation(
    ports,
    {
      ...{ id, requestedBy, reason, createdAt, startedAt: createdAt, admission: newId(ports.clock), requestHash: id },
      ...{ action: "force_power_off", targetSummary, options: {}, namesShelves: false, namesComponents: true },
      external: true,
    },
    [
      {
        ...{ rack, targets, lane: "" },
        plan: { rule: "leak-shutdown", stages: [{ name: "force off", steps: [] }] },
        options: { versions: {}, override: false, includesHeld: true, mayWait: false, queueTimeout: 0 },
      },
    ],
  );
  if (operation) await publishEvents(ports, operation);
  return operation ?? getOperation(ports.store, id);
}

const LEFT: Partial<Record<Outcome, Member["left"]>> = { done: "off", unconfirmed: "unknown" };

function withOutcomes(task: Task, outcomes: readonly ExternalOutcome[], now: number): Task {
  const members = task.members.map((member): Member => {
    const found = member.outcome === "pending" && outcomes.find(({ component }) => component === member.id);
    if (!found) return member;
    return { ...member, outcome: found.outcome, error: found.error, left: LEFT[found.outcome], unreported: true };
  });
  if (members.every((member, index) => member === task.members[index])) return task;
  // Due at once, so that the sweeper finishes what follows if this caller does not.
  const next: Task = { ...task, members, progressAt: now, aliveUntil: now, serial: task.serial + 1 };
  if (members.some(({ outcome }) => outcome === "pending")) return next;
  return {
    ...next,
    state: finalStateOf(next),
    finishedAt: now,
    stageTimes: [{ startedAt: task.createdAt, endedAt: now }],
  };
}

/** Repeatable. A component keeps its first outcome, and the operation ends when each has one. */
export async function reportExternalOutcomes(
  ports: Ports,
  id: string,
  outcomes: readonly ExternalOutcome[],
): Promise<void> {
  const { store, bus, clock } = ports;
  const operation = await getOperation(store, id);
  if (!operation) throw new Error(`Operation ${id} has not been recorded`);
  const key = taskKey(taskIdOf(operation.admission, 0));
  const stored = await tasks.update(store, key, (task) => task && withOutcomes(task, outcomes, clock.now()));
  if (stored?.value.phase !== "external") return;

  const task = stored.value;
  const events = unreportedResults(task);
  await Promise.all([storeSummary(store, task), events.length > 0 && bus.publish(events)]);
  if (isFinal(task.state)) await advanceOperation(id, ports);
  if (events.length === 0 && !isFinal(task.state)) return;
  // If another report has come in meanwhile, that one clears the events.
  const members = task.members.map((member) => ({ ...member, unreported: undefined }));
  await tasks.write(store, { ...task, members, phase: isFinal(task.state) ? "closed" : "external" }, stored);
}
