import pMap from "p-map";
import { getNodeRecord } from "../../inventory/components/refresh-node-records.ts";
import type { NodeRecord } from "../../inventory/shapes/node-record.ts";
import type { NicoClient } from "../../nico/client.ts";
import type { Machine } from "../../nico/records.ts";
import type { Store } from "../../platform/ports.ts";
import type { HostView } from "../views.ts";

export const READS_AT_ONCE = 16;
export const WITHOUT_DPU = "without a DPU";

/** By BMC MAC. A host that has left the inventory is absent. */
export async function readRecords(store: Store, hosts: readonly HostView[]): Promise<Map<string, NodeRecord>> {
  const read = ({ rack, id }: HostView): Promise<NodeRecord | undefined> => getNodeRecord(store, rack, id);
  const records = await pMap(hosts, read, { concurrency: READS_AT_ONCE });
  return new Map(records.flatMap((record) => (record ? [[record.id, record]] : [])));
}

/** By BMC MAC, so that an id which has passed to other hardware finds nothing. */
export async function readMachines(nico: NicoClient, records: Iterable<NodeRecord>): Promise<Map<string, Machine>> {
  const machines = await nico.machines([...records].flatMap(({ status }) => status.nicoId ?? []));
  return new Map(machines.flatMap((machine) => (machine.bmcMac ? [[machine.bmcMac, machine]] : [])));
}

/** What our own records hold against new work on a host. */
export function objectionOnRecord({ spec, status }: NodeRecord): string | undefined {
  if (spec.taints.length > 0) return "tainted";
  const isOff = status.conditions.some(({ type, status }) => type === "PoweredOn" && status === "False");
  return isOff ? "powered off" : undefined;
}

/** What NICo holds against it. A record can be minutes old, so NICo alone says whether a host is free. */
export function objectionInNico(machine: Machine | undefined): string | undefined {
  if (machine?.kind !== "host") return "unknown to NICo";
  if (machine.state.startsWith("Assigned")) return "assigned";
  if (machine.state !== "Ready") return "not Ready";
  // Such a host can join only the site's own in-band network, and none of a set's segments.
  if (machine.dpuIds.length === 0) return WITHOUT_DPU;
  if (!machine.health) return "of unknown health";
  const isBarred = machine.health.alerts.some(({ classifications }) => classifications.includes("PreventAllocations"));
  return isBarred ? "tainted" : undefined;
}

// The states between a released instance and Ready.
const CLEANING =
  /^(WaitingForCleanup|PostAssignedMeasuring|Measuring|HostInitializing|BomValidating|MachineValidation)/;

export const isBeingCleaned = (machine: Machine | undefined): boolean => CLEANING.test(machine?.state ?? "");
