import type { NicoClient } from "../nico/client.ts";
import { unlessNotFound } from "../nico/errors.ts";
import type { Endpoint, Linked, NetworkInterface, NicoRecord } from "../nico/records.ts";
import type { AddressGuess } from "./address-book.ts";
import type { ComponentTarget } from "./component.ts";

/** What NICo lists of one type of component. */
export interface Lists<Found extends NicoRecord = NicoRecord> {
  /** Only a type that can leak is asked for `onlyWithHealthAlert`. */
  ids(filter?: { rackId?: { id: string }; onlyWithHealthAlert?: string }): Promise<string[]>;
  byIds(ids: readonly string[]): Promise<Found[]>;
  /** Those that it expects. */
  linked(): Promise<Linked[]>;
}

/** The ways in which NICo can be asked where one is. */
export interface Directory<Found extends NicoRecord> extends Lists<Found> {
  /** The narrow question. `ids` is absent when a record exists and NICo does not say which. */
  byMac(mac: string): Promise<{ ids?: string[]; explored?: boolean; inconclusive?: boolean }>;
  /** Whether `linked` joins on the MAC, so that its word on a MAC is final. */
  linksByMac: boolean;
  /** It is commanded only by its id, so an address alone can mislead no command. */
  needsRecord?: true;
  ownerOf(port: NetworkInterface): string | undefined;
}

/** What NICo holds under one MAC. With no `record`, it has confirmed that there is none. */
export interface Location<Found extends NicoRecord> {
  mac: string;
  record?: Found;
  bmcIp?: string;
  /** Loaded only when the record did not give the address. */
  endpoint?: Endpoint;
  /** NICo contradicts itself, or has the MAC as another type of component. Nothing may be sent to it. */
  doubt?: string;
}

/** Up to this many are asked about one by one. For more, a site-wide list is the fewer calls. */
const NARROW_LIMIT = 3;
const NARROW_BATCH_LIMIT = 100;
const OTHER_TYPE = "NICo has this MAC as another type of component";

interface Search<Found> {
  target: ComponentTarget;
  record?: Found;
  /** Addresses that NICo ties to this MAC. */
  addresses: string[];
  doubt?: string;
  recordExists?: boolean;
  /** NICo is known to expect it as this type. */
  isExpected?: boolean;
}

/**
 * Finds components by MAC, from the cheapest question to the dearest. A hint only says where to look first: an id or an
 * address is used once NICo has tied it to the MAC. `guessAddress` gives one more hint, for a BMC never read.
 */
