import type { Clock } from "../../platform/clock.ts";

/**
 * Holds a loop to an average rate of writing, however fast the table answers: a partition takes 1,000 write units a
 * second. Work that writes nothing uses up no time.
 */
export function paced(
  clock: Clock,
  perSecond: number,
): <T>(work: () => Promise<T>, wrote: (result: T) => boolean) => Promise<T> {
  let readyAt = 0;
  return async (work, wrote) => {
    if (readyAt > clock.now()) await clock.sleep(readyAt - clock.now());
    const startedAt = clock.now();
    const result = await work();
    if (wrote(result)) readyAt = Math.max(readyAt, startedAt) + Math.ceil(1000 / perSecond);
    return result;
  };
}
export type Pace = ReturnType<typeof paced>;
