// How much of NICo a leak may take at once. The figures rest on "How many at once" in docs/nico.md.
import type { Clock } from "../../platform/clock.ts";
import type { Settings } from "../../platform/settings.ts";
import type { Subject } from "./record.ts";

/** NICo failed no power command with 512 at once. The rest is room for a rack that began alone, and for hanging BMCs. */
const FORCE_OFFS_AT_ONCE = 400;
/** A worker cannot know how many more racks are about to be latched, so it reckons with this many at least. */
const RACKS_EXPECTED = 50;
/** NICo answered 512 commands in 3.5 s. One that takes longer waits for its BMC, and gives its place to the next. */
export const PLACE_HELD_MS = 4000;
/** Of each rack's trays, while many racks are being shut down. */
export const HOLDS_AT_ONCE = 3;
/** Live reads fail when about 100 start together. At 5 s each, this keeps about 67 running. */
export const READ_SPACING_MS = 75;
/** This many components are read again at the full rate. */
const COMPONENTS_UNSTRETCHED = 160;
const MOST_STRETCH = 8;
const HEAD_START_MS = 60_000;

export function forceOffsAtOnce(otherRacks: number): number {
  if (otherRacks === 0) return Number.POSITIVE_INFINITY;
  return Math.ceil(FORCE_OFFS_AT_ONCE / Math.max(otherRacks + 1, RACKS_EXPECTED));
}

/** Keeps to `places` at once, not counting what has overstayed. Returns when the last has begun. `start` never throws. */
export async function startInTurn<T>(
  clock: Clock,
  items: readonly T[],
  start: (item: T, index: number) => Promise<void>,
  places: number,
): Promise<void> {
  const taken = new Set<Promise<unknown>>();
  for (const [index, item] of items.entries()) {
    if (taken.size >= places) await Promise.race(taken);
    const work = start(item, index);
    if (items.length <= places) continue;
    const place: Promise<unknown> = Promise.race([work, clock.sleep(PLACE_HELD_MS)]).then(() => taken.delete(place));
    taken.add(place);
  }
}

/** By how much the time between readings of what is off grows, with so many components latched on the site. */
export const stretchFor = (latched: number): number =>
  Math.min(Math.max(Math.ceil(latched / COMPONENTS_UNSTRETCHED), 1), MOST_STRETCH);

export const isOrigin = ({ component, over }: Subject): boolean =>
  over.some(({ origin }) => origin !== undefined && origin.id === component?.id);

/** As many as can start before the next pass. The longest due go first; what leaks or gives trouble has a head start. */
export function chooseReadings(due: readonly Subject[], { intervals }: Settings, now: number): Subject[] {
  const rank = (subject: Subject): number => {
    const { nextAt = 0, problem } = subject.stored?.value ?? {};
    // Due before its time means that someone has seen it on.
    if (nextAt > now) return 0;
    return nextAt - (problem || isOrigin(subject) ? HEAD_START_MS : 0);
  };
  return due.toSorted((a, b) => rank(a) - rank(b)).slice(0, Math.ceil(intervals.leakWatch / READ_SPACING_MS));
}
