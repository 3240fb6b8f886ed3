import type { Violation } from "./checks/index.ts";
import { count } from "./cloud/meter.ts";

/** How often each thing happened, to show that the runs are not empty. */
export type Tally = Record<string, number>;

export interface RunResult {
  /** The option of `npm run soak` that names this run. */
  replayWith: string;
  violations: Violation[];
  tally: Tally;
}

export const report = ({ replayWith, violations }: RunResult): string =>
  [
    `A run fails. Replay it with: npm run soak -- ${replayWith}`,
    ...violations.slice(0, 5).map(({ check, message }) => `  ${check}: ${message}`),
  ].join("\n");

export function addTally(total: Tally, more: Tally, prefix = ""): Tally {
  for (const [name, times] of Object.entries(more)) count(total, prefix + name, times);
  return total;
}
