// One pass over the site: NICo's database and its explorer's stored reports, never a BMC. The next pass is the retry.

import pMap from "p-map";
import { followsSiteFirmware, type ManagedType, managedTypeSchema } from "../../hardware/types.ts";
import { ComponentError } from "../../managers/errors.ts";
import { present } from "../../managers/locator.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { IMPLEMENTATIONS } from "../../managers/table.ts";
import { NicoError } from "../../nico/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { isManaged, listComponents } from "../components/components.ts";
import { majority } from "../drift/find.ts";
import { type Stranger, storeStrangers } from "../drift/unexpected.ts";
import { driftSourceSchema } from "../drift/views.ts";
import { LATCH_PARTITION, rackLatches } from "../latches/latches.ts";
import { SENSOR_TYPES } from "../latches/leak-reports.ts";
import { listRacks, type Rack } from "../racks/racks.ts";
import { listRackDigests, refreshRackDigest } from "../status/digest.ts";
import type { Report } from "./apply.ts";
import { type RackSnapshot, syncRack } from "./rack.ts";
import { type Failures, recordPass, type Source } from "./status.ts";
import { findStrangeRecords, findUnknownBmcs, type Known, rackOf } from "./strangers.ts";
import { findUnwatched, storeUnwatched, type Unwatched } from "./unwatched.ts";

/** Bounds memory, and lets a pass that runs out of time keep what it has done. Each batch costs a few calls more. */
const RACKS_A_BATCH = 100;
const READS_AT_ONCE = 16;
const RACKS_WRITTEN_AT_ONCE = 4;
/** Readings that only repeat the record are stored at most this often over the whole site, which caps their cost. */
export const ONE_REPEAT_EVERY_MS = 2_500;

export interface SyncSummary {
  components: number;
  changed: number;
  unexpected: number;
  /** The sources that failed. Their records stay as they were. */
  stale: Source[];
}

interface Pass {
  ports: SitePorts;
  known: Known;
  failures: Failures;
  unwatched: Unwatched[];
  /** The types of which NICo could not say whether some are being updated. */
  blind: Set<ManagedType>;
  /** Why racks could not be stored. */
  unwritten: unknown[];
}

function fail({ ports, failures }: Pass, source: Source, error: unknown): void {
  if (failures.has(source)) return;
  const code = error instanceof NicoError || error instanceof ComponentError ? error.code : "sync_failed";
  failures.set(source, { code, message: messageOf(error) });
  ports.log.warn("A source of the sync failed", { source, code, error: messageOf(error) });
}

/** A source that has failed is not asked again in this pass, so that a dead link costs one deadline and not many. */
async function ask<T>(pass: Pass, source: Source, question: () => Promise<T>): Promise<T | undefined> {
  if (pass.failures.has(source)) return undefined;
  return question().catch((error) => void fail(pass, source, error));
}

async function survey(pass: Pass, snapshots: readonly RackSnapshot[]): Promise<Map<string, Report>> {
  const { clock, managers } = pass.ports;
  const managed = snapshots.flatMap(({ components }) => components.filter(isManaged));
  const reports = new Map<string, Report>();
  const surveyType = async (type: ManagedType): Promise<void> => {
    const targets = managed.filter((component) => component.type === type);
    if (targets.length === 0) return;
    const askedAt = clock.now();
    const firmware = followsSiteFirmware({ type }) ? { versions: {} } : undefined;
    const sightings = await ask(pass, type, () => managers.get(type).surveyRecords(targets, firmware));
    for (const sighting of sightings ?? []) reports.set(sighting.seen.id, { ...sighting, askedAt });
    if (sightings?.some(({ seen }) => seen.flashingUnknown)) pass.blind.add(type);
  };
  await Promise.all(managedTypeSchema.options.map(surveyType));
  return reports;
}

/** Last, so that an outage of the component manager raises the alarm but costs no rack its readings. */
async function checkBackends(pass: Pass): Promise<void> {
  for (const type of pass.blind) {
    const outage = await ask(pass, type, async () => IMPLEMENTATIONS[type].findOutage?.(pass.ports.nico));
    if (outage === undefined) continue;
    const message = `NICo's component manager does not answer, so updates cannot be seen: ${outage}`;
    fail(pass, type, new ComponentError("passing", "backend_unreachable", message));
  }
}

