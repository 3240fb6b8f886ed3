// What an operation has left behind. Free of server code, so that clients can import it.
import { z } from "zod";

export const powerLeftSchema = z.enum(["on", "off", "unknown"]);
/** `flashing`: its update may still be running. `partial`: an update began on it, and did not end on the wanted versions. */
export const firmwareLeftSchema = z.enum(["flashing", "partial"]);

const KINDS = [...powerLeftSchema.options, ...firmwareLeftSchema.options, "restorable"] as const;

/** Components by what was left. `restorable` are those that are off, or may be, although the goal was on. */
export const leftCountsSchema = z.record(z.enum(KINDS), z.number());
export type LeftCounts = z.infer<typeof leftCountsSchema>;

export function leftCounts(count: (kind: keyof LeftCounts) => number): LeftCounts {
  return Object.fromEntries(KINDS.map((kind) => [kind, count(kind)])) as LeftCounts;
}

export const addLeftCounts = (all: readonly { left?: LeftCounts }[]): LeftCounts =>
  leftCounts((kind) => all.reduce((sum, { left }) => sum + (left?.[kind] ?? 0), 0));
