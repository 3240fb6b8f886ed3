// One rack's latches, as its visits share them. All racks' latches are in one partition, which a read for each
// component of a wide leak would overrun.
import { getLatches, type Latch } from "../../inventory/latches/latches.ts";
import type { Ports } from "../../platform/ports.ts";

/** A read that began this lately is not made again before a change. */
export const LATCH_TRUSTED_MS = 500;

export interface LatchRead {
  askedAt: number;
  latches: Promise<Latch[]>;
}

export function latchView({ store, clock }: Ports, rack: string): () => LatchRead {
  let last: LatchRead | undefined;
  return () => {
    const askedAt = clock.now();
    if (!last || askedAt - last.askedAt > LATCH_TRUSTED_MS) last = { askedAt, latches: getLatches(store, rack) };
    return last;
  };
}
