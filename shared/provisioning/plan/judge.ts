// Decides what of a set stays and what goes. It is pure, and the only place where anything is doomed.
import { digestOf } from "../../platform/canonical.ts";
import { instanceDigest, segmentDigest, vpcDigest } from "../digests.ts";
import { isBroken, isGoing } from "../observe.ts";
import { isBeingCleaned, objectionInNico, objectionOnRecord } from "../scheduler/availability.ts";
import { failedFilter, filtersDigest } from "../scheduler/filters.ts";
import {
  type HostPick,
  type Instance,
  kept,
  type NicoObject,
  type ResourceSet,
  segmentRef,
  workloadHosts,
} from "../set.ts";
import { ofKind, schedulersOf, segmentsOf } from "../spec.ts";
import type { Facts } from "./facts.ts";

/** A host that is meant for a workload, has none of ours on it, and can no longer take one. */
function isUnusable(set: ResourceSet, { host, scheduler }: HostPick, { seen, records, machines }: Facts): boolean {
  const isMeant = [...ofKind(set.resources, "workload").values()].some((spec) =>
    schedulersOf(spec).includes(scheduler),
  );
  const isOurs = set.instances.some((made) => made.host.id === host.id && (seen.has(made.id) || made.sentAt));
  const [record, machine] = [records.get(host.id), machines.get(host.id)];
  if (!isMeant || isOurs || !record || isBeingCleaned(machine)) return false;
  return (objectionOnRecord(record) ?? objectionInNico(machine)) !== undefined;
}

function judgePicks(set: ResourceSet, facts: Facts): HostPick[] {
  const isServer = ({ host }: HostPick): number =>
    Number(set.instances.some((instance) => instance.role === "server" && instance.host.id === host.id));
  const staying = new Map<HostPick, string>();
  for (const [name, spec] of ofKind(set.resources, "scheduler")) {
    const filters = filtersDigest(spec);
    const fit = set.picks
      .filter((pick) => {
        const record = facts.records.get(pick.host.id);
        if (pick.scheduler !== name || !pick.reserved || !record || isUnusable(set, pick, facts)) return false;
        // A host is judged again only by new filters: relabelling a rack must not evict what runs there.
        return pick.filters === filters || !failedFilter(spec, record);
      })
      .sort((a, b) => isServer(b) - isServer(a));
    const placed = fit.filter(({ host }) => spec.placement !== "same-rack" || host.rack === fit[0]?.host.rack);
    for (const pick of placed.slice(0, spec.count)) staying.set(pick, filters);
  }
  return set.picks.map((pick) => ({ ...pick, filters: staying.get(pick) ?? pick.filters, doomed: !staying.has(pick) }));
}

/** `set` has the new declaration, and all else from `previous`. */
export function judge(previous: ResourceSet, set: ResourceSet, facts: Facts): ResourceSet {
  const { seen } = facts;
  const stays = ({ id, phase, digest }: NicoObject, wanted: string | undefined): boolean => {
    if (phase === "removing" || digest !== wanted || isBroken(seen.get(id))) return false;
    // After a failure a create starts over with a new id, since NICo never takes that of a deleted VPC again.
    const isOnItsWay = phase === "planned" && !seen.has(id) && previous.state !== "failed";
    return isOnItsWay || !isGoing(seen.get(id));
  };
  const picks = judgePicks(set, facts);

  const networks = ofKind(set.resources, "network");
  const vpcs = set.vpcs.map((vpc) => {
    const spec = networks.get(vpc.resource);
    return { ...vpc, doomed: !stays(vpc, spec && vpcDigest(spec)) };
  });

  const partitions = set.partitions.map((partition) => {
    const vpc = kept(vpcs).find(({ resource }) => resource === partition.resource);
    return { ...partition, doomed: !stays(partition, vpc?.digest) };
  });

  const segmentSpecs = segmentsOf(set.resources);
  const segments = set.segments.map((segment) => {
    const spec = segmentSpecs.get(segmentRef(segment));
    const hasVpc = kept(vpcs).some(({ id }) => id === segment.vpcId);
    return { ...segment, doomed: !hasVpc || !stays(segment, spec && segmentDigest(spec)) };
  });

  const [workloads, earlier] = [ofKind(set.resources, "workload"), ofKind(previous.resources, "workload")];
  const instanceStays = (instance: Instance): boolean => {
    const spec = workloads.get(instance.resource);
    const server = set.instances.find(({ id }) => id === instance.serverId);
    return (
      spec !== undefined &&
      stays(instance, instanceDigest(set, instance.resource, spec)) &&
      workloadHosts({ picks }, spec).some(({ id }) => id === instance.host.id) &&
      kept(segments).some(({ id }) => id === instance.segmentId) &&
      (instance.role !== "worker" || (server !== undefined && instanceStays(server)))
    );
  };
  const instances = set.instances.map((instance) => {
    const { id, resource, version } = instance;
    const relabelled = digestOf(workloads.get(resource)?.labels) !== digestOf(earlier.get(resource)?.labels);
    const edited = version !== undefined && seen.get(id)?.version !== version;
    return { ...instance, doomed: !instanceStays(instance), outdated: instance.outdated || relabelled || edited };
  });
  return { ...set, picks, vpcs, segments, partitions, instances };
}

/** The instances whose hosts the judgement would wipe. One whose create is in doubt may be running. */
export function wipesOf(set: ResourceSet, { seen }: Pick<Facts, "seen">): Instance[] {
  return set.instances.filter(
    ({ id, doomed, phase, sentAt }) =>
      doomed && phase !== "removing" && (seen.has(id) ? !isGoing(seen.get(id)) : sentAt !== undefined),
  );
}
