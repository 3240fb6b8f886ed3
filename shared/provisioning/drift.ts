import { forge } from "../nico/wire.ts";
import { isGoing } from "./observe.ts";
import type { Facts } from "./plan/facts.ts";
import { failedFilter } from "./scheduler/filters.ts";
import { hostsOf, kept, type NicoObject, networkOf, partitionOf, type ResourceSet } from "./set.ts";
import { ofKind } from "./spec.ts";
import type { Drift } from "./views.ts";

function* objectDrift(object: NicoObject & { version?: string }, label: string, { seen }: Facts): Generator<Drift> {
  const { id, resource, phase, version } = object;
  const sighting = seen.get(id);
  if (phase === "planned") return;
  if (!sighting || isGoing(sighting)) {
    yield { resource, kind: "missing", message: `${label} ${sighting ? "is being deleted in" : "is gone from"} NICo` };
    return;
  }
  if (sighting.state !== "READY") yield { resource, kind: "unhealthy", message: `${label} is ${sighting.state}` };
  if (version !== undefined && sighting.version !== version) {
    yield { resource, kind: "changed", message: `${label} was reconfigured outside Rackwright` };
  }
}

function* hostDrift(set: ResourceSet, { records }: Facts): Generator<Drift> {
  for (const [resource, spec] of ofKind(set.resources, "scheduler")) {
    for (const { id, name } of hostsOf(set, resource)) {
      const record = records.get(id);
      if (!record) yield { resource, kind: "missing", message: `${name} is no longer in its rack's inventory` };
      const filter = record && failedFilter(spec, record);
      if (filter) yield { resource, kind: "changed", message: `${name} no longer passes the filter ${filter}` };
      for (const { key, value } of record?.spec.taints ?? []) {
        yield { resource, kind: "unhealthy", message: `${name} is tainted by ${key}: ${value}` };
      }
    }
  }
}

/** NICo listed no GPU of the host for NVLink when its instance was made, although it should have. */
function* nvlinkDrift(set: ResourceSet, { machines }: Facts): Generator<Drift> {
  for (const instance of kept(set.instances).filter(({ nvlinkGpus }) => nvlinkGpus?.length === 0)) {
    const { resource, host } = instance;
    const { nvlinkGpus, capabilities } = machines.get(host.id) ?? {};
    const isCapable = capabilities?.gpu.some(
      ({ deviceType }) => deviceType === forge.MachineCapabilityDeviceType.NVLINK,
    );
    if (nvlinkGpus?.length || (isCapable && partitionOf(set, networkOf(set, instance))))
      yield { resource, kind: "unhealthy", message: `The GPUs of ${host.name} were not put in an NVLink partition` };
  }
}

/** How what is so differs from what the set made. */
export function driftOf(set: ResourceSet, facts: Facts): Drift[] {
  return [
    hostDrift(set, facts),
    ...kept(set.vpcs).map((vpc) => objectDrift(vpc, "The VPC", facts)),
    ...kept(set.segments).map((segment) => objectDrift(segment, `The segment ${segment.name}`, facts)),
    ...kept(set.partitions).map((partition) => objectDrift(partition, "The NVLink partition", facts)),
    ...kept(set.instances).map((instance) => objectDrift(instance, `The instance on ${instance.host.name}`, facts)),
    nvlinkDrift(set, facts),
  ].flatMap((found) => [...found]);
}
