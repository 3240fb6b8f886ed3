// A manifest may count rack units where NICo counts tray positions, so only the order of the two can be compared.

export interface Placed {
  id: string;
  slot: number;
  /** NICo's number for its place. */
  found: number;
}

/** Outweighs every tie-breaker of a rack together. */
const STAYS = 1000;

/** The heaviest chain in NICo's order that ends at each entry, by its weight. */
function heaviestChains(entries: readonly Placed[], weights: readonly number[], direction: 1 | -1): number[] {
  const chains: number[] = [];
  for (const [index, { found }] of entries.entries()) {
    const before = chains.filter((_, at) => direction * (found - (entries[at]?.found ?? 0)) >= 0);
    chains.push((weights[index] ?? 0) + Math.max(0, ...before));
  }
  return chains;
}

/** The fewest components whose moving explains the difference. Where that could be either of two, it is both. */
export function outOfOrder(placed: readonly Placed[]): Set<string> {
  const entries = placed.toSorted((a, b) => a.slot - b.slot || a.found - b.found);
  const inNico = entries.toSorted((a, b) => a.found - b.found);
  const offsetOf = ({ slot, found }: Placed): number => found - slot;
  // Of two suspects, the one that stayed has kept its rank, or is as far from NICo's number as most others.
  const weights = entries.map((entry, rank) => {
    const alike = entries.filter((other) => offsetOf(other) === offsetOf(entry)).length;
    return STAYS + (alike * 2 > entries.length ? 2 : 0) + (inNico[rank] === entry ? 1 : 0);
  });
  const below = heaviestChains(entries, weights, 1);
  const above = heaviestChains(entries.toReversed(), weights.toReversed(), -1).reverse();
  const through = weights.map((weight, at) => (below[at] ?? 0) + (above[at] ?? 0) - weight);
  const most = Math.max(...through);
  // An entry is in every heaviest chain if it is in one, and in order with all others that are.
  const staying = entries.filter((_, at) => through[at] === most);
  const isSure = (entry: Placed): boolean =>
    staying.includes(entry) && staying.every(({ slot, found }) => (slot - entry.slot) * (found - entry.found) >= 0);
  return new Set(entries.filter((entry) => !isSure(entry)).map(({ id }) => id));
}
