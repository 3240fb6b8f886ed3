// Times, counts and labels as the CLI and the console both say them.
import prettyMs from "pretty-ms";

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** "1m 30s" */
export function span(ms: number): string {
  return prettyMs(Math.max(0, ms), { unitCount: 2, secondsDecimalDigits: ms < 10_000 ? 1 : 0 });
}

/** "5m ago" or "in 2h", for an RFC 3339 time. */
export function ago(time: string, now = Date.now()): string {
  const ms = now - Date.parse(time);
  if (Number.isNaN(ms)) return time;
  if (Math.abs(ms) < 1000) return "just now";
  const distance = prettyMs(Math.abs(ms), { compact: true });
  return ms > 0 ? `${distance} ago` : `in ${distance}`;
}

/** "a=1, b=2" */
export function pairs(values: Record<string, string | null | undefined>): string {
  return Object.entries(values)
    .flatMap(([key, value]) => (value ? `${key}=${value}` : []))
    .join(", ");
}
