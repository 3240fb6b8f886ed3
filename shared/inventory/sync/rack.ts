import pMap from "p-map";
import { suppliesPower } from "../../hardware/types.ts";
import { present } from "../../managers/locator.ts";
import type { Component, InventoryPorts } from "../components/components.ts";
import { recordSighting } from "../components/observations.ts";
import { refreshNodeRecords } from "../components/refresh-node-records.ts";
import { isDark } from "../drift/find.ts";
import { storedAlike } from "../keys.ts";
import type { Latch } from "../latches/latches.ts";
import { isHost, surroundingsOf } from "../node-records/record.ts";
import type { Rack } from "../racks/racks.ts";
import { digestOf, type RackDigest, refreshRackDigest } from "../status/digest.ts";
import { applyReport, isWorthWriting, type Report } from "./apply.ts";

const WRITES_AT_ONCE = 8;

/** A rack as the pass read it. It only shows what is worth writing: each write starts from a read of its own. */
export interface RackSnapshot {
  rack: Rack;
  components: Component[];
  latches: Latch[];
  digest?: RackDigest;
}

export interface SyncedRack {
  components: Component[];
  /** How many of them. */
  changed: number;
  /** Whether anything was written, the digest and the node records included. */
  wrote: boolean;
}

/** When every shelf was last known to be off, if they all are. */
function darkAt(shelves: readonly Component[], reports: ReadonlyMap<string, Report>): number | undefined {
  if (!isDark(shelves)) return undefined;
  const readAt = ({ id, power }: Component): number => {
    const { seen, askedAt = 0 } = reports.get(id) ?? {};
    const reportedAt = seen?.power.state === "off" ? Math.min(seen.power.reportedAt ?? 0, askedAt) : 0;
    return Math.max(power.observedAt ?? 0, reportedAt);
  };
  return Math.min(...shelves.map(readAt));
}

/** Stores what NICo reported of a rack's components, and what follows from it. */
export async function syncRack(
  ports: InventoryPorts,
  { rack, components, latches, digest }: RackSnapshot,
  reports: ReadonlyMap<string, Report>,
  repeatAfter: number,
): Promise<SyncedRack> {
  let changed = 0;
  async function store(component: Component, unsuppliedAt?: number): Promise<Component | undefined> {
    const report = reports.get(component.id);
    if (!report) return component;
    // An import may have made it another type of component meanwhile.
    const change = (current: Component): Component =>
      current.type === component.type ? applyReport(current, report, unsuppliedAt) : current;
    if (!isWorthWriting(component, change(component), repeatAfter)) return component;
    changed++;
    return recordSighting(ports, component, report.seen.nicoId, change);
  }
  const storeAll = async (all: Component[], unsuppliedAt?: number): Promise<Component[]> =>
    present(await pMap(all, (component) => store(component, unsuppliedAt), { concurrency: WRITES_AT_ONCE }));

  // First, so that a new host's first status is not announced before its labels.
  const isBehind = (host: Component): boolean =>
    isHost(host) && !storedAlike(host.surroundings, surroundingsOf(host, rack, latches));
  const hostsAreBehind = components.some(isBehind);
  if (hostsAreBehind) await refreshNodeRecords(ports, rack.name);

  // The shelves decide what the silence of the others means.
  const shelves = await storeAll(components.filter(suppliesPower));
  const loads = await storeAll(
    components.filter((component) => !suppliesPower(component)),
    darkAt(shelves, reports),
  );

  const latest = new Map([...shelves, ...loads].map((component) => [component.id, component]));
  const synced = present(components.map(({ id }) => latest.get(id)));
  const digestIsBehind = !storedAlike(digestOf(rack.name, synced, latches), digest);
  if (digestIsBehind) await refreshRackDigest(ports, rack.name);
  return { components: synced, changed, wrote: changed > 0 || hostsAreBehind || digestIsBehind };
}
