// Asks NICo what it has beyond the inventory. It starts from NICo's lists, so an empty inventory hides nothing.

import type { ManagedType } from "../../hardware/types.ts";
import { MANAGED_TYPES } from "../../hardware/types.ts";
import { listsOf } from "../../managers/registry.ts";
import type { NicoClient } from "../../nico/client.ts";
import type { Stranger } from "../drift/unexpected.ts";

/** What the inventory accounts for. */
export interface Known {
  /** Of every component, managed or not, and of their DPUs. */
  macs: Set<string>;
  nicoIds: Set<string>;
  /** Our name for a rack, by each id that NICo may give it. */
  racks: Map<string, string>;
}

export const rackOf = (known: Known, rackId: string | undefined): string | undefined =>
  rackId && (known.racks.get(rackId) ?? rackId);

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
