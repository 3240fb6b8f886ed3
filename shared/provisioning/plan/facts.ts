import type { NodeRecord } from "../../inventory/shapes/node-record.ts";
import type { Machine } from "../../nico/records.ts";
import { observe, type Sightings } from "../observe.ts";
import type { ProvisioningPorts } from "../ports.ts";
import { readMachines, readRecords } from "../scheduler/availability.ts";
import type { ResourceSet } from "../set.ts";

/** What is so of a set, outside its own item. Hosts are by BMC MAC. */
export interface Facts {
  seen: Sightings;
  records: Map<string, NodeRecord>;
  machines: Map<string, Machine>;
}

export async function gatherFacts({ store, nico }: ProvisioningPorts, set: ResourceSet): Promise<Facts> {
  const hosts = set.picks.map(({ host }) => host);
  const [seen, records] = await Promise.all([observe(nico, set), readRecords(store, hosts)]);
  return { seen, records, machines: await readMachines(nico, records.values()) };
}
