// Asks NICo what it has beyond the inventory. It starts from NICo's lists, so an empty inventory hides nothing.

import type { ManagedType } from "../../hardware/types.ts";
import { MANAGED_TYPES } from "../../hardware/types.ts";
import { present } from "../../managers/locator.ts";
import { listsOf } from "../../managers/registry.ts";
import type { NicoClient } from "../../nico/client.ts";
import type { Component } from "../components/components.ts";
import { majority } from "../drift/find.ts";
import type { Stranger } from "../drift/unexpected.ts";
import type { Rack } from "../racks/racks.ts";
import type { Report } from "./apply.ts";

/** What the inventory accounts for. */
export interface Known {
  /** Of every component, managed or not, and of their DPUs. */
  macs: Set<string>;
  nicoIds: Set<string>;
  /** Our name for a rack, by its name and its uuid. */
  racks: Map<string, string>;
  /** The same, by another id that most of the rack has in NICo. */
  aliases: Map<string, string>;
}

export function knownOf(racks: readonly Rack[], aliases: [string, string][]): Known {
  const byUuid = racks.flatMap(({ name, uuid }): [string, string][] => (uuid ? [[uuid, name]] : []));
  const names = new Map([...byUuid, ...racks.map(({ name }): [string, string] => [name, name])]);
  return { macs: new Set(), nicoIds: new Set(), racks: names, aliases: new Map(aliases) };
}

export const rackOf = (known: Known, rackId: string | undefined): string | undefined =>
  rackId && (known.racks.get(rackId) ?? known.aliases.get(rackId) ?? rackId);

function addMacs(known: Known, components: readonly Component[]): void {
  for (const { id, dpus = [] } of components)
    for (const mac of [id, ...dpus.map((dpu) => dpu.mac)]) known.macs.add(mac);
}

export function takeStock(
  known: Known,
  rack: string,
  components: readonly Component[],
  reports: ReadonlyMap<string, Report>,
): void {
  const records = present(components.map(({ id }) => reports.get(id)?.record));
  const alias = majority(present(records.map(({ rackId }) => rackId)));
  if (alias !== undefined && !known.racks.has(alias) && !known.aliases.has(alias)) known.aliases.set(alias, rack);
  addMacs(known, components);
  for (const { id } of records) known.nicoIds.add(id);
}

/** For a rack that NICo was not asked about in this pass. */
export function takeStockOfStored(known: Known, components: readonly Component[]): void {
  addMacs(known, components);
  for (const { nicoId } of components) if (nicoId) known.nicoIds.add(nicoId);
}

/** NICo's records of one type that no component accounts for. */
export async function findStrangeRecords(nico: NicoClient, type: ManagedType, known: Known): Promise<Stranger[]> {
  const ids = (await listsOf(nico, type).ids()).filter((id) => !known.nicoIds.has(id));
  return (await listsOf(nico, type).byIds(ids))
    .filter(({ bmcMac }) => !bmcMac || !known.macs.has(bmcMac))
    .map(({ id, bmcMac, bmcIp, rackId, slot }) => {
      return { id: bmcMac ?? id, source: type, type, nicoId: id, bmcIp, rack: rackOf(known, rackId), slot };
    });
}

/** BMCs that took an address and have no record: a tray swapped in unannounced, or a switch on a site that creates none. */
export async function findUnknownBmcs(nico: NicoClient, known: Known): Promise<Stranger[]> {
  const ports = (await nico.interfaces()).filter(
    (port) => port.isBmc && !(port.machineId ?? port.switchId ?? port.shelfId) && !known.macs.has(port.mac),
  );
  if (ports.length === 0) return [];
  const expected = new Map<string, Pick<Stranger, "type" | "rack">>();
  // The May 2026 Core never ties a switch's BMC interface to the switch, so only the linked list shows its record.
  const recorded = new Set<string>();
  for (const type of MANAGED_TYPES) {
    for (const { bmcMac, rackId, nicoId } of await listsOf(nico, type).linked()) {
      expected.set(bmcMac, { type, rack: rackOf(known, rackId) });
      if (nicoId) recorded.add(bmcMac);
    }
  }
  return ports
    .filter(({ mac }) => !recorded.has(mac))
    .map(({ mac, addresses }) => ({
      id: mac,
      source: "unknownBmcs",
      bmcIp: addresses[0],
      ...expected.get(mac),
    }));
}
