// Each rack's open tasks and the failures that still stand. One partition, so that the fleet's are one query.
import { z } from "zod";
import { rackActivityKey, storedAlike } from "../inventory/keys.ts";
import { Collection } from "../platform/collection.ts";
import type { Store } from "../platform/ports.ts";
import { isFinal } from "./outcomes.ts";
import { actionSchema } from "./request.ts";
import { isEnding, type Member, type Task, targetsOf } from "./state/task.ts";

/** An ended task repeats its effects within minutes, if at all. Until then it must be recognised. */
const ENDED_KEPT_MS = 3_600_000;
const MOST_ENDED_KEPT = 64;
const LONGEST_ERROR = 200;

const openTaskSchema = z.object({
  taskId: z.string(),
  operationId: z.string(),
  action: actionSchema,
  /** `ended` has its result, and is still cleaning up. */
  stage: z.enum(["queued", "running", "ended"]),
});
export type OpenTask = z.infer<typeof openTaskSchema>;

const failureSchema = z.object({
  operationId: z.string(),
  action: actionSchema,
  at: z.number(),
  /** The first component's error. */
  error: z.string(),
  /** Those for which the action has not succeeded since. `skipped` ones were left undone because of the others. */
  components: z.array(z.object({ id: z.string(), name: z.string(), skipped: z.literal(true).optional() })),
});
export type Failure = z.infer<typeof failureSchema>;

const activitySchema = z.object({
  rack: z.string(),
  open: z.array(openTaskSchema),
  /** Oldest first. A component is in at most one failure of each action. */
  failures: z.array(failureSchema),
  ended: z.array(z.object({ taskId: z.string(), at: z.number() })),
});
export type RackActivity = z.infer<typeof activitySchema>;

export const rackActivities = new Collection<RackActivity>({
  kind: "rack-activity",
  schemaVersion: 1,
  schema: activitySchema,
  key: ({ rack }) => rackActivityKey(rack),
});

export function getRackActivity(store: Store, rack: string): Promise<RackActivity | undefined> {
  return rackActivities.get(store, rackActivityKey(rack));
}

/** The id of the task that last got its result. */
export const lastTaskOf = (activity: RackActivity | undefined): string | undefined => activity?.ended.at(-1)?.taskId;

function failureOf(task: Task, at: number): Failure | undefined {
  const targets = targetsOf(task);
  const ranItsCourse = task.state === "failed";
  // A cancel can leave a reset unconfirmed, and that is no fault of the hardware.
  const failed = targets.filter(({ outcome }) => outcome === "failed" || (outcome === "unconfirmed" && ranItsCourse));
  if (failed.length === 0) return undefined;
  const skipped = targets.filter(({ error }) => error?.code === "earlier_failure");
  const components = [
    ...failed.map(({ id, name }) => ({ id, name })),
    ...skipped.map(({ id, name }) => ({ id, name, skipped: true as const })),
  ];
  const error = (failed[0]?.error?.message ?? "").slice(0, LONGEST_ERROR);
  return { operationId: task.operationId, action: task.action, at, error, components };
}

/** Whether the task's result puts an end to an earlier failure of its action on this component. */
function settles(task: Task, id: string): boolean {
  const member: Member | undefined = task.members.find((each) => each.id === id);
  // A task that ran has the whole rack as its members, so this one has been taken out.
  if (!member) return task.state === "succeeded";
  if (member.witness) return false;
  const isOutOfService = task.state === "succeeded" && member.error?.code === "held";
  return member.outcome === "done" || member.outcome === "unchanged" || isOutOfService;
}

function withResult(failures: readonly Failure[], task: Task, at: number): Failure[] {
  const latest = failureOf(task, at);
  const isReplaced = (id: string): boolean => settles(task, id) || !!latest?.components.some((each) => each.id === id);
  const standing = failures.map((failure) =>
    failure.action === task.action && failure.at <= at
      ? { ...failure, components: failure.components.filter(({ id }) => !isReplaced(id)) }
      : failure,
  );
  return [...standing, ...(latest ? [latest] : [])].filter(({ components }) => components.length > 0);
}

/** Takes in a task as it stands. An earlier or repeated state of the task changes nothing. */
function withTask(activity: RackActivity, task: Task): RackActivity {
  const { id: taskId, operationId, action, finishedAt: at = task.createdAt } = task;
  const known = activity.open.find((entry) => entry.taskId === taskId);
  const hasEnded = known?.stage === "ended" || activity.ended.some((entry) => entry.taskId === taskId);
  const openAs = (stage: OpenTask["stage"]): OpenTask[] =>
    known
      ? activity.open.map((entry) => (entry === known ? { ...entry, stage } : entry))
      : [...activity.open, { taskId, operationId, action, stage }];

  if (!isFinal(task.state)) {
    if (hasEnded || known?.stage === "running") return activity;
    return { ...activity, open: openAs(task.state === "running" ? "running" : "queued") };
  }
  const cleansUp = isEnding(task) && (known !== undefined || !hasEnded);
  const open = cleansUp ? openAs("ended") : activity.open.filter((entry) => entry !== known);
  const isRemembered = activity.ended.some((entry) => entry.taskId === taskId);
  const recent = activity.ended.filter((entry) => entry.at > at - ENDED_KEPT_MS);
  const ended = isRemembered ? activity.ended : [...recent, { taskId, at }].slice(-MOST_ENDED_KEPT);
  return { ...activity, open, ended, failures: hasEnded ? activity.failures : withResult(activity.failures, task, at) };
}

/** Repeatable, and writes only what is new. */
export async function recordActivity(store: Store, task: Task): Promise<void> {
  await rackActivities.update(store, rackActivityKey(task.rack), (current) => {
    const next = withTask(current ?? { rack: task.rack, open: [], failures: [], ended: [] }, task);
    return storedAlike(next, current) ? current : next;
  });
}

/** For failures that no later operation will settle. Returns those that stood. */
export async function dismissFailures(store: Store, rack: string): Promise<Failure[]> {
  let dismissed: Failure[] = [];
  await rackActivities.update(store, rackActivityKey(rack), (current) => {
    dismissed = current?.failures ?? [];
    return current && dismissed.length > 0 ? { ...current, failures: [] } : current;
  });
  return dismissed;
}
