// One NVLink logical partition for each network, so that its hosts' GPUs reach each other and no other tenant's.
import type { Machine } from "../../nico/records.ts";
import { Forge } from "../../nico/wire-forge.ts";
import { vpcDigest } from "../digests.ts";
import { findPartitions } from "../observe.ts";
import { type Instance, kept, type NicoObject, networkOf, partitionOf, type ResourceSet } from "../set.ts";
import { ofKind } from "../spec.ts";
import { declared, type Kind, make, metadataOf, planned, remove } from "./objects.ts";
import type { Run, Waiting } from "./run.ts";

const partitionKind: Kind<NicoObject> = {
  list: ({ partitions }) => partitions,
  store: (partitions) => ({ partitions }),
  label: ({ resource }) => `the NVLink partition of ${resource}`,
  find: findPartitions,
  learn: (partition) => partition,
  isReady: ({ state }) => state === "READY",
  remove: ({ ports }, { id }) => ports.nico.send(Forge.method.deleteNVLinkLogicalPartition, { id: { value: id } }),
};

export const removePartitions = (run: Run): Promise<Waiting> => remove(run, partitionKind);

/**
 * Settles which GPUs an instance joins with, before its first create. Only those that NICo lists for NVLink may: it
 * takes any, and then never boots the host.
 */
export function withGpus(set: ResourceSet, instance: Instance, machine: Machine | undefined): Instance {
  if (instance.sentAt !== undefined) return instance;
  const network = declared(networkOf(set, instance));
  // In a partition, a new host would be cut off from those that were made without one.
  const isOutside = (other: Instance): boolean =>
    !other.nvlinkGpus && (other.phase !== "planned" || other.sentAt !== undefined) && networkOf(set, other) === network;
  const joins = ofKind(set.resources, "network").get(network)?.nvlink !== false && !kept(set.instances).some(isOutside);
  return { ...instance, nvlinkGpus: joins ? (machine?.nvlinkGpus ?? []) : undefined };
}

/** Makes those that these instances need. A site that does not manage NVLink so gets none. */
export async function makePartitions(run: Run, instances: readonly Instance[]): Promise<Waiting> {
  const { nico, clock } = run.ports;
  const networks = ofKind(run.set.resources, "network");
  const wanted = instances.flatMap((each) => (each.nvlinkGpus?.length ? declared(networkOf(run.set, each)) : []));
  const fresh = [...new Set(wanted)]
    .filter((network) => !partitionOf(run.set, network))
    .map((network) => planned(clock, network, vpcDigest(declared(networks.get(network)))));
  if (fresh.length > 0) await run.progress({ partitions: [...run.set.partitions, ...fresh] });

  function send({ id, resource }: NicoObject): Promise<unknown> {
    const tenantOrganizationId = declared(networks.get(resource)).tenant;
    const config = { tenantOrganizationId, metadata: metadataOf(run.set, resource) };
    return nico.send(Forge.method.createNVLinkLogicalPartition, { id: { value: id }, config });
  }
  return make(run, partitionKind, async (now) => ({ now, send }));
}
