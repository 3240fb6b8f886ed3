// NICo replaces an instance's whole configuration, and detaches whatever is left out. So an update starts from what
// NICo holds, with the fields that our messages do not declare, and is conditional on its version.

import { create, equals } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import type { NicoClient } from "../../nico/client.ts";
import { failedWith } from "../../nico/errors.ts";
import { Forge, type Instance, type InstanceConfig, InstanceConfigSchema } from "../../nico/wire-forge.ts";
import { digestOf } from "../../platform/canonical.ts";
import type { Configuration } from "./instance-config.ts";

/** By id. They hold user data, so they must be neither stored nor logged. */
export async function readInstances(nico: NicoClient, ids: readonly string[]): Promise<Map<string, Instance>> {
  const found = await nico.inBatches(ids, async (batch) => {
    const instanceIds = batch.map((value) => ({ value }));
    return (await nico.send(Forge.method.findInstancesByIds, { instanceIds })).instances;
  });
  return new Map(found.map((instance) => [instance.id?.value ?? "", instance]));
}

/** Ours are the host name, the system and the first interface's segment. GPUs that others have placed stay there. */
function overlaid(held: InstanceConfig, ours: InstanceConfig): InstanceConfig {
  const [first, ...added] = held.network?.interfaces ?? [];
  const port = ours.network?.interfaces[0];
  const isMoved = first?.networkSegmentId?.value !== port?.networkSegmentId?.value;
  const isPlaced = held.nvlink?.gpuConfigs.some(({ logicalPartitionId }) => logicalPartitionId);
  return {
    ...held,
    tenant: held.tenant && { ...held.tenant, hostname: ours.tenant?.hostname },
    os: ours.os && { ...held.os, ...ours.os },
    network: isMoved && port ? ours.network && { ...ours.network, interfaces: [port, ...added] } : held.network,
    nvlink: isPlaced ? held.nvlink : (ours.nvlink ?? held.nvlink),
  };
}

/** NICo keeps labels in no order. */
function metadataDigest({ name, description, labels = [] }: Configuration["metadata"] = {}): string {
  return digestOf([name, description, Object.fromEntries(labels.map(({ key, value }) => [key, value ?? ""]))]);
}

/** Gives NICo's version of a configuration that has all of ours. Undefined means: read it again, and retry. */
export async function reconfigure(nico: NicoClient, held: Instance, ours: Configuration): Promise<string | undefined> {
  const { id: instanceId, configVersion: ifVersionMatch, config: before = create(InstanceConfigSchema) } = held;
  const { metadata } = ours;
  const config = overlaid(before, create(InstanceConfigSchema, ours.config));
  if (equals(InstanceConfigSchema, config, before) && metadataDigest(metadata) === metadataDigest(held.metadata))
    return ifVersionMatch;
  try {
    const reply = await nico.send(Forge.method.updateInstanceConfig, { instanceId, ifVersionMatch, config, metadata });
    return reply.configVersion;
  } catch (error) {
    if (failedWith(error, Code.FailedPrecondition, /expected version/i)) return undefined;
    if (failedWith(error, Code.InvalidArgument, /not ready yet/i)) return undefined;
    throw error;
  }
}
