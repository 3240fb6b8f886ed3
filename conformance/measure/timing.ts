import { messageOf } from "../../shared/platform/errors.ts";

export interface Row {
  measure: string;
  atOnce: number;
  calls: number;
  failed: number;
  medianMs: number;
  p95Ms: number;
  perSecond: number;
  /** The first failure's message. */
  error?: string;
}

/** Each caller makes `rounds` calls, one after another, and all callers run at once. */
export async function time(measure: string, callers: (() => Promise<unknown>)[], rounds: number): Promise<Row> {
  const times: number[] = [];
  const errors: string[] = [];
  const startedAt = performance.now();
  await Promise.all(
    callers.map(async (call) => {
      for (let round = 0; round < rounds; round++) {
        const sentAt = performance.now();
        await call().catch((error) => errors.push(messageOf(error)));
        times.push(performance.now() - sentAt);
      }
    }),
  );
  const seconds = (performance.now() - startedAt) / 1000;
  times.sort((a, b) => a - b);
  const rounded = (value = 0): number => Number(value.toPrecision(3));
  return {
    measure,
    atOnce: callers.length,
    calls: times.length,
    failed: errors.length,
    medianMs: rounded(times[Math.floor(times.length / 2)]),
    p95Ms: rounded(times[Math.ceil(times.length * 0.95) - 1]),
    perSecond: rounded((times.length - errors.length) / seconds),
    error: errors[0],
  };
}
