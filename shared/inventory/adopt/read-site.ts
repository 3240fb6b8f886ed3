// Reads racks out of NICo's database. It never asks for an expected record, because those hold passwords.

import type { ManagedType } from "../../hardware/types.ts";
import { carriesTenants, MANAGED_TYPES } from "../../hardware/types.ts";
import { listsOf } from "../../managers/registry.ts";
import { asIds, type NicoClient } from "../../nico/client.ts";
import { type Device, type Linked, type NicoRecord, toMachine } from "../../nico/records.ts";
import { findWet, RACK_LEAK_ALERTS, SENSOR_TYPES } from "../latches/leak-reports.ts";

/** A component as NICo knows it. */
export interface Found {
  type: ManagedType;
  mac?: string;
  nicoId?: string;
  name?: string;
  serial?: string;
  slot?: number;
  trayIndex?: number;
}

/** What NICo gives only for the whole site. */
export interface SiteLists {
  rackIds: string[];
  /** By BMC MAC. */
  expected: Map<string, Linked & { type: ManagedType }>;
  /** NICo ids. */
  leaking: Set<string>;
}

export async function readSiteLists(nico: NicoClient): Promise<SiteLists> {
  const expectedOf = async (type: ManagedType): Promise<(Linked & { type: ManagedType })[]> =>
    (await listsOf(nico, type).linked()).map((row) => ({ ...row, type }));
  const [racks, expected, leaking] = await Promise.all([
    nico.rackIds(),
    Promise.all(MANAGED_TYPES.map(expectedOf)).then((lists) => lists.flat()),
    Promise.all(SENSOR_TYPES.map((type) => findWet(nico, type))),
  ]);
  return {
    // An expected record can name a rack that NICo has no record of.
    rackIds: [...new Set([...racks, ...expected.flatMap(({ rackId }) => rackId ?? [])])].sort(),
    expected: new Map(expected.map((row) => [row.bmcMac, row])),
    leaking: new Set(leaking.flatMap((wet) => [...wet.keys()])),
  };
}

/** The racks, of those given, that have an alert for a leak of the whole rack. A broken sensor is no leak. */
export async function findLeakingRacks(nico: NicoClient, ids: readonly string[]): Promise<string[]> {
  const racks = await nico.racks(ids);
  return racks
    .filter(({ health }) => health?.alerts.some(({ id }) => RACK_LEAK_ALERTS.includes(id)))
    .map(({ id }) => id);
}

function found(type: ManagedType, { id, bmcMac, slot, trayIndex }: NicoRecord, name?: string): Found {
  // NICo names a record by its id until someone gives it a better name.
  return { type, mac: bmcMac, nicoId: id, slot, trayIndex, name: name && name !== id ? name : undefined };
}

async function readCreated(nico: NicoClient, type: ManagedType, rack: string): Promise<Found[]> {
  const lists = listsOf(nico, type);
  const ids = await lists.ids({ rackId: { id: rack } });
  if (!carriesTenants({ type }))
    return (await lists.byIds(ids)).map((device: Device) => found(type, device, device.name));
  // What a tenant can have is one of NICo's machines, which say more of themselves.
  return nico.inBatches(ids, async (batch) => {
    const { machines } = await nico.call("findMachinesByIds", { machineIds: asIds(batch) });
    const unplaced = machines.some(({ placementInRack }) => placementInRack?.slotNumber === undefined);
    const explored = unplaced ? await nico.call("getMachinePositionInfo", { machineIds: asIds(batch) }) : undefined;
    return machines.map((record) => {
      const machine = toMachine(record);
      const position = explored?.machinePositionInfo.find(({ machineId }) => machineId?.id === machine.id);
      return {
        ...found(type, machine, record.metadata?.name),
        serial: machine.discoveryInfo?.dmiData?.chassisSerial,
        slot: machine.slot ?? position?.physicalSlotNumber,
        trayIndex: machine.trayIndex ?? position?.computeTrayIndex,
      };
    });
  });
}

export async function readRackMembers(nico: NicoClient, site: SiteLists, rack: string): Promise<Found[]> {
  const expected = [...site.expected.values()];
  const records = await Promise.all(MANAGED_TYPES.map((type) => readCreated(nico, type, rack)));
  const created = records.flat().map((member) => {
    const mac = member.mac ?? expected.find(({ nicoId }) => nicoId === member.nicoId)?.bmcMac;
    return { ...member, mac, serial: site.expected.get(mac ?? "")?.serial ?? member.serial };
  });
  // Many sites never create switch and shelf records, and only expect them.
  const onlyExpected = expected
    .filter(({ rackId, bmcMac }) => rackId === rack && !created.some(({ mac }) => mac === bmcMac))
    .map(({ type, bmcMac, serial, nicoId }) => ({ type, mac: bmcMac, serial, nicoId }));
  return [...created, ...onlyExpected];
}
