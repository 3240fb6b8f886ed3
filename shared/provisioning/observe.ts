// Reads of NICo. An instance comes back with its user data, which holds secrets, so no reply leaves this file whole.

import { tenantIn } from "../managers/compute/machine-state.ts";
import type { NicoClient } from "../nico/client.ts";
import { Forge, type Instance, SyncState, TenantState } from "../nico/wire-forge.ts";
import type { ResourceSet } from "./set.ts";

export interface Sighting {
  /** NICo's name for it. */
  state: keyof typeof TenantState | "UNKNOWN";
  vni?: number;
  address?: string;
  version?: string;
  /** What keeps it from being ready, where NICo shows that. */
  obstacle?: string;
}

/** By id. What NICo does not have is absent. */
export type Sightings = Map<string, Sighting>;
export type Find = (nico: NicoClient, objects: readonly { id: string }[]) => Promise<Sightings>;

const nameOf = (state: TenantState | undefined): Sighting["state"] =>
  (state === undefined ? undefined : (TenantState[state] as Sighting["state"] | undefined)) ?? "UNKNOWN";

function finder(find: (nico: NicoClient, ids: { value: string }[]) => Promise<[string, Sighting][]>): Find {
  return async (nico, objects) => {
    const ids = objects.map(({ id }) => id);
    const findBatch = (batch: string[]): Promise<[string, Sighting][]> =>
      find(
        nico,
        batch.map((value) => ({ value })),
      );
    return new Map(await nico.inBatches(ids, findBatch));
  };
}

export const findVpcs = finder(async (nico, vpcIds) => {
  const { vpcs } = await nico.send(Forge.method.findVpcsByIds, { vpcIds });
  return vpcs.map(({ id, status, vni }) => [id?.value ?? "", { state: "READY", vni: status?.vni ?? vni }]);
});

export const findSegments = finder(async (nico, networkSegmentsIds) => {
  const { networkSegments } = await nico.send(Forge.method.findNetworkSegmentsByIds, { networkSegmentsIds });
  return networkSegments.map(({ id, status, state }) => [
    id?.value ?? "",
    { state: nameOf(status?.tenantState ?? state) },
  ]);
});

/** A deleted one counts as gone: NICo removes its row later, and never if NVLink management has been switched off. */
export const findPartitions = finder(async (nico, partitionIds) => {
  const { partitions } = await nico.send(Forge.method.findNVLinkLogicalPartitionsByIds, { partitionIds });
  return partitions
    .map(({ id, status }): [string, Sighting] => [id?.value ?? "", { state: nameOf(status?.state) }])
    .filter(([, sighting]) => !isGoing(sighting));
});

/** NICo calls an instance INVALID whenever its host is neither Ready nor Assigned, which every new one passes through. */
async function hostsBeingAssigned(nico: NicoClient, instances: readonly Instance[]): Promise<string[]> {
  const doubted = instances.filter(({ status }) => status?.tenant?.state === TenantState.INVALID);
  const hosts = await nico.machines(doubted.flatMap(({ machineId }) => machineId?.id ?? []));
  return hosts.filter(({ state }) => tenantIn(state) === "assigned").map(({ id }) => id);
}

function obstacleOf({ status, config }: Instance): string | undefined {
  if (status?.nvlink?.configsSynced === SyncState.PENDING) return "NVLink is not applied";
  const isNetworked = status?.tenant?.state === TenantState.PROVISIONING && status.network?.interfaces[0]?.addresses[0];
  return isNetworked && config?.os?.phoneHomeEnabled ? "its host has not said that it is up" : undefined;
}

export const findInstances = finder(async (nico, instanceIds) => {
  const { instances } = await nico.send(Forge.method.findInstancesByIds, { instanceIds });
  const starting = await hostsBeingAssigned(nico, instances);
  return instances.map((instance) => [
    instance.id?.value ?? "",
    {
      state: starting.includes(instance.machineId?.id ?? "") ? "PROVISIONING" : nameOf(instance.status?.tenant?.state),
      address: instance.status?.network?.interfaces[0]?.addresses[0],
      version: instance.configVersion,
      obstacle: obstacleOf(instance),
    },
  ]);
});

/** All that NICo has of a set. */
export async function observe(nico: NicoClient, set: ResourceSet): Promise<Sightings> {
  const found = [
    findVpcs(nico, set.vpcs),
    findSegments(nico, set.segments),
    findPartitions(nico, set.partitions),
    findInstances(nico, set.instances),
  ];
  return new Map((await Promise.all(found)).flatMap((sightings) => [...sightings]));
}

export const isGoing = (sighting: Sighting | undefined): boolean =>
  sighting === undefined || sighting.state === "TERMINATING" || sighting.state === "TERMINATED";

export const isBroken = (sighting: Sighting | undefined): boolean =>
  sighting?.state === "FAILED" || sighting?.state === "INVALID";
