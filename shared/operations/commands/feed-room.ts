// The feeds' guard in the worker. Preflight has reserved already, unless a feed has been made or changed since.
import { drawsPower } from "../../hardware/types.ts";
import { type Feed, feedsOf, listFeeds } from "../../inventory/feeds/feeds.ts";
import { ratedWatts } from "../../inventory/feeds/load.ts";
import { getRack } from "../../inventory/racks/racks.ts";
import { enterRamp } from "../feeds/ramp.ts";
import { reserve } from "../feeds/reserve.ts";
import { cause } from "../outcomes.ts";
import { type Attempt, NotYet, Stopped } from "./attempt.ts";

/** A ramp is entered this long before the lane's slot, which is about what the guards take. */
const ENTERED_AHEAD_MS = 1000;
/** And the command may be this late. Each second of it is a sixtieth of the ramp that goes unused. */
const LATEST_MS = 2000;

interface Supply {
  feeds: Feed[];
  watts: number;
}

async function findSupply({ ports, task, member }: Attempt): Promise<Supply> {
  const all = drawsPower(member) ? await listFeeds(ports.store) : [];
  const rack = all.length > 0 ? await getRack(ports.store, task.rack) : undefined;
  const feeds = feedsOf(all, rack);
  const changed = feeds.filter(({ name, stamp }) => task.feeds?.[name] !== stamp || !member.load);
  const claimant = {
    ...task,
    members: task.members.map((each) => (each === member ? { ...each, load: each.load ?? "adds" } : each)),
  };
  const { refusal } = await reserve(ports, claimant, changed, undefined, member.load !== "keeps");
  if (refusal) throw new Stopped("refused", refusal);
  return { feeds, watts: rack ? ratedWatts(rack, member) : 0 };
}

const supplies = new WeakMap<Attempt, Promise<Supply>>();

/** Throws `Stopped` unless the component has room on each of its feeds. It asks once for each command. */
export function checkFeeds(attempt: Attempt): Promise<Supply> {
  const supply = supplies.get(attempt) ?? findSupply(attempt);
  supplies.set(attempt, supply);
  return supply;
}

/** Enters a power-on in its feeds' ramps, and returns the time by which it must be sent. Throws `NotYet` if one is full. */
export async function claimRamps(attempt: Attempt, slot: number): Promise<number> {
  const { ports, member } = attempt;
  const { feeds, watts } = await checkFeeds(attempt);
  const ramped = feeds.filter(({ rampKwPerMinute }) => rampKwPerMinute !== undefined);
  if (ramped.length === 0 || watts === 0) return Number.POSITIVE_INFINITY;

  await attempt.sleepUntil(slot - ENTERED_AHEAD_MS);
  // After a try that was too slow it allows itself longer, so that a slow NICo cannot stop it for good.
  const allowance = Math.min(LATEST_MS * 2 ** (member.trouble?.count ?? 0), ports.settings.timeouts.nicoCall);
  const sendBy = Math.max(slot, ports.clock.now()) + allowance;
  for (const feed of ramped) {
    const tryAt = await enterRamp(ports, feed, watts, sendBy);
    if (tryAt !== undefined) throw new NotYet(tryAt, cause("feed_ramp", `waiting for the ramp of feed ${feed.name}`));
  }
  return sendBy;
}
