import { normaliseMac } from "../../inventory/names.ts";
import type { NodeRecord } from "../../inventory/shapes/node-record.ts";
import type { RackSpec } from "../../inventory/shapes/rack-spec.ts";
import { digestOf } from "../../platform/canonical.ts";
import type { SchedulerSpec } from "../spec.ts";

/** Its name, and what passes it. */
export type Filter<T> = [name: string, passes: (item: T) => boolean];

type RackFacts = Pick<RackSpec, "name" | "labels"> & { location: Record<string, string | undefined> };

const same = (one: string | undefined, other: string | undefined): boolean =>
  one?.toLowerCase() === other?.toLowerCase();
const has = (whole: string, part = ""): boolean => whole.toLowerCase().includes(part.toLowerCase());

function given<T>(filters: [setting: unknown, ...Filter<T>][]): Filter<T>[] {
  return filters.flatMap(([setting, name, passes]) => (setting === undefined ? [] : [[name, passes]]));
}

export const isNamed = (host: { id: string; name: string }, ref: string): boolean =>
  same(host.name, ref) || normaliseMac(ref) === host.id;

/** These are judged before a rack's hosts are read. */
export function rackFilters({ racks, labels, location }: SchedulerSpec): Filter<RackFacts>[] {
  return given<RackFacts>([
    [racks, "racks", (rack) => racks?.includes(rack.name) ?? true],
    [labels, "labels", (rack) => Object.entries(labels ?? {}).every(([key, value]) => rack.labels[key] === value)],
    [location, "location", (rack) => Object.entries(location ?? {}).every(([key, at]) => same(rack.location[key], at))],
  ]);
}

export function hostFilters({ exclude, minCpu, minMemoryGiB, gpu }: SchedulerSpec): Filter<NodeRecord>[] {
  const { vendor, model, min = 0, max = Number.POSITIVE_INFINITY } = gpu ?? {};
  const count = ({ status }: NodeRecord, modelPart?: string): number =>
    status.gpus
      .filter((group) => has(group.vendor, vendor) && has(group.model, modelPart))
      .reduce((sum, group) => sum + group.count, 0);
  return given<NodeRecord>([
    [exclude, "exclude", (host) => !exclude?.some((ref) => isNamed(host, ref))],
    // Without this, a host that has told nothing would pass as one that has no GPU.
    [true, "hardware not yet known", ({ status }) => status.capacity.cpu > 0],
    [minCpu, "minCpu", ({ status }) => status.capacity.cpu >= (minCpu ?? 0)],
    [minMemoryGiB, "minMemoryGiB", ({ status }) => status.capacity.memoryMiB >= (minMemoryGiB ?? 0) * 1024],
    [vendor, "gpu.vendor", (host) => max === 0 || count(host) > 0],
    [model, "gpu.model", (host) => max === 0 || count(host, model) > 0],
    [gpu?.min, "gpu.min", (host) => count(host, model) >= min],
    [gpu?.max, "gpu.max", (host) => count(host, model) <= max],
  ]);
}

/** The first filter that a host does not pass. */
export function failedFilter(spec: SchedulerSpec, host: NodeRecord): string | undefined {
  const rack = { name: host.rack, labels: host.spec.labels, location: host.spec.properties };
  const fails = <T>(filters: Filter<T>[], item: T): string | undefined =>
    filters.find(([, passes]) => !passes(item))?.[0];
  return fails(rackFilters(spec), rack) ?? fails(hostFilters(spec), host);
}

export const filtersDigest = ({ count: _count, ...filters }: SchedulerSpec): string => digestOf(filters);
