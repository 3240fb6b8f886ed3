// The feeds on paper: which racks of a dry run would fit, in the order of their release, and the load that they leave.
import { type Feed, feedsOf, limitWatts, listFeeds } from "../../inventory/feeds/feeds.ts";
import { countedAsOn, ratedWatts, toKw, wattsOf } from "../../inventory/feeds/load.ts";
import type { Store } from "../../platform/ports.ts";
import { committedWatts, getLedger } from "../feeds/ledger.ts";
import { rampTime } from "../feeds/ramp.ts";
import { limitRefusal } from "../feeds/reserve.ts";
import type { Cause } from "../outcomes.ts";
import { type Candidate, type Forecast, loadsOf } from "../tasks/forecast.ts";
import type { DryRunView } from "../views.ts";
import type { RackWork } from "./targets.ts";

interface Tally {
  before: number;
  after: number;
  switchedOn: number;
}

export class FeedPreview {
  private constructor(private readonly tallies: ReadonlyMap<Feed, Tally>) {}

  static async of(store: Store, racks: readonly RackWork[]): Promise<FeedPreview> {
    const all = await listFeeds(store);
    const concerned = new Set(racks.flatMap(({ rack }) => feedsOf(all, rack)));
    const tally = async (feed: Feed): Promise<[Feed, Tally]> => {
      const before = committedWatts(await getLedger(store, feed.name));
      return [feed, { before, after: before, switchedOn: 0 }];
    };
    return new FeedPreview(new Map(await Promise.all(all.filter((feed) => concerned.has(feed)).map(tally))));
  }

  /** Counts one more rack, or returns why its components with these ids would be refused. */
  take({ rack, components, plan }: RackWork, forecast: Forecast): { ids: string[]; why: Cause } | undefined {
    const feeds = [...this.tallies].filter(([feed]) => feedsOf([feed], rack).length > 0);
    if (feeds.length === 0) return undefined;
    const candidates = [...forecast.power.keys()];
    const { loads, switchedOn } = loadsOf(plan, candidates, forecast);
    const ids = [...loads].flatMap(([id, load]) => (load === "adds" ? id : []));
    const counted = new Set(countedAsOn(components).map(({ id }) => id));
    const changeIn = (each: Candidate): number => {
      const endsOn = forecast.power.get(each) !== "off";
      return (Number(endsOn) - Number(counted.has(each.id))) * ratedWatts(rack, each);
    };
    const change = candidates.reduce((sum, each) => sum + (each.targeted ? changeIn(each) : 0), 0);

    const [full, tally] = feeds.find(([feed, { after }]) => ids.length > 0 && after + change > limitWatts(feed)) ?? [];
    if (full && tally) return { ids, why: limitRefusal(full, tally.after + change) };
    for (const [, each] of feeds) {
      each.after += change;
      each.switchedOn += wattsOf(rack, switchedOn);
    }
    return undefined;
  }

  /** The time that the slowest ramp needs for the racks taken. */
  get rampTime(): number {
    return Math.max(0, ...[...this.tallies].map(([feed, { switchedOn }]) => rampTime(feed, switchedOn)));
  }

  get view(): DryRunView["feeds"] {
    return [...this.tallies].map(([feed, { before, after }]) => ({
      name: feed.name,
      limitKw: toKw(limitWatts(feed)),
      beforeKw: toKw(before),
      afterKw: toKw(after),
    }));
  }
}
