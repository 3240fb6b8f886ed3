// Reads racks out of NICo's database. It never asks for an expected record, because those hold passwords.
import type { ManagedType } from "../../hardware/types.ts";
import { asIds, type NicoClient } from "../../nico/client.ts";
import { type Linked, type NicoRecord, toMachine } from "../../nico/records.ts";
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
  const [racks, compute, nvswitch, powershelf, ...leaking] = await Promise.all([
    nico.rackIds(),
    nico.linkedMachines(),
    nico.linkedSwitches(),
    nico.linkedShelves(),
    ...SENSOR_TYPES.map((type) => findWet(nico, type)),
  ]);
  const typed = (type: ManagedType, rows: Linked[]): (Linked & { type: ManagedType })[] =>
    rows.map((row) => ({ ...row, type }));
  const expected = [...typed("compute", compute), ...typed("nvswitch", nvswitch), ...typed("powershelf", powershelf)];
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

async function readTrays(nico: NicoClient, rack: string): Promise<Found[]> {
  const ids = await nico.machineIds({ rackId: { id: rack }, includePredictedHost: true });
  return nico.inBatches(ids, async (batch) => {
    const { machines } = await nico.call("findMachinesByIds", { machineIds: asIds(batch) });
    const unplaced = machines.some(({ placementInRack }) => placementInRack?.slotNumber === undefined);
    const explored = unplaced ? await nico.call("getMachinePositionInfo", { machineIds: asIds(batch) }) : undefined;
    return machines.map((record) => {
      const machine = toMachine(record);
      const position = explored?.machinePositionInfo.find(({ machineId }) => machineId?.id === machine.id);
      return {
        ...found("compute", machine, record.metadata?.name),
        serial: machine.discoveryInfo?.dmiData?.chassisSerial,
        slot: machine.slot ?? position?.physicalSlotNumber,
        trayIndex: machine.trayIndex ?? position?.computeTrayIndex,
      };
    });
  });
}

export async function readRackMembers(nico: NicoClient, site: SiteLists, rack: string): Promise<Found[]> {
  const rackId = { id: rack };
  const expected = [...site.expected.values()];
  const created = [
    ...(await readTrays(nico, rack)),
    ...(await nico.switches(await nico.switchIds({ rackId }))).map((device) => found("nvswitch", device, device.name)),
    ...(await nico.shelves(await nico.shelfIds({ rackId }))).map((device) => found("powershelf", device, device.name)),
  ].map((member) => {
    const mac = member.mac ?? expected.find(({ nicoId }) => nicoId === member.nicoId)?.bmcMac;
    return { ...member, mac, serial: site.expected.get(mac ?? "")?.serial ?? member.serial };
  });
  // Many sites never create switch and shelf records, and only expect them.
  const onlyExpected = expected
    .filter(({ rackId, bmcMac }) => rackId === rack && !created.some(({ mac }) => mac === bmcMac))
    .map(({ type, bmcMac, serial, nicoId }) => ({ type, mac: bmcMac, serial, nicoId }));
  return [...created, ...onlyExpected];
}
