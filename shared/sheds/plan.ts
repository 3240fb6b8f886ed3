// Reads what a round of shedding is picked from, and says what it comes to.

import pMap from "p-map";
import { drawsPower, typesThat } from "../hardware/types.ts";
import { type Feed, supplies } from "../inventory/feeds/feeds.ts";
import { countedAsOn, toKw, toWatts, wattsOf } from "../inventory/feeds/load.ts";
import { listRacks } from "../inventory/racks/racks.ts";
import type { Observation } from "../managers/observation.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import { loadRacks, type RackSelection, type Selection } from "../operations/admission/targets.ts";
import { READ_AT_ONCE } from "../operations/batches.ts";
import { countFeed } from "../operations/feeds/correct.ts";
import { committedWatts, getLedger, type Ledger } from "../operations/feeds/ledger.ts";
import type { Member } from "../operations/state/task.ts";
import { getTask } from "../operations/tasks/store.ts";
import { readTurn } from "../operations/turn.ts";
import { type Obstacle, type Picked, pickLoads } from "./pick.ts";

export interface ShedPlan extends Picked {
  racks: RackSelection[];
  /** In watts. */
  before: number;
  after: number;
  /** Of `before`, what power-ons have reserved and not yet drawn. The lowered limit refuses them, so nothing goes off for it. */
  undrawn: number;
}

async function survey({ managers }: SitePorts, racks: readonly RackSelection[]): Promise<Map<string, Observation>> {
  const live = racks
    .filter(({ components }) => countedAsOn(components).length > 0)
    .flatMap(({ components }) => components);
  const ofType = typesThat(drawsPower).map((type) => {
    const targets = live.filter((component) => component.type === type);
    return targets.length > 0 ? managers.get(type).survey(targets) : [];
  });
  return new Map((await Promise.all(ofType)).flat().map((seen) => [seen.id, seen]));
}

async function findBusy({ store }: SitePorts, racks: readonly RackSelection[]): Promise<Set<string>> {
  const busyIn = async ({ rack, components }: RackSelection): Promise<string[]> =>
    (await readTurn(store, rack.name)).running.flatMap((entry) =>
      entry.exclusive ? components.map(({ id }) => id) : entry.components,
    );
  return new Set((await pMap(racks, busyIn, READ_AT_ONCE)).flat());
}

async function findUndrawn(
  { store }: SitePorts,
  { holders }: Ledger,
  racks: readonly RackSelection[],
): Promise<number> {
  const tasks = await pMap(holders, ({ taskId }) => getTask(store, taskId), READ_AT_ONCE);
  const unsent = ({ load, outcome, left, command }: Member): boolean =>
    load === "adds" && outcome === "pending" && left === undefined && command?.order.kind !== "act";
  const ids = new Set(tasks.flatMap((task) => task?.members.filter(unsent) ?? []).map(({ id }) => id));
  return racks.reduce((sum, { rack, components }) => {
    const on = countedAsOn(components);
    return (
      sum +
      wattsOf(
        rack,
        components.filter((each) => ids.has(each.id) && !on.includes(each)),
      )
    );
  }, 0);
}

export interface Round {
  toKw: number;
  override: boolean;
  failed?: ReadonlySet<string>;
  /** Stores nothing, and so takes the ledger as it stands. */
  dryRun?: boolean;
}

export async function planRound(
  ports: SitePorts,
  feed: Feed,
  { toKw: goal, override, failed = new Set(), dryRun }: Round,
): Promise<ShedPlan> {
  const { store } = ports;
  const all = await listRacks(store);
  const ledger = await (dryRun ? getLedger(store, feed.name) : countFeed(ports, feed, all));
  const before = committedWatts(ledger);
  if (before <= toWatts(goal)) return { racks: [], picks: [], kept: new Map(), before, after: before, undrawn: 0 };

  const racks = await loadRacks(
    store,
    all.filter((rack) => supplies(feed, rack)),
    () => false,
  );
  const [seen, busy, undrawn] = await Promise.all([
    survey(ports, racks),
    findBusy(ports, racks),
    findUndrawn(ports, ledger, racks),
  ]);
  const picked = pickLoads({ racks, seen, busy, failed, override }, before - undrawn - toWatts(goal));
  return {
    ...picked,
    racks,
    before,
    undrawn,
    after: picked.picks.reduce((watts, pick) => watts - pick.watts, before - undrawn),
  };
}

export function selectionOf({ racks, picks }: ShedPlan, summary: string): Selection {
  const picked = new Set(picks.map(({ component }) => component));
  const chosen = racks.map((each) => ({
    ...each,
    chosen: each.components.filter((component) => picked.has(component)),
  }));
  return {
    racks: chosen.filter((each) => each.chosen.length > 0),
    summary,
    namesShelves: false,
    namesComponents: false,
  };
}

const KEPT_BY: Record<Obstacle, string> = {
  tenants: "serves tenants, which needs an override",
  holds: "is held",
  flashes: "is being flashed",
  silence: "cannot be reached",
  failures: "did not go off when told to",
};

/** Undefined if the plan gets there. */
export function shortfallOf({ after, kept }: ShedPlan, goal: number): string | undefined {
  if (after <= toWatts(goal)) return undefined;
  const other = [...kept.values()].reduce((rest, watts) => rest - watts, after);
  const parts = [...kept].map(([obstacle, watts]) => `${toKw(watts)} kW ${KEPT_BY[obstacle]}`);
  if (other > 0) parts.push(`${toKw(other)} kW is kept by restarts, or has no BMC`);
  return `${goal} kW cannot be reached. The least that can is ${toKw(after)} kW: ${parts.join("; ")}.`;
}