export async function findLocations<Found extends NicoRecord>(
  nico: NicoClient,
  directory: Directory<Found>,
  targets: readonly ComponentTarget[],
  guessAddress?: AddressGuess,
): Promise<Location<Found>[]> {
  const searches = targets.map((target): Search<Found> => ({ target, addresses: [] }));
  const macOf = (search: Search<Found>): string => search.target.id.toLowerCase();
  const unfinished = (search: Search<Found>): boolean => !search.record?.bmcIp;

  /** `vouched` says that NICo itself gave the ids for the MAC, which is all there is to go by if a record lacks its BMC. */
  async function load(among: Search<Found>[], idsOf: (search: Search<Found>) => Ids, vouched: boolean): Promise<void> {
    const asked = among.filter((search) => !search.record).map((search) => ({ search, ids: present(idsOf(search)) }));
    const records = await directory.byIds(asked.flatMap(({ ids }) => ids));
    const byMac = groupBy(records, (record) => record.bmcMac);
    for (const { search, ids } of asked) {
      const unnamed = vouched && ids.length === 1 ? byMac.get(undefined)?.find(({ id }) => id === ids[0]) : undefined;
      search.record = preferReal(byMac.get(macOf(search))) ?? unnamed;
    }
  }

  async function usePorts(among: Search<Found>[], ports: Map<string, NetworkInterface[]>): Promise<void> {
    const portsOf = (search: Search<Found>): NetworkInterface[] => ports.get(macOf(search)) ?? [];
    await load(among, (search) => portsOf(search).map(directory.ownerOf), false);
    for (const search of among) {
      search.addresses.push(...portsOf(search).flatMap((port) => port.addresses));
      const owner = portsOf(search).find((port) => port.machineId ?? port.switchId ?? port.shelfId);
      if (!owner || search.record) continue;
      if (directory.ownerOf(owner)) search.recordExists = true;
      else search.doubt = OTHER_TYPE;
    }
  }

  async function tryAddress(search: Search<Found>, address: string | undefined): Promise<void> {
    const port = address ? await nico.interfaceAt(address) : undefined;
    if (port) await usePorts([search], new Map([[port.mac, [port]]]));
  }

  /** Returns whether the narrow questions were enough. */
  async function askNarrowly(search: Search<Found>): Promise<boolean> {
    const { nicoId, bmcIp } = search.target;
    await tryAddress(search, bmcIp);
    if (search.doubt || !unfinished(search)) return true;
    if (!search.record) {
      const { ids, explored, inconclusive } = await directory.byMac(macOf(search));
      if (!ids) search.recordExists = true;
      await load([search], () => ids ?? [], true);
      if (!search.record) {
        // A record that we once knew may have outlived its report, so its absence is checked again.
        if (inconclusive || search.recordExists || ids?.length || (nicoId && explored === false)) return false;
        if (search.addresses.length > 0) return true;
        if (explored) return false;
        await tryAddress(search, await guessAddress?.(macOf(search)));
        return !search.recordExists;
      }
    }
    return !unfinished(search) || search.addresses.length > 0;
  }

  async function askSiteWide(open: Search<Found>[]): Promise<void> {
    const linked = await directory.linked();
    const rows = groupBy(linked, (row) => row.bmcMac);
    const linkedIds = (search: Search<Found>): string[] => present(rows.get(macOf(search))?.map((row) => row.nicoId));
    await load(open, linkedIds, directory.linksByMac);
    for (const search of open) {
      search.addresses.push(...present(rows.get(macOf(search))?.map((row) => row.bmcIp)));
      search.isExpected = rows.has(macOf(search));
    }

    const provenAbsent = (search: Search<Found>): boolean =>
      directory.linksByMac && rows.has(macOf(search)) && linkedIds(search).length === 0 && !search.recordExists;
    const rest = open.filter((search) =>
      search.record ? unfinished(search) && search.addresses.length === 0 : !provenAbsent(search),
    );
    if (rest.length === 0) return;
    const ports = await nico.interfaces();
    await usePorts(
      rest,
      groupBy(ports, (port) => port.mac),
    );

    const missing = rest.filter((search) => !search.record && !search.doubt);
    if (missing.length === 0) return;
    // Last, read every record that NICo has not already tied to some other MAC.
    const wanted = new Set(missing.map(macOf));
    const taken = new Set([
      ...linked.filter((row) => directory.linksByMac && !wanted.has(row.bmcMac)).map((row) => row.nicoId),
      ...ports.filter((port) => port.isBmc && !wanted.has(port.mac)).map(directory.ownerOf),
    ]);
    const records = await directory.byIds((await directory.ids()).filter((id) => !taken.has(id)));
    const byMac = groupBy(records, (record) => record.bmcMac);
    for (const search of missing) {
      search.record = preferReal(byMac.get(macOf(search)));
      // A record that lacks its BMC could be this one.
      if (!search.record && byMac.has(undefined)) {
        const { ids, inconclusive } = await directory.byMac(macOf(search));
        await load([search], () => ids ?? [], true);
        search.recordExists ||= !ids || inconclusive;
      }
      if (!search.record && search.recordExists) search.doubt = "NICo has a record with this MAC, but not as its BMC";
    }
  }

  await load(searches, (search) => [search.target.nicoId], false);
  const open = searches.filter(unfinished);
  if (open.length <= NARROW_LIMIT && searches.length <= NARROW_BATCH_LIMIT) {
    while (open[0] && (await askNarrowly(open[0]))) open.shift();
  }
  if (open.length > 0) await askSiteWide(open);

  // On the Core of May 2026 a switch's BMC interface has no owner, just like that of a tray at the gate.
  for (const search of directory.needsRecord ? [] : searches) {
    if (search.record || search.doubt || search.isExpected || search.addresses.length === 0) continue;
    const asSwitch = await unlessNotFound(nico.call("getExpectedSwitch", { bmcMacAddress: macOf(search) }));
    if (asSwitch) search.doubt = OTHER_TYPE;
  }

  const candidates = searches.filter((search) => unfinished(search) && !search.doubt);
  const endpoints = await endpointsByAddress(
    nico,
    candidates.flatMap((search) => search.addresses),
  );
  return searches.map((search) => {
    const { record, doubt, addresses } = search;
    if (doubt) return { mac: search.target.id, doubt };
    if (record?.bmcIp) return { mac: search.target.id, record, bmcIp: record.bmcIp };
    const known = present(addresses.map((address) => endpoints.get(address)));
    const endpoint = known.find(({ error }) => !error) ?? known[0];
    return { mac: search.target.id, record, bmcIp: endpoint?.address, endpoint };
  });
}

export async function endpointsByAddress(nico: NicoClient, addresses: Ids): Promise<Map<string | undefined, Endpoint>> {
  return new Map((await nico.endpoints(present(addresses))).map((endpoint) => [endpoint.address, endpoint]));
}

type Ids = readonly (string | undefined)[];

export function present<T>(values: readonly (T | undefined)[] = []): T[] {
  return values.filter((value) => value !== undefined);
}

/** The one answer to a question about one component. */
export function only<T>([answer]: readonly T[]): T {
  if (answer === undefined) throw new Error("Expected one answer for one component");
  return answer;
}

/** A predicted host may linger beside the host that replaced it, and only the real one can have a tenant. */
function preferReal<Found extends NicoRecord>(records: Found[] = []): Found | undefined {
  return records.find((record) => !("kind" in record) || record.kind !== "predicted") ?? records[0];
}

export function groupBy<T, Key>(items: readonly T[], keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
