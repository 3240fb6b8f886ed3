// What the CLI and the console both say of an operation.
import { addCounts, type Counts, type Outcome } from "../shared/operations/outcomes.ts";
import type { Action } from "../shared/operations/request.ts";
import type { OperationView, ResultView, TaskView } from "../shared/operations/views.ts";
import type { WaitingOn } from "../shared/operations/waiting.ts";
import { ago, span } from "./words.ts";

export const FAILURES: readonly Outcome[] = ["failed", "refused", "unconfirmed"];
export const isSuccess = ({ outcome }: ResultView): boolean => outcome === "done" || outcome === "unchanged";

export const actionText = (action: Action): string => action.replaceAll("_", " ").replace("bring up", "bring-up");
export const titleOf = ({ action, targetSummary }: Pick<OperationView, "action" | "targetSummary">): string =>
  `${actionText(action)} of ${targetSummary}`;

export const totalOf = (counts: Record<string, number>): number => Object.values(counts).reduce((a, b) => a + b, 0);

/** An operation totals its tasks only now and then, so theirs are the newer figures. */
export function newestCounts(operation: OperationView, tasks: readonly TaskView[]): Counts {
  const counts = addCounts(tasks.map((task) => task.counts));
  return totalOf(counts) === totalOf(operation.counts) && counts.pending < operation.counts.pending
    ? counts
    : operation.counts;
}

export function waitText({ message, until, rack }: WaitingOn & { rack?: string }): string {
  const ends = until && Date.parse(until) - Date.now() > 5000 ? ` (the wait ends ${ago(until)})` : "";
  return `${rack ? `${rack}: ` : ""}${message}${ends}`;
}

export function timeTaken(startedAt: string | null, endedAt: string | null): string {
  return startedAt ? span((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt)) : "";
}

export function stageText({ stages }: TaskView): string {
  const index = stages.findLastIndex(({ startedAt }) => startedAt);
  return index < 0 ? "" : `${stages[index]?.name} (${index + 1}/${stages.length})`;
}
