import type { Rack } from "../../inventory/racks/racks.ts";
import { invalid } from "../../platform/errors.ts";
import { listSome } from "../outcomes.ts";
import type { Rollout } from "../request.ts";

/** How many racks a wave takes, counting waves from 1. A share is rounded down, to one rack at least. */
export function waveSize({ waves = ["100%"] }: Rollout, wave: number, rackCount: number): number {
  const size = waves[Math.min(wave, waves.length) - 1] ?? rackCount;
  return typeof size === "number" ? size : Math.max(1, Math.floor((rackCount * Number.parseInt(size, 10)) / 100));
}

/** The size of every wave, if no rack is refused. */
export function waveSizes(rollout: Rollout, rackCount: number): number[] {
  const sizes: number[] = [];
  for (let left = rackCount; left > 0; left -= sizes.at(-1) ?? left) {
    sizes.push(Math.min(left, waveSize(rollout, sizes.length + 1, rackCount)));
  }
  return sizes;
}

function groupOf(rack: Rack, key: string): string | undefined {
  const places = { ...rack.location, powerDomain: rack.powerDomain };
  const entries = [...Object.entries(rack.labels), ...Object.entries(places)];
  return entries.find(([name, value]) => name === key && value !== undefined)?.[1];
}

/** One from each pile in turn. */
export function dealOut<T>(items: readonly T[], pileOf: (item: T) => string): T[] {
  const dealt = new Map<string, number>();
  const ranked = items.map((item) => {
    const pile = pileOf(item);
    const round = dealt.get(pile) ?? 0;
    dealt.set(pile, round + 1);
    return { item, round };
  });
  return ranked.sort((a, b) => a.round - b.round).map(({ item }) => item);
}

/** Orders the racks so that every wave is spread as widely as it can be. */
export function spread<T extends { rack: Rack }>(items: readonly T[], key: string): (T & { group: string })[] {
  const without = items.filter(({ rack }) => groupOf(rack, key) === undefined).map(({ rack }) => rack.name);
  if (without.length > 0) {
    throw invalid(`rollout.spreadBy: no label or location ${JSON.stringify(key)} is set on ${listSome(without, 10)}`);
  }
  return dealOut(
    items.map((item) => ({ ...item, group: groupOf(item.rack, key) ?? "" })),
    ({ group }) => group,
  );
}

/** The first `room` of `waiting` that can start while at least one rack of each group of several stays untouched. */
export function pickSpread<T extends { group?: string }>(
  all: readonly T[],
  active: readonly T[],
  waiting: readonly T[],
  room: number,
): T[] {
  const count = (racks: readonly T[]): Map<string | undefined, number> =>
    racks.reduce(
      (sizes, { group }) => sizes.set(group, (sizes.get(group) ?? 0) + 1),
      new Map<string | undefined, number>(),
    );
  const sizes = count(all);
  const busy = count(active);
  const picked: T[] = [];
  for (const rack of waiting) {
    if (picked.length >= room) break;
    const out = busy.get(rack.group) ?? 0;
    if (rack.group !== undefined && out >= Math.max(1, (sizes.get(rack.group) ?? 0) - 1)) continue;
    busy.set(rack.group, out + 1);
    picked.push(rack);
  }
  return picked;
}
