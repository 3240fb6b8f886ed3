// A lease gives one holder an item until a time. It is taken and renewed by the item's own conditional write, and a
// holder that dies is simply outlasted.
import { z } from "zod";

export const leaseSchema = z.object({ holder: z.string(), until: z.number() });
export type Lease = z.infer<typeof leaseSchema>;

/** A holder that never renews needs no name. */
type Term = Pick<Lease, "until"> & Partial<Lease>;

export const timeLeft = (lease: Term | undefined, now: number): number => Math.max(0, (lease?.until ?? 0) - now);

/** Whether the lease keeps out `taker`, or with none named, everyone. */
export function isHeld(lease: Term | undefined, now: number, taker?: string): boolean {
  return timeLeft(lease, now) > 0 && (taker === undefined || lease?.holder !== taker);
}
