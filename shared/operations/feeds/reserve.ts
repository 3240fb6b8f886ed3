// A task reserves on its rack's feeds before it powers anything on, and counts its rack again when it has ended.

import { type Feed, feedsOf, limitWatts, listFeeds } from "../../inventory/feeds/feeds.ts";
import { toKw } from "../../inventory/feeds/load.ts";
import { storedAlike } from "../../inventory/keys.ts";
import { getRack, listRacks } from "../../inventory/racks/racks.ts";
import type { Ports } from "../../platform/ports.ts";
import { type Cause, cause } from "../outcomes.ts";
import type { CommandRecord } from "../state/command.ts";
import type { Task } from "../state/task.ts";
import { countFeed } from "./correct.ts";
import { committedWatts, type Holder, isCountedFor, type Ledger, recount } from "./ledger.ts";
import { rampTime } from "./ramp.ts";

type FeedPorts = Pick<Ports, "store" | "clock">;

/** A save counts its feed itself, within the time of a request. After that, whoever needs the count makes it. */
const COUNTED_WITHIN_MS = 30_000;
const ASK_AGAIN_MS = 2000;

export const COUNTING = cause("feed_counting", "Waiting for the load of a feed to be counted");

export interface Reservation {
  refusal?: Cause;
  /** A feed is still being counted, so there is no answer before this. */
  askAgainAt?: number;
  /** The feeds that have granted it, with their stamps. */
  feeds: Record<string, string>;
  /** When the racks that came earlier will be through the ramps. */
  startAt: number;
}

export function limitRefusal(feed: Feed, watts: number): Cause {
  const limit = `${toKw(limitWatts(feed))} kW`;
  const isShed = limitWatts(feed) < limitWatts({ ...feed, sheds: {} });
  const advice = isShed
    ? "A shed has lowered that limit: lift it first."
    : "What is not known to be off counts as on. Switch something else off, or raise the limit.";
  return cause(
    "feed_limit",
    `It would take feed ${feed.name} to a rated ${toKw(watts)} kW, and its limit is ${limit}. ${advice}`,
  );
}

/** A booking whose start was missed by more, as in a pause, is made again. */
const LAPSES_AFTER_MS = 30_000;

/**
 * Books the task's stretch of the ramp after the last one. An operation's first rack waits only for others' first racks,
 * and an urgent one for none. This only spares workers their tries: ramp.ts enforces.
 */
function withBooking(ledger: Ledger, feed: Feed, task: Task, earliest: number, now: number): Ledger {
  if (task.phase !== "preflight") return ledger;
  const rate = feed.rampKwPerMinute;
  const isOwn = ({ taskId }: Holder): boolean => taskId === task.id;
  const own = ledger.holders.find(isOwn)?.ramp;
  if (own && own.rate === rate && own.from > now - LAPSES_AFTER_MS) return ledger;

  const leads = task.index === 0;
  const ahead = ledger.holders.flatMap((holder) => (holder.ramp?.rate === rate && !isOwn(holder) && holder.ramp) || []);
  const ends = ahead.filter((other) => !task.options.urgent && (other.leads || !leads)).map(({ until }) => until);
  const from = Math.max(earliest, ...ends);
  const length = rampTime(feed, task.rampWatts ?? 0);
  const ramp = length > 0 ? { from, until: from + length, rate, leads } : undefined;
  return { ...ledger, holders: ledger.holders.map((holder) => (isOwn(holder) ? { ...holder, ramp } : holder)) };
}

/** Whether the task has what `feeds` would grant it, on their present terms. */
export const isReserved = ({ feeds: granted, startAfter }: Task, feeds: readonly Feed[]): boolean =>
  startAfter !== undefined && storedAlike(granted, Object.fromEntries(feeds.map(({ name, stamp }) => [name, stamp])));

/** Returns when to ask again. */
async function awaitCount(ports: FeedPorts, feed: Feed): Promise<number> {
  const { store, clock } = ports;
  if (clock.now() < feed.updatedAt + COUNTED_WITHIN_MS) return clock.now() + ASK_AGAIN_MS;
  await countFeed(ports, feed, await listRacks(store));
  return clock.now();
}

/**
 * Repeatable. Feeds are asked in the order of their names, so that two tasks do not each hold what the other lacks. What
 * earlier feeds have granted to a task that is refused is given back when it ends. A task that adds nothing always fits.
 */
export async function reserve(
  ports: FeedPorts,
  task: Task,
  feeds: readonly Feed[],
  records?: ReadonlyMap<string, CommandRecord>,
  adds = task.members.some(({ load }) => load === "adds"),
): Promise<Reservation> {
  const reservation: Reservation = { feeds: {}, startAt: ports.clock.now() };
  for (const feed of feeds) {
    const fits = (ledger: Ledger): boolean =>
      !adds || (isCountedFor(ledger, feed) && committedWatts(ledger) <= limitWatts(feed));
    const ledger = await recount(ports, feed, {
      racks: [task.rack],
      own: { task, records },
      decide: (next) =>
        fits(next) ? withBooking(next, feed, task, reservation.startAt, ports.clock.now()) : undefined,
    });
    if (adds && !isCountedFor(ledger, feed)) return { ...reservation, askAgainAt: await awaitCount(ports, feed) };
    if (!fits(ledger)) return { ...reservation, refusal: limitRefusal(feed, committedWatts(ledger)) };
    reservation.feeds[feed.name] = feed.stamp;
    const booked = ledger.holders.find(({ taskId }) => taskId === task.id)?.ramp;
    reservation.startAt = Math.max(reservation.startAt, booked?.from ?? 0);
  }
  return reservation;
}

export async function settleFeeds(
  ports: FeedPorts,
  task: Task,
  records: ReadonlyMap<string, CommandRecord>,
): Promise<void> {
  if (task.startedAt === undefined) return;
  const all = await listFeeds(ports.store);
  const feeds = all.length > 0 ? feedsOf(all, await getRack(ports.store, task.rack)) : [];
  // Others have had the rack since a task that lingered, so its readings say nothing of the present.
  const own = { task, records: task.hasLingered ? undefined : records };
  await Promise.all(feeds.map((feed) => recount(ports, feed, { racks: [task.rack], own })));
}
