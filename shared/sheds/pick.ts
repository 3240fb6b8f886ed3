// What a shed switches off: the least that it must, in the order of what it costs. Pure.
import { carriesTenants } from "../hardware/types.ts";
import type { ManagedComponent } from "../inventory/components/components.ts";
import { countedAsOn, ratedWatts } from "../inventory/feeds/load.ts";
import type { Rack } from "../inventory/racks/racks.ts";
import type { Observation } from "../managers/observation.ts";

export interface ShedFacts {
  racks: { rack: Rack; components: ManagedComponent[] }[];
  /** What NICo says of the components now, by id. */
  seen: ReadonlyMap<string, Observation>;
  /** The ids of those that a running task has. */
  busy: ReadonlySet<string>;
  /** The ids of those that an earlier round could not switch off. */
  failed: ReadonlySet<string>;
  override: boolean;
}

/** Cheapest first. Work that is `busy` must end or be stopped first. */
const COSTS = ["idle", "busy", "tenant"] as const;
type Cost = (typeof COSTS)[number];

export interface Load {
  rack: Rack;
  component: ManagedComponent;
  watts: number;
  cost: Cost;
}

const OBSTACLES = ["tenants", "holds", "flashes", "silence", "failures"] as const;
export type Obstacle = (typeof OBSTACLES)[number];

export interface Picked {
  picks: Load[];
  /** The watts that each obstacle keeps on. */
  kept: Map<Obstacle, number>;
}

const isObstacle = (verdict: Cost | Obstacle): verdict is Obstacle => OBSTACLES.includes(verdict as Obstacle);

function priceOf({ seen, busy, failed, override }: ShedFacts, { id, hold }: ManagedComponent): Cost | Obstacle {
  const now = seen.get(id);
  if (failed.has(id)) return "failures";
  if (hold) return "holds";
  if (!now || now.power.state === "unknown" || now.flashingUnknown) return "silence";
  if (now.flashing) return "flashes";
  if (now.tenant !== "none" || now.markHiddenBy) return override ? "tenant" : "tenants";
  return busy.has(id) ? "busy" : "idle";
}

/** Trays first. Their switches go only after every tray of the rack, and so cost what the dearest tray does. */
function priceRack(facts: ShedFacts, components: readonly ManagedComponent[]): [ManagedComponent, Cost | Obstacle][] {
  const on = countedAsOn(components);
  // A tenant depends on the switches even while its tray is off.
  const hosts = components.filter(
    (each) => carriesTenants(each) && (on.includes(each) || facts.seen.get(each.id)?.tenant !== "none"),
  );
  const ofHosts = hosts.map((host) => priceOf(facts, host));
  const dearest = (prices: (Cost | Obstacle)[]): Cost | Obstacle =>
    prices.find(isObstacle) ?? COSTS.findLast((cost) => prices.includes(cost)) ?? "idle";
  return on.map((each) => [
    each,
    carriesTenants(each) ? priceOf(facts, each) : dearest([priceOf(facts, each), ...ofHosts]),
  ]);
}

/** Picks until `excess` watts are covered, or nothing is left that may be picked. */
export function pickLoads(facts: ShedFacts, excess: number): Picked {
  const kept = new Map<Obstacle, number>();
  const offered: Load[] = [];
  for (const { rack, components } of facts.racks) {
    for (const [component, price] of priceRack(facts, components)) {
      const watts = ratedWatts(rack, component);
      if (isObstacle(price)) kept.set(price, (kept.get(price) ?? 0) + watts);
      else if (watts > 0) offered.push({ rack, component, watts, cost: price });
    }
  }
  const rankOf = ({ cost, component }: Load): number => 2 * COSTS.indexOf(cost) + Number(!carriesTenants(component));
  // The sort is stable, so within one order whole racks go, by name, and as few as can be are disturbed.
  offered.sort((a, b) => rankOf(a) - rankOf(b) || (a.rack.shedOrder ?? 0) - (b.rack.shedOrder ?? 0));
  let left = excess;
  const picks = offered.filter(({ watts }) => {
    const isNeeded = left > 0;
    left -= watts;
    return isNeeded;
  });
  return { picks, kept };
}
