// What NICo says of leaks, and which of our hardware it means. Ids and rack names may differ from ours; MACs do not.

import type { ManagedType } from "../hardware/types.ts";
import { type Component, findComponent, listComponents } from "../inventory/components/components.ts";
import { findRef } from "../inventory/components/refs.ts";
import type { Sensed } from "../inventory/latches/latches.ts";
import { RACK_LEAK_ALERTS, SENSOR_TYPES, TRAY_ALERT, wetDetectors } from "../inventory/latches/leak-reports.ts";
import { getRack } from "../inventory/racks/racks.ts";
import { present } from "../managers/locator.ts";
import { listsOf } from "../managers/registry.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import type { NicoClient } from "../nico/client.ts";
import type { NicoRecord, Rack } from "../nico/records.ts";

const SENSOR_FAULT_ALERT = "BmsLeakSensorFaultRack";

type Alert = NonNullable<Rack["health"]>["alerts"][number];

/** What a latch keeps of a wet component, so that the same detectors can be asked when it is to be cleared. */
export function sensedIn(record: NicoRecord | undefined, sources: string[] = []): Sensed {
  return { alerts: [TRAY_ALERT], sources, detectors: wetDetectors(record) };
}

export const leakAlerts = ({ health }: Rack): Alert[] =>
  health?.alerts.filter(({ id }) => RACK_LEAK_ALERTS.includes(id)) ?? [];

export const sensorFault = ({ health }: Rack): Alert | undefined =>
  health?.alerts.find(({ id }) => id === SENSOR_FAULT_ALERT);

export interface Identified {
  nicoId: string;
  mac?: string;
  record?: NicoRecord;
  component?: Component;
}

export async function identify(ports: SitePorts, type: ManagedType, ids: readonly string[]): Promise<Identified[]> {
  const { nico, store } = ports;
  const records = await listsOf(nico, type).byIds(ids);
  const macs = new Map(records.map(({ id, bmcMac }) => [id, bmcMac]));
  if (records.some(({ bmcMac }) => !bmcMac)) {
    for (const { nicoId, bmcMac } of await listsOf(nico, type).linked()) {
      if (nicoId && !macs.get(nicoId)) macs.set(nicoId, bmcMac);
    }
  }
  return Promise.all(
    ids.map(async (nicoId) => {
      const mac = macs.get(nicoId) ?? (await findRef(store, nicoId))[0]?.id;
      const record = records.find(({ id }) => id === nicoId);
      return { nicoId, mac, record, component: mac ? await findComponent(store, mac) : undefined };
    }),
  );
}

async function memberMacs(nico: NicoClient, id: string): Promise<string[]> {
  const lists = SENSOR_TYPES.map((type) => listsOf(nico, type));
  const records = await Promise.all(lists.map(({ ids, byIds }) => ids({ rackId: { id } }).then(byIds)));
  const macs = present(records.flat().map(({ bmcMac }) => bmcMac));
  if (macs.length > 0) return macs;
  const expected = await Promise.all(lists.map(({ linked }) => linked()));
  return expected.flat().flatMap(({ rackId, bmcMac }) => (rackId === id ? [bmcMac] : []));
}

/** Our racks that hold the members of one of NICo's. Its name counts only when it has no members to go by. */
export async function ourRacks({ nico, store }: SitePorts, { id, name = id }: Rack): Promise<string[]> {
  const [first, ...others] = await memberMacs(nico, id);
  if (!first) return present([((await getRack(store, id)) ?? (await getRack(store, name)))?.name]);
  // Nearly always, the first member's rack holds all the others.
  const rack = (await findComponent(store, first))?.rack;
  const placed = new Set(rack ? (await listComponents(store, rack)).map((component) => component.id) : []);
  const rest = await Promise.all(others.filter((mac) => !placed.has(mac)).map((mac) => findComponent(store, mac)));
  return [...new Set(present([rack, ...rest.map((component) => component?.rack)]))];
}
