import { z } from "zod";

export const outcomeSchema = z.enum([
  "pending",
  "done",
  "unchanged",
  "failed",
  "refused",
  "unconfirmed",
  "skipped",
  "cancelled",
]);
export type Outcome = z.infer<typeof outcomeSchema>;

export const countsSchema = z.record(outcomeSchema, z.number());
export type Counts = z.infer<typeof countsSchema>;

export const causeSchema = z.object({ code: z.string(), message: z.string() });
export type Cause = z.infer<typeof causeSchema>;

// Keeps a task of 256 components, each with an error, well inside one item.
const LONGEST_MESSAGE = 600;

export function cause(code: string, message: string): Cause {
  return { code, message: message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE - 1)}…` : message };
}

/** These clear up by themselves within a call's deadline. */
export const isBrief = ({ code }: Cause): boolean => code === "lane_busy" || code === "read_busy";

export function countOutcomes(outcomes: Iterable<Outcome>): Counts {
  const counts = Object.fromEntries(outcomeSchema.options.map((outcome) => [outcome, 0])) as Counts;
  for (const outcome of outcomes) counts[outcome]++;
  return counts;
}

export function addCounts(all: Iterable<Counts>): Counts {
  const total = countOutcomes([]);
  for (const counts of all) for (const outcome of outcomeSchema.options) total[outcome] += counts[outcome];
  return total;
}

export const operationStateSchema = z.enum(["queued", "running", "paused", "succeeded", "failed", "cancelled"]);
export type OperationState = z.infer<typeof operationStateSchema>;

/** `refused` is a task that preflight stopped before anything was sent. */
export const taskStateSchema = z.enum(["queued", "running", "succeeded", "failed", "refused", "cancelled"]);
export type TaskState = z.infer<typeof taskStateSchema>;

export function isFinal(state: OperationState | TaskState): boolean {
  return state !== "queued" && state !== "running" && state !== "paused";
}

/** "a, b, c and 4 more" */
export function listSome(names: readonly string[], most = 3): string {
  const more = names.length - most;
  return more > 0 ? `${names.slice(0, most).join(", ")} and ${more} more` : names.join(", ");
}
