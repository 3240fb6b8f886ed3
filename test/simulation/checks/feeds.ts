// Promise 8: a feed is never over-committed.
import type { Truth } from "../../../local/nico/index.ts";
import type { Feed } from "../../../shared/inventory/feeds/feeds.ts";
import type { MadeCall } from "../ledger.ts";
import { ratedKw } from "../scenario.ts";
import { describe, type Evidence, signalOf } from "./evidence.ts";
import { isAnsweredFor, isOnFeed, keptSince, lastRise, limitOf, loadsOn } from "./load.ts";

const MINUTE = 60_000;

/** The terms from the start of a call's worker until `to`. None, unless the feed supplied its rack throughout. */
function binding({ ledger, scenario }: Evidence, name: string, { by, task }: MadeCall, to: number): Feed[] {
  const feeds = ledger.feeds.during(name, by.startedAt, to).map(({ feed }) => feed);
  return feeds.every((feed) => isOnFeed(scenario, feed, task?.latest.rack ?? "")) ? (feeds as Feed[]) : [];
}

function* limitHolds(evidence: Evidence, name: string): Generator<string> {
  for (const { mac, at, from, type } of evidence.powerHistory) {
    const call = from === "off" && type !== "powershelf" ? lastRise(evidence, mac, at)?.call : undefined;
    if (!call?.task?.begun || keptSince(evidence, mac, call) !== undefined) continue;
    const feeds = binding(evidence, name, call, at);
    if (feeds.length === 0) continue;
    const since = call.task.begun.at;
    const isCounted = (load: Truth): boolean => load.mac === mac || isAnsweredFor(evidence, name, load, since, at);
    const [load, limit] = [ratedKw(loadsOn(evidence, feeds).filter(isCounted)), Math.max(...feeds.map(limitOf))];
    if (load > limit) yield `${describe(evidence, call)} took ${name} to ${load} kW, past its limit of ${limit} kW`;
  }
}

/** When a request would have reached NICo, had the link not stalled it. */
const sentAt = ({ by, startedAt }: MadeCall): number =>
  by.stalls.findLast(({ from, to }) => from <= startedAt && startedAt <= to)?.from ?? startedAt;

function* rampHolds(evidence: Evidence, name: string): Generator<string> {
  const kwOf = ({ macs: [mac = ""] }: MadeCall): number => ratedKw([evidence.before.get(mac) ?? []].flat());
  const ons = evidence.ledger.calls.filter((call) => call.task && signalOf(call) === "on" && kwOf(call) > 0);
  for (const last of ons) {
    const end = sentAt(last);
    const rampsOf = (call: MadeCall): number[] =>
      binding(evidence, name, call, end).map(({ rampKwPerMinute = Number.POSITIVE_INFINITY }) => rampKwPerMinute);
    const isBound = (call: MadeCall): boolean => Number.isFinite(Math.max(...rampsOf(call)));
    const minute = ons.filter((call) => end - MINUTE < sentAt(call) && sentAt(call) <= end && isBound(call));
    if (!minute.includes(last) || minute.length === 1) continue;
    const [kw, ramp] = [minute.reduce((sum, call) => sum + kwOf(call), 0), Math.max(...minute.flatMap(rampsOf))];
    if (kw > ramp)
      yield `${describe(evidence, last)} made ${kw} kW in a minute on ${name}, past its ramp of ${ramp} kW`;
  }
}

function* ledgerIsTrue(evidence: Evidence, feed: Feed): Generator<string> {
  const { feedLedgers, syncedAt } = evidence;
  const { racks = [], holders = [] } = feedLedgers.get(feed.name) ?? {};
  const loads = loadsOn(evidence, [feed]).filter((load) => isAnsweredFor(evidence, feed.name, load, 0, syncedAt));
  for (const rack of new Set(loads.map((load) => load.rack))) {
    const counted = (racks.find(([name]) => name === rack)?.[1] ?? 0) / 1000;
    const on = ratedKw(loads.filter((load) => load.rack === rack && evidence.after.get(load.mac)?.power === "on"));
    if (counted < on) yield `At rest, ${feed.name} counts ${counted} kW for ${rack}, which has ${on} kW on`;
  }
  for (const { taskId } of holders) yield `At rest, ${feed.name} keeps a reservation of ${taskId}`;
}

export function* feedsAreNotOverCommitted(evidence: Evidence): Generator<string> {
  const { terms, inForce } = evidence.ledger.feeds;
  for (const name of terms.keys()) {
    yield* limitHolds(evidence, name);
    yield* rampHolds(evidence, name);
  }
  if (evidence.unrest.length === 0) for (const feed of inForce) yield* ledgerIsTrue(evidence, feed);
}
