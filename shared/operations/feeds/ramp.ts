// Bounds how fast a feed's load rises. Each power-on is entered here before it is sent, and stays for a minute past the
// last moment at which it can be. So no minute holds more than the ramp, however late or often anything is tried.
import { z } from "zod";
import type { Feed } from "../../inventory/feeds/feeds.ts";
import { toWatts } from "../../inventory/feeds/load.ts";
import { Collection } from "../../platform/collection.ts";
import type { Key, Ports } from "../../platform/ports.ts";

const MINUTE_MS = 60_000;
/** Entries that end within this of each other are one, which bounds the item. */
const GRAIN_MS = 500;
/** A power-on is entered a few seconds before its last moment, so racks are booked at a little less than the ramp. */
const BOOKED_SHARE = 0.93;

const rampSchema = z.object({
  feed: z.string(),
  /** When each leaves, and its watts. Soonest first. */
  entries: z.array(z.tuple([z.number(), z.number()])),
});
type Entries = z.infer<typeof rampSchema>["entries"];

export const rampKey = (feed: string): Key => ({ pk: `FEED#${feed}`, sk: "RAMP" });

const ramps = new Collection({
  kind: "feed-ramp",
  schemaVersion: 1,
  schema: rampSchema,
  key: ({ feed }) => rampKey(feed),
});

/** How long the ramp takes to let `watts` through. */
export const rampTime = ({ rampKwPerMinute }: Feed, watts: number): number =>
  rampKwPerMinute ? Math.ceil((watts / (toWatts(rampKwPerMinute) * BOOKED_SHARE)) * MINUTE_MS) : 0;

/** When enough will have left for `room` to hold the rest. Undefined if it does now. */
function roomAt(entries: Entries, room: number): number | undefined {
  let total = 0;
  return entries.findLast(([, watts]) => {
    total += watts;
    return total > room;
  })?.[0];
}

/** Enters a power-on that will be sent by `sendBy`, or returns the time at which there is room for it. */
export async function enterRamp(
  { store, clock }: Pick<Ports, "store" | "clock">,
  { name: feed, rampKwPerMinute = 0 }: Feed,
  watts: number,
  sendBy: number,
): Promise<number | undefined> {
  const ramp = toWatts(rampKwPerMinute);
  // A component that is more than a minute's worth goes alone, and stays for as many minutes.
  const leavesAt = Math.ceil((sendBy + MINUTE_MS * Math.max(1, watts / ramp)) / GRAIN_MS) * GRAIN_MS;
  let tryAt: number | undefined;
  await ramps.update(store, rampKey(feed), (current) => {
    const entries = current?.entries.filter(([until]) => until > clock.now()) ?? [];
    tryAt = roomAt(entries, Math.max(0, ramp - watts));
    if (tryAt !== undefined) return current;
    const sums = new Map(entries);
    sums.set(leavesAt, (sums.get(leavesAt) ?? 0) + watts);
    return { feed, entries: [...sums].sort(([a], [b]) => a - b) };
  });
  return tryAt;
}
