import pMap from "p-map";
import { listNodeRecords } from "../../inventory/components/refresh-node-records.ts";
import { listRacks, type Rack } from "../../inventory/racks/racks.ts";
import type { NodeRecord } from "../../inventory/shapes/node-record.ts";
import { RequestError } from "../../platform/errors.ts";
import type { ProvisioningPorts } from "../ports.ts";
import { type HostPick, hostsOf, type ResourceSet } from "../set.ts";
import { ofKind, type SchedulerSpec } from "../spec.ts";
import type { HostView } from "../views.ts";
import { objectionInNico, objectionOnRecord, READS_AT_ONCE, readMachines } from "./availability.ts";
import { type Filter, filtersDigest, hostFilters, rackFilters } from "./filters.ts";
import { reservedByOthers } from "./reservations.ts";

/** What one call to NICo takes. Asking after spares too saves a round for each host that it turns down. */
const ASKED_AT_ONCE = 100;

/** How many hosts each filter removed, in the order that they were applied. */
class Tally {
  private readonly removed = new Map<string, number>();

  add(filter: string, hosts: number): void {
    this.removed.set(filter, (this.removed.get(filter) ?? 0) + hosts);
  }

  sift<T>(items: T[], filters: Filter<T>[], hostsIn: (item: T) => number = () => 1): T[] {
    return filters.reduce((left, [name, passes]) => {
      this.add(name, 0);
      return left.filter((item) => passes(item) || this.add(name, hostsIn(item)));
    }, items);
  }

  withoutObjection<T>(items: T[], objectionTo: (item: T) => string | undefined): T[] {
    return items.filter((item) => {
      const objection = objectionTo(item);
      return objection === undefined || this.add(objection, 1);
    });
  }

  toString(): string {
    return [...this.removed].map(([filter, hosts]) => `${filter}: ${hosts}`).join(", ");
  }
}

/** Up to `count` more hosts, in the order that the placement prefers. */
export function place<Host extends { rack: string }>(
  placement: SchedulerSpec["placement"],
  held: readonly { rack: string }[],
  candidates: readonly Host[],
  count: number,
): Host[] {
  if (placement === "any") return candidates.slice(0, count);
  const byRack = new Map<string, Host[]>();
  for (const host of candidates) byRack.set(host.rack, [...(byRack.get(host.rack) ?? []), host]);
  if (placement === "spread") {
    const ranked = [...byRack].flatMap(([rack, hosts]) => {
      const already = held.filter((host) => host.rack === rack).length;
      return hosts.map((host, index) => ({ host, depth: already + index }));
    });
    return ranked
      .sort((a, b) => a.depth - b.depth)
      .slice(0, count)
      .map(({ host }) => host);
  }
  // The tightest fit leaves whole racks for those who need one.
  const racks = [...byRack.values()].sort((a, b) => a.length - b.length);
  const rack = held[0] ? byRack.get(held[0].rack) : (racks.find((hosts) => hosts.length >= count) ?? racks.at(-1));
  return rack?.slice(0, count) ?? [];
}

async function choose(
  { store, nico }: ProvisioningPorts,
  [name, spec]: [string, SchedulerSpec],
  held: HostView[],
  site: { racks: Rack[]; reserved: Set<string> },
): Promise<NodeRecord[]> {
  const tally = new Tally();
  const hostsIn = (rack: Rack): number => rack.counts.compute ?? 0;
  const racks = tally.sift<Rack>(site.racks, rackFilters(spec), hostsIn);
  const records = await pMap(racks, (rack) => listNodeRecords(store, rack.name), { concurrency: READS_AT_ONCE });
  const matching = tally.sift(records.flat(), [...hostFilters(spec), ["reserved", ({ id }) => !site.reserved.has(id)]]);
  const isNominated = ({ status }: NodeRecord): number => Number(status.allocatable.cpu > 0);
  let candidates = tally.withoutObjection(matching, objectionOnRecord).sort((a, b) => isNominated(b) - isNominated(a));

  const needed = spec.count - held.length;
  const objections = new Map<string, string | undefined>();
  const isUnasked = ({ id }: NodeRecord): boolean => !objections.has(id);
  for (;;) {
    const chosen = place(spec.placement, held, candidates, needed);
    const unasked = chosen.filter(isUnasked);
    if (unasked.length === 0 && chosen.length === needed) return chosen;
    if (unasked.length === 0) {
      if (candidates.length > chosen.length) tally.add(spec.placement, candidates.length - chosen.length);
      const total = site.racks.reduce((sum, rack) => sum + hostsIn(rack), 0);
      const wanted = `${name} needs ${needed}${held.length > 0 ? " more" : ""} of the site's ${total} hosts`;
      throw new RequestError(409, "no_match", `${wanted}, and ${chosen.length} can be had. Removed by ${tally}`);
    }
    const asked = [...new Set([...unasked, ...candidates.filter(isUnasked)])].slice(0, ASKED_AT_ONCE);
    const machines = await readMachines(nico, asked);
    for (const { id } of asked) objections.set(id, objectionInNico(machines.get(id)));
    candidates = tally.withoutObjection(candidates, ({ id }) => objections.get(id));
  }
}

/** The hosts that would fill every scheduler of a set. Nothing is reserved. Too few is a `no_match` error. */
export async function chooseHosts(ports: ProvisioningPorts, set: ResourceSet): Promise<HostPick[]> {
  const short = [...ofKind(set.resources, "scheduler")].filter(
    ([name, { count }]) => hostsOf(set, name).length < count,
  );
  if (short.length === 0) return [];
  const [racks, others] = await Promise.all([listRacks(ports.store), reservedByOthers(ports.store, set.id)]);
  const reserved = new Set([...others, ...set.picks.flatMap((pick) => (pick.reserved ? pick.host.id : []))]);
  const picks: HostPick[] = [];
  for (const [scheduler, spec] of short) {
    const filters = filtersDigest(spec);
    for (const { id, name, rack } of await choose(ports, [scheduler, spec], hostsOf(set, scheduler), {
      racks,
      reserved,
    })) {
      reserved.add(id);
      picks.push({ scheduler, host: { id, name, rack }, filters, reserved: false, doomed: false });
    }
  }
  return picks;
}
