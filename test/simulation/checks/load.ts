// The load of a feed by the simulator's truth, and how much of it the product can be held to.
import type { Truth } from "../../../local/nico/index.ts";
import type { Feed } from "../../../shared/inventory/feeds/feeds.ts";
import type { MadeCall } from "../ledger.ts";
import { ratedKw, type Scenario } from "../scenario.ts";
import { type Evidence, powerAt, signalOf } from "./evidence.ts";

export const limitOf = ({ limitKw, sheds }: Feed): number => Math.min(limitKw, ...Object.values(sheds));

export const isOnFeed = (scenario: Scenario, feed: Feed | undefined, rack: string): boolean =>
  feed !== undefined && (feed.racks?.includes(rack) ?? feed.labels?.row === scenario.racks[rack]?.labels.row);

/** The trays and switches that every one of `feeds` supplies. */
export const loadsOn = ({ before, scenario }: Evidence, feeds: (Feed | undefined)[]): Truth[] =>
  [...before.values()].filter(
    (each) => ratedKw([each]) > 0 && feeds.every((feed) => isOnFeed(scenario, feed, each.rack)),
  );

/** When it last went on, up to `time`, and the call that did that, if one of ours did. */
export function lastRise(evidence: Evidence, mac: string, time: number): { at: number; call?: MadeCall } | undefined {
  const rise = evidence.powerHistory.findLast(
    (change) => change.mac === mac && change.from === "off" && change.to === "on" && change.at <= time,
  );
  const isCause = (call: MadeCall): boolean =>
    /on|reset/.test(signalOf(call) ?? "") &&
    call.signals.some((signal) => signal.mac === mac && signal.accepted && signal.at <= (rise?.at ?? 0));
  return rise && { at: rise.at, call: rise.cause === "command" ? evidence.ledger.calls.findLast(isCause) : undefined };
}

/** The last moment before `call` at which its own task found the component on, as a restart does. */
export function keptSince(evidence: Evidence, mac: string, call: MadeCall): number | undefined {
  const from = call.task?.begun?.at ?? call.startedAt;
  const changes = evidence.powerHistory.filter(
    (each) => each.mac === mac && from < each.at && each.at <= call.startedAt,
  );
  return [from, ...changes.map(({ at }) => at)].findLast((at) => powerAt(evidence, mac, at) === "on");
}

/** The start of the last count of a rack that was surely over by `time`: a save of the feed, or the end of a task. */
export function lastCount({ exchanges, ledger }: Evidence, feed: string, rack: string, time: number): number {
  const saves = exchanges.filter(
    ({ name, path, reply, to }) => name === "feed" && path.endsWith(`/${feed}`) && reply.status === 200 && to <= time,
  );
  // A leak's task, which has no lane, is only a record of the shutdown, which the next sync counts.
  const ends = [...ledger.tasks.values()].filter(
    ({ latest, begun, closedAt = time }) => latest.rack === rack && latest.lane !== "" && begun && closedAt < time,
  );
  return Math.max(0, ...saves.map(({ from }) => from), ...ends.map(({ finalAt = 0 }) => finalAt));
}

/**
 * Whether a component is on at `time`, and a decision that was begun at `since` had to allow for it. It need not for one
 * that others switched on and no count had met, even if a restart has cycled it since.
 */
export function isAnsweredFor(evidence: Evidence, feed: string, load: Truth, since: number, time: number): boolean {
  const { mac, rack } = load;
  if (powerAt(evidence, mac, time) !== "on") return false;
  const rise = lastRise(evidence, mac, time);
  if (!rise) return true;
  if (!rise.call) {
    const countedAt = lastCount(evidence, feed, rack, since);
    return rise.at < countedAt && !evidence.ledger.feeds.shownOff.overlaps(mac, countedAt, time);
  }
  // Its worker may have read the feed before the terms changed.
  if (evidence.ledger.feeds.during(feed, rise.call.by.startedAt, rise.at).length > 1 && rise.at >= since) return false;
  const keptAt = keptSince(evidence, mac, rise.call);
  return keptAt === undefined || keptAt >= rise.at || isAnsweredFor(evidence, feed, load, since, keptAt);
}
