// Times, counts and labels as the CLI and the console both say them.
import prettyMs from "pretty-ms";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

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
  // "in 1d" would be wrong by nearly a day.
  const distance =
    Math.abs(ms) < DAY_MS
      ? prettyMs(Math.abs(ms), { compact: true })
      : prettyMs(Math.round(Math.abs(ms) / HOUR_MS) * HOUR_MS, { unitCount: 2 });
  return ms > 0 ? `${distance} ago` : `in ${distance}`;
}

/** "Sun, Jan 31, 2027, 22:00 PST", in the reader's own zone. */
export function localTime(time: string): string {
  const day = { weekday: "short", year: "numeric", month: "short", day: "numeric" } as const;
  return new Date(time).toLocaleString("en-US", {
    ...day,
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
    timeZoneName: "short",
  });
}

/** "a=1, b=2" */
export function pairs(values: Record<string, string | null | undefined>): string {
  return Object.entries(values)
    .flatMap(([key, value]) => (value ? `${key}=${value}` : []))
    .join(", ");
}
