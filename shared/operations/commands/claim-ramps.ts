import { enterRamp } from "../feeds/ramp.ts";
import { cause } from "../outcomes.ts";
import { type Attempt, NotYet } from "./attempt.ts";

/** A ramp is entered this long before the lane's slot, which is about what the guards take. */
const ENTERED_AHEAD_MS = 1000;
/** And the command may be this late. Each second of it is a sixtieth of the ramp that goes unused. */
const LATEST_MS = 2000;

/** Enters a power-on in its feeds' ramps, and returns the time by which it must be sent. Throws `NotYet` if one is full. */
export async function claimRamps(attempt: Attempt, slot: number): Promise<number> {
  const { ports, member } = attempt;
  const { feeds, watts } = await attempt.checkFeeds();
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
