import pMap from "p-map";
import { messageOf } from "../../platform/errors.ts";
import type { Store } from "../../platform/ports.ts";
import { storedAlike } from "../keys.ts";
import { getLatches } from "../latches/latches.ts";
import type { NodeRecordSource } from "../node-records/fetcher.ts";
import { isHost, surroundingsOf, toNodeRecord } from "../node-records/record.ts";
import { getRack } from "../racks/racks.ts";
import type { NodeRecord, Surroundings } from "../shapes/node-record.ts";
import { type Component, getComponent, type InventoryPorts, listComponents, updateComponent } from "./components.ts";

const WRITES_AT_ONCE = 8;
const MOST_ROUNDS = 5;

/** Undefined when there is no such rack. */
async function readSurroundings(store: Store, name: string): Promise<((host: Component) => Surroundings) | undefined> {
  const [rack, latches] = await Promise.all([getRack(store, name), getLatches(store, name)]);
  return rack && ((host) => surroundingsOf(host, rack, latches));
}

/** A rack's hosts from the bottom slot up. Never cached: a hold, a latch or a label shows as soon as it is stored. */
export async function listNodeRecords(store: Store, rack: string): Promise<NodeRecord[]> {
  const [components, around] = await Promise.all([listComponents(store, rack), readSurroundings(store, rack)]);
  return around ? components.filter(isHost).map((host) => toNodeRecord(host, around(host))) : [];
}

/** Undefined unless the rack has a host with this BMC MAC. Never cached. */
export async function getNodeRecord(store: Store, rack: string, id: string): Promise<NodeRecord | undefined> {
  const [host, around] = await Promise.all([getComponent(store, rack, id), readSurroundings(store, rack)]);
  return host && around && isHost(host) ? toNodeRecord(host, around(host)) : undefined;
}

export function storedNodeRecords(store: Store): NodeRecordSource {
  return ({ rack, id }) => getNodeRecord(store, rack, id);
}

/**
 * Copies a rack's labels, location and latches to its hosts, which sends `Component Updated` for each that changes.
 * Call it after changing any of those. It never throws: the next sync makes up for a call that failed or was lost.
 */
export async function refreshNodeRecords(ports: InventoryPorts, rack: string): Promise<void> {
  await copySurroundings(ports, rack).catch((error) => {
    ports.log.warn("Node records are left for the next sync", { rack, error: messageOf(error) });
  });
}

async function copySurroundings(ports: InventoryPorts, rack: string): Promise<void> {
  // A latch may come or go while the copies are written, so it ends only on a look that finds nothing to do.
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const hosts = (await listComponents(ports.store, rack)).filter(isHost);
    const around = await readSurroundings(ports.store, rack);
    if (!around) return;
    const behind = hosts.filter((host) => !storedAlike(host.surroundings, around(host)));
    if (behind.length === 0) return;
    const copy = (host: Component): Component => ({ ...host, surroundings: around(host) });
    await pMap(behind, ({ id }) => updateComponent(ports, rack, id, copy), { concurrency: WRITES_AT_ONCE });
  }
}
