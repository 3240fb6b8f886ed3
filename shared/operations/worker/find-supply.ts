// The feeds' guard in the worker. Preflight has reserved already, unless a feed has been made or changed since.
import { drawsPower } from "../../hardware/types.ts";
import { feedsOf, listFeeds } from "../../inventory/feeds/feeds.ts";
import { ratedWatts } from "../../inventory/feeds/load.ts";
import { getRack } from "../../inventory/racks/racks.ts";
import { type Attempt, NotYet, Stopped, type Supply } from "../commands/attempt.ts";
import { COUNTING, reserve } from "../feeds/reserve.ts";

export async function findSupply({ ports, task, member }: Attempt): Promise<Supply> {
  const all = drawsPower(member) ? await listFeeds(ports.store) : [];
  const rack = all.length > 0 ? await getRack(ports.store, task.rack) : undefined;
  const feeds = feedsOf(all, rack);
  const changed = feeds.filter(({ name, stamp }) => task.feeds?.[name] !== stamp || !member.load);
  const members = task.members.map((each) => (each === member ? { ...each, load: each.load ?? "adds" } : each));
  const { refusal, askAgainAt } = await reserve(
    ports,
    { ...task, members },
    changed,
    undefined,
    member.load !== "keeps",
  );
  if (askAgainAt !== undefined) throw new NotYet(askAgainAt, COUNTING);
  if (refusal) throw new Stopped("refused", refusal);
  return { feeds, watts: rack ? ratedWatts(rack, member) : 0 };
}
