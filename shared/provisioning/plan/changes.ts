// A preview: what differs from the last declaration, and what that will do.
import { digestOf } from "../../platform/canonical.ts";
import { type HostPick, type Instance, kept, type ResourceSet, segmentRef, workloadHosts } from "../set.ts";
import { type NetworkSpec, type ResourceSpec, secretKey, type WorkloadSpec } from "../spec.ts";
import type { Change, HostView } from "../views.ts";

export interface Plan {
  previous: ResourceSet;
  next: ResourceSet;
  /** The hosts that would be picked now. They are chosen again when they are reserved. */
  likely: HostPick[];
  wipes: Instance[];
}

const isMap = (value: unknown): value is object => typeof value === "object" && value !== null && !Array.isArray(value);

function differences(from: unknown, to: unknown, path: string[] = []): Change["differences"] {
  if (digestOf(from) === digestOf(to)) return [];
  if (!isMap(from) || !isMap(to)) return [{ field: path.join("."), from: from ?? null, to: to ?? null }];
  const [before, after] = [new Map(Object.entries(from)), new Map(Object.entries(to))];
  const keys = new Set([...before.keys(), ...after.keys()]);
  return [...keys].flatMap((key) => differences(before.get(key), after.get(key), [...path, key]));
}

const listing = (verb: string, names: string[]): string[] => (names.length > 0 ? [`${verb} ${names.join(", ")}`] : []);
const namesOf = (items: { host: HostView }[]): string[] => items.map(({ host }) => host.name);

function removals({ next, wipes }: Plan, resource: string): string[] {
  const going = <T extends { resource: string; doomed: boolean }>(items: T[]): T[] =>
    items.filter((item) => item.resource === resource && item.doomed);
  const picks = next.picks.filter(({ scheduler, doomed, reserved }) => scheduler === resource && doomed && reserved);
  return [
    ...listing("Wipes", namesOf(going(wipes))),
    ...listing("Clears away the instance on", namesOf(going(next.instances).filter((one) => !wipes.includes(one)))),
    ...going(next.partitions).map(({ id }) => `Deletes the NVLink partition ${id}`),
    ...going(next.segments).map(({ name, prefix }) => `Deletes the segment ${name} (${prefix})`),
    ...going(next.vpcs).map(({ id }) => `Deletes the VPC ${id}`),
    ...listing("Gives back", namesOf(picks)),
  ];
}

function networkAdditions({ next }: Plan, resource: string, { segments }: NetworkSpec): string[] {
  const existing = kept(next.segments).map(segmentRef);
  return [
    ...(kept(next.vpcs).some((vpc) => vpc.resource === resource) ? [] : ["Creates a VPC"]),
    ...Object.entries(segments)
      .filter(([name]) => !existing.includes(`${resource}/${name}`))
      .map(([name, { prefix }]) => `Creates the segment ${name} (${prefix})`),
  ];
}

function workloadAdditions({ previous, next, likely }: Plan, resource: string, spec: WorkloadSpec): string[] {
  const instances = kept(next.instances).filter((instance) => instance.resource === resource);
  const picks = [...next.picks, ...likely.map((pick) => ({ ...pick, reserved: true }))];
  const bare = workloadHosts({ picks }, spec).filter(({ id }) => !instances.some(({ host }) => host.id === id));
  const renewed = spec.secretEnv.filter((name) => {
    const [before, after] = [previous, next].map(({ variables }) => variables?.versions[secretKey(resource, name)]);
    return before !== undefined && before !== after;
  });
  return [
    ...listing("Takes a new value of", renewed),
    ...listing(
      "Installs",
      bare.map(({ name }) => name),
    ),
    ...listing("Updates, without a reinstall,", namesOf(instances.filter(({ outdated }) => outdated))),
  ];
}

function additions(plan: Plan, resource: string, spec: ResourceSpec): string[] {
  if (spec.type === "Network") return networkAdditions(plan, resource, spec);
  if (spec.type !== "Scheduler") return workloadAdditions(plan, resource, spec);
  return listing("Reserves", namesOf(plan.likely.filter(({ scheduler }) => scheduler === resource)));
}

const CREATION_ORDER = ["Scheduler", "Network", "Deployment", "Kubernetes"];

/** Deletions first, then the rest, each in the order that it is done. */
export function changesOf(plan: Plan): Change[] {
  const [before, after] = [plan.previous, plan.next].map(({ resources }) => new Map(Object.entries(resources)));
  const wipesIn = (resource: string): HostView[] =>
    plan.wipes.flatMap((instance) => (instance.resource === resource ? instance.host : []));
  const deletions = Object.entries(plan.next.leaving).map(([resource, type]): Change => {
    const effects = removals(plan, resource);
    return { resource, type, action: "delete", differences: [], effects, wipes: wipesIn(resource) };
  });
  const others = [...(after ?? [])].map(([resource, spec]): Change => {
    const earlier = before?.get(resource);
    const changed = earlier ? differences(earlier, spec) : [];
    const effects = [...removals(plan, resource), ...additions(plan, resource, spec)];
    const action = !earlier ? "create" : changed.length + effects.length > 0 ? "update" : "none";
    return { resource, type: spec.type, action, differences: changed, effects, wipes: wipesIn(resource) };
  });
  const inOrder = (a: Change, b: Change): number =>
    CREATION_ORDER.indexOf(a.type) - CREATION_ORDER.indexOf(b.type) || (a.resource < b.resource ? -1 : 1);
  return [...deletions.sort(inOrder).reverse(), ...others.sort(inOrder)];
}
