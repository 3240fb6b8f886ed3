// A task reserves on its rack's feeds before it powers anything on, and counts its rack again when it has ended.
import { type Feed, feedsOf, limitWatts, listFeeds } from "../../inventory/feeds/feeds.ts";
import { toKw } from "../../inventory/feeds/load.ts";
import { getRack } from "../../inventory/racks/racks.ts";
import type { Ports } from "../../platform/ports.ts";
import { type Cause, cause } from "../outcomes.ts";
import type { CommandRecord } from "../state/command.ts";
import type { Task } from "../state/task.ts";
import { committedWatts, type Ledger, recount } from "./ledger.ts";
import { rampTime } from "./ramp.ts";

type FeedPorts = Pick<Ports, "store" | "clock">;

export interface Reservation {
  refusal?: Cause;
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
    : "Switch something else off, or raise the limit.";
  return cause(
    "feed_limit",
    `It would take feed ${feed.name} to a rated ${toKw(watts)} kW, and its limit is ${limit}. ${advice}`,
  );
}

/** Books the task's stretch of the ramp after the last one, once. This only spares workers their tries: ramp.ts enforces. */
function withBooking(ledger: Ledger, feed: Feed, task: Task, earliest: number): Ledger {
  const length = rampTime(feed, task.rampWatts ?? 0);
  if (length === 0) return ledger;
  const from = Math.max(earliest, ...(task.options.urgent ? [] : ledger.holders.map(({ ramp }) => ramp?.until ?? 0)));
  const holders = ledger.holders.map((holder) =>
    holder.taskId === task.id ? { ...holder, ramp: holder.ramp ?? { from, until: from + length } } : holder,
  );
  return { ...ledger, holders };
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
    const fits = (ledger: Ledger): boolean => !adds || committedWatts(ledger) <= limitWatts(feed);
    const ledger = await recount(ports, feed, {
      racks: [task.rack],
      own: { task, records },
      decide: (next) => (fits(next) ? withBooking(next, feed, task, reservation.startAt) : undefined),
    });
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