function takeStock(known: Known, { rack, components }: RackSnapshot, reports: ReadonlyMap<string, Report>): void {
  const own = present(components.map(({ id }) => reports.get(id)));
  // A site may name its racks differently in NICo. The id that most of a rack has there is then the rack's.
  const alias = majority(present(own.map(({ record }) => record?.rackId)));
  if (alias !== undefined && !known.racks.has(alias)) known.racks.set(alias, rack.name);
  for (const { id, dpus = [] } of components)
    for (const mac of [id, ...dpus.map((dpu) => dpu.mac)]) known.macs.add(mac);
  for (const { record } of own) if (record) known.nicoIds.add(record.id);
}

function rackNames(racks: readonly Rack[]): Known["racks"] {
  const byUuid = racks.flatMap(({ name, uuid }): [string, string][] => (uuid ? [[uuid, name]] : []));
  return new Map([...byUuid, ...racks.map(({ name }): [string, string] => [name, name])]);
}

async function syncBatch(pass: Pass, snapshots: RackSnapshot[], repeatAfter: number): Promise<number> {
  const reports = await survey(pass, snapshots);
  for (const snapshot of snapshots) takeStock(pass.known, snapshot, reports);
  for (const { components } of snapshots) pass.unwatched.push(...findUnwatched(components, reports));
  for (const report of reports.values()) report.rack = rackOf(pass.known, report.record?.rackId);

  let changed = 0;
  const write = async (snapshot: RackSnapshot): Promise<void> => {
    try {
      const count = await syncRack(pass.ports, snapshot, reports, repeatAfter);
      changed += count;
    } catch (error) {
      pass.unwritten.push(error);
    }
  };
  await pMap(snapshots, write, { concurrency: RACKS_WRITTEN_AT_ONCE });
  return changed;
}

async function syncStrangers(pass: Pass): Promise<number> {
  const { nico, store } = pass.ports;
  const found = new Map<Source, Stranger[]>();
  const search = async (source: Source): Promise<void> => {
    const strangers = await ask(pass, source, () =>
      source === "unknownBmcs" ? findUnknownBmcs(nico, pass.known) : findStrangeRecords(nico, source, pass.known),
    );
    if (strangers) found.set(source, strangers);
  };
  await Promise.all(driftSourceSchema.options.map(search));
  await storeStrangers(store, found);
  return [...found.values()].flat().length;
}

/**
 * Brings every component's record up to date, and writes only what changed. A source that NICo fails for is marked
 * stale and the others go on. It throws only when the table fails, after doing what it could.
 */
export async function syncInventory(ports: SitePorts): Promise<SyncSummary> {
  const { store, clock } = ports;
  const startedAt = clock.now();
  const [racks, digests, latched] = await Promise.all([
    listRacks(store),
    listRackDigests(store),
    rackLatches.all(store, LATCH_PARTITION),
  ]);
  const known: Known = { macs: new Set(), nicoIds: new Set(), racks: rackNames(racks) };
  const pass: Pass = { ports, known, failures: new Map(), unwatched: [], blind: new Set(), unwritten: [] };
  const components = racks.flatMap(({ counts }) => Object.values(counts)).reduce((sum, count) => sum + count, 0);

  const snapshot = async (rack: Rack): Promise<RackSnapshot> => ({
    rack,
    components: await listComponents(store, rack.name),
    latches: latched.find((each) => each.rack === rack.name)?.latches ?? [],
    digest: digests.find((each) => each.rack === rack.name),
  });
  let changed = 0;
  for (let from = 0; from < racks.length; from += RACKS_A_BATCH) {
    const snapshots = await pMap(racks.slice(from, from + RACKS_A_BATCH), snapshot, { concurrency: READS_AT_ONCE });
    changed += await syncBatch(pass, snapshots, components * ONE_REPEAT_EVERY_MS);
  }
  const surveyed = SENSOR_TYPES.filter((type) => !pass.failures.has(type));
  await storeUnwatched(store, pass.unwatched, surveyed);
  const unexpected = await syncStrangers(pass);
  await checkBackends(pass);
  const names = new Set(racks.map(({ name }) => name));
  for (const { rack } of digests) if (!names.has(rack)) await refreshRackDigest(ports, rack);

  const [tableError] = pass.unwritten;
  if (tableError) for (const type of managedTypeSchema.options) fail(pass, type, tableError);
  await recordPass(store, startedAt, pass.failures);
  if (tableError) throw tableError;
  return { components, changed, unexpected, stale: [...pass.failures.keys()] };
}
