// Reads what racks are judged from: single items for a few racks, and whole partitions for more.

import { rackActivityKey } from "../../inventory/keys.ts";
import { getLatches, LATCH_PARTITION, rackLatches } from "../../inventory/latches/latches.ts";
import type { Rack } from "../../inventory/racks/racks.ts";
import { getRackDigest, listRackDigests } from "../../inventory/status/digest.ts";
import type { InService } from "../../inventory/status/rack-hardware.ts";
import { type RackStatus, rackStatuses, rackStatusKey } from "../../inventory/status/rack-status.ts";
import { type LeakAlert, listLeakAlerts } from "../../leaks/alerts.ts";
import { getRackActivity, rackActivities } from "../../operations/rack-activity.ts";
import { queryAll, type Stored } from "../../platform/collection.ts";
import type { Ports } from "../../platform/ports.ts";
import { getLink, type Link } from "./link.ts";
import type { RackFacts } from "./rack-problems.ts";

/**
 * The status is always read before the other facts, and written only at that revision. So whoever writes has facts at
 * least as new as those behind the record that it replaces.
 */
export interface RackReading extends Omit<RackFacts, "hardware"> {
  inService: InService | undefined;
  stored: Stored<RackStatus> | undefined;
  link: Link | undefined;
}

export interface FleetReading {
  readings: RackReading[];
  link: Link | undefined;
  alerts: LeakAlert[];
  /** Names that have a status or activity, and are not among the racks. */
  others: string[];
}

const byRack = <T extends { rack: string }>(all: readonly T[]): Map<string, T> =>
  new Map(all.map((each) => [each.rack, each]));

function alertsByRack(alerts: readonly LeakAlert[]): Map<string, LeakAlert[]> {
  const found = new Map<string, LeakAlert[]>();
  for (const alert of alerts)
    for (const rack of new Set(alert.racks)) found.set(rack, [...(found.get(rack) ?? []), alert]);
  return found;
}

function startOf(
  rack: Rack,
  stored: Stored<RackStatus> | undefined,
  alerts: ReadonlyMap<string, LeakAlert[]>,
): Pick<RackReading, "rack" | "stored" | "clocks" | "inService" | "alerts"> {
  const { clocks = [], inService } = stored?.value ?? {};
  return { rack, stored, clocks, inService, alerts: alerts.get(rack.name) ?? [] };
}

export async function readRack({ store, clock }: Pick<Ports, "store" | "clock">, rack: Rack): Promise<RackReading> {
  const stored = await rackStatuses.read(store, rackStatusKey(rack.name));
  const [latches, activity, digest, link, alerts] = await Promise.all([
    getLatches(store, rack.name),
    getRackActivity(store, rack.name),
    getRackDigest(store, rack.name),
    getLink(store),
    listLeakAlerts(store, clock.now()),
  ]);
  return { ...startOf(rack, stored, alertsByRack(alerts)), latches, activity, digest, link };
}

export async function readFleet(
  { store, clock }: Pick<Ports, "store" | "clock">,
  racks: readonly Rack[],
): Promise<FleetReading> {
  const all = rackStatuses.pick(await queryAll(store, rackStatusKey("").pk));
  const statuses = new Map(all.map((stored) => [stored.value.rack, stored]));
  const [latches, activities, digests, link, alerts] = await Promise.all([
    rackLatches.all(store, LATCH_PARTITION).then(byRack),
    rackActivities.all(store, rackActivityKey("").pk).then(byRack),
    listRackDigests(store).then(byRack),
    getLink(store),
    listLeakAlerts(store, clock.now()),
  ]);
  const alertsOf = alertsByRack(alerts);
  const readings = racks.map((rack) => ({
    ...startOf(rack, statuses.get(rack.name), alertsOf),
    link,
    latches: latches.get(rack.name)?.latches ?? [],
    activity: activities.get(rack.name),
    digest: digests.get(rack.name),
  }));
  const names = new Set(racks.map(({ name }) => name));
  const others = [...new Set([...statuses.keys(), ...activities.keys()])].filter((name) => !names.has(name));
  return { readings, link, alerts, others };
}
