// One pass over the site: NICo's database and its explorer's stored reports, never a BMC. The next pass is the retry,
// and goes on with a round that this one had no time to finish.

import pMap from "p-map";
import { MANAGED_TYPES } from "../../hardware/types.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { messageOf } from "../../platform/errors.ts";
import { type Component, listComponents } from "../components/components.ts";
import { storeStrangers } from "../drift/unexpected.ts";
import { LATCH_PARTITION, type Latch, rackLatches } from "../latches/latches.ts";
import { SENSOR_TYPES } from "../latches/leak-reports.ts";
import { listRacks, type Rack } from "../racks/racks.ts";
import { listRackDigests, type RackDigest, refreshRackDigest } from "../status/digest.ts";
import type { Report } from "./apply.ts";
import { type Pace, paced } from "./pace.ts";
import { type RackSnapshot, syncRack } from "./rack.ts";
import { endRound, getRound, newRound, type Round, storeRound } from "./round.ts";
import { type Failures, recordPass, type Source } from "./status.ts";
import { type Known, knownOf, rackOf, takeStock, takeStockOfStored } from "./strangers.ts";
import { Surveyor } from "./survey.ts";
import { addUnwatched, findUnwatched, storeUnwatched, withinRacks } from "./unwatched.ts";

/** Bounds memory, and the age of a report when it is stored. Each batch costs a few calls more. */
const RACKS_A_BATCH = 100;
const RACKS_AT_ONCE = { concurrency: 16 };
/** A changed tray's event enters and leaves the work index, so this is 720 units a second over all of its shards. */
const RACKS_WRITTEN_A_SECOND = 20;
/** Nothing is begun with less time left: enough for a call to NICo to time out, and to store the round. */
const MARGIN_MS = 30_000;
/** A pass this long stores its place after each batch, in case it is killed. A quiet site's never pays for that. */
const LONG_PASS_MS = 60_000;
/** Readings that only repeat the record are stored at most this often over the whole site, which caps their cost. */
export const ONE_REPEAT_EVERY_MS = 2_500;

export interface SyncOptions {
  /** How long the pass may still run. Without it there is no limit. */
  remainingMs?(): number;
  /** Gets each rack's components as they stand after its sync. Its failure counts as a rack that could not be stored. */
  afterRack?(rack: Rack, components: Component[]): Promise<void>;
}

export interface SyncSummary {
  components: number;
  changed: number;
  /** 0 if the pass finished no round, and so did not look. */
  unexpected: number;
  /** The sources that failed in this pass. Their records stay as they were. */
  stale: Source[];
  /** Present if the pass ran out of time. With 0, only the search for unexpected hardware is left. */
  racksLeft?: number;
}

/** One pass's share of one round. */
interface Pass extends Required<SyncOptions> {
  ports: SitePorts;
  startedAt: number;
  round: Round;
  isRoundStored: boolean;
  racks: Rack[];
  digests: Map<string, RackDigest>;
  latches: Map<string, Latch[]>;
  components: number;
  surveyor: Surveyor;
  known: Known;
  pace: Pace;
  /** The racks whose turn has come in this pass. */
  visited: Set<string>;
  changed: number;
  /** Why racks could not be stored. */
  unwritten: unknown[];
}

async function begin(ports: SitePorts, options: Required<SyncOptions>): Promise<Pass> {
  const { store, clock } = ports;
  const startedAt = clock.now();
  const [stored, racks, digests, latched] = await Promise.all([
    getRound(store),
    listRacks(store),
    listRackDigests(store),
    rackLatches.all(store, LATCH_PARTITION),
  ]);
  const names = new Set(racks.map(({ name }) => name));
  const round = stored ?? newRound(startedAt);
  const aliases = round.aliases.filter(([, name]) => names.has(name));
  return {
    ...options,
    ports,
    startedAt,
    round: { ...round, unwatched: withinRacks(round.unwatched, names) },
    isRoundStored: stored !== undefined,
    racks,
    digests: new Map(digests.map((digest) => [digest.rack, digest])),
    latches: new Map(latched.map(({ rack, latches }) => [rack, latches])),
    components: racks.flatMap(({ counts }) => Object.values(counts)).reduce((sum, count) => sum + count, 0),
    surveyor: new Surveyor(ports),
    known: knownOf(racks, aliases),
    pace: paced(clock, RACKS_WRITTEN_A_SECOND),
    visited: new Set(),
    changed: 0,
    unwritten: [],
  };
}

/** However little time a pass has, it takes one step, so that every round ends. */
const hasTime = ({ visited, remainingMs }: Pass, forMs = 0): boolean =>
  visited.size === 0 || remainingMs() > MARGIN_MS + forMs;

const racksLeft = ({ racks, round }: Pass): Rack[] => racks.filter(({ name }) => name > round.after);

function failuresOfPass({ surveyor, unwritten }: Pass): Failures {
  const unstored = unwritten.length > 0 ? MANAGED_TYPES : [];
  const failures: Failures = new Map(surveyor.failures);
  for (const type of unstored)
    if (!failures.has(type)) failures.set(type, { code: "sync_failed", message: messageOf(unwritten[0]) });
  return failures;
}

const failuresOfRound = (pass: Pass): Failures => new Map([...pass.round.failures, ...failuresOfPass(pass)]);

async function storePlace(pass: Pass): Promise<void> {
  const { ports, round, known } = pass;
  await storeRound(ports.store, { ...round, failures: [...failuresOfRound(pass)], aliases: [...known.aliases] });
  pass.isRoundStored = true;
}

async function readBatch(pass: Pass, racks: Rack[]): Promise<[RackSnapshot[], Map<string, Report>]> {
  const snapshot = async (rack: Rack): Promise<RackSnapshot> => ({
    rack,
    components: await listComponents(pass.ports.store, rack.name),
    latches: pass.latches.get(rack.name) ?? [],
    digest: pass.digests.get(rack.name),
  });
  const snapshots = await pMap(racks, snapshot, RACKS_AT_ONCE);
  const reports = await pass.surveyor.reportsOn(snapshots.flatMap(({ components }) => components));
  for (const { rack, components } of snapshots) takeStock(pass.known, rack.name, components, reports);
  for (const report of reports.values()) report.rack = rackOf(pass.known, report.record?.rackId);
  return [snapshots, reports];
}

/** Racks begin in order, and time does not come back, so those that are left out are the last. */
async function visit(pass: Pass, snapshot: RackSnapshot, reports: ReadonlyMap<string, Report>): Promise<void> {
  if (!hasTime(pass)) return;
  const { ports, round } = pass;
  const { rack } = snapshot;
  pass.visited.add(rack.name);
  round.after = rack.name;
  round.unwatched = addUnwatched(round.unwatched, findUnwatched(snapshot.components, reports));
  try {
    const { changed, components } = await pass.pace(
      () => syncRack(ports, snapshot, reports, pass.components * ONE_REPEAT_EVERY_MS),
      ({ wrote }) => wrote,
    );
    pass.changed += changed;
    await pass.afterRack(rack, components);
  } catch (error) {
    pass.unwritten.push(error);
  }
}

/** Returns whether the round has reached every rack, with time left to finish it. */
async function visitRacks(pass: Pass): Promise<boolean> {
  const { clock } = pass.ports;
  const left = racksLeft(pass);
  let longestRead = 0;
  for (let from = 0; from < left.length && hasTime(pass, longestRead); from += RACKS_A_BATCH) {
    const readAt = clock.now();
    const [snapshots, reports] = await readBatch(pass, left.slice(from, from + RACKS_A_BATCH));
    longestRead = Math.max(longestRead, clock.now() - readAt);
    await pMap(snapshots, (snapshot) => visit(pass, snapshot, reports), RACKS_AT_ONCE);
    if (clock.now() - pass.startedAt > LONG_PASS_MS) await storePlace(pass);
  }
  return pass.visited.size === left.length && hasTime(pass, longestRead);
}

/** What can be said only of the whole site. Returns how many pieces of hardware are unexpected. */
async function judgeSite({ ports, round, racks, digests, visited, known, surveyor }: Pass): Promise<number> {
  const { store } = ports;
  const failed = new Map([...round.failures, ...surveyor.failures]);
  const surveyed = SENSOR_TYPES.filter((type) => !failed.has(type));
  await storeUnwatched(store, round.unwatched, surveyed);

  // Read again and not carried over, since racks are imported and deleted between passes.
  const others = racks.filter(({ name }) => !visited.has(name));
  await pMap(others, async ({ name }) => takeStockOfStored(known, await listComponents(store, name)), RACKS_AT_ONCE);
  const strangers = await surveyor.strangers(known);
  await storeStrangers(store, strangers);

  const names = new Set(racks.map(({ name }) => name));
  const gone = [...digests.keys()].filter((rack) => !names.has(rack));
  await pMap(gone, (rack) => refreshRackDigest(ports, rack), { concurrency: 4 });
  return [...strangers.values()].flat().length;
}

async function advanceRound(pass: Pass): Promise<SyncSummary> {
  const { ports, startedAt, round, components } = pass;
  const isWhole = await visitRacks(pass);
  const unexpected = isWhole ? await judgeSite(pass) : 0;
  await pass.surveyor.checkBackends();

  if (!isWhole) await storePlace(pass);
  await recordPass(ports.store, startedAt, failuresOfRound(pass), isWhole ? round.startedAt : undefined);
  if (isWhole && pass.isRoundStored) await endRound(ports.store);
  if (pass.unwritten.length > 0) throw pass.unwritten[0];
  const summary = { components, changed: pass.changed, unexpected, stale: [...pass.surveyor.failures.keys()] };
  return isWhole ? summary : { ...summary, racksLeft: racksLeft(pass).length };
}

/**
 * Brings every component's record up to date, as far as its time allows, and writes only what changed. A source that
 * NICo fails for is marked stale and the others go on. It throws only when the table or `afterRack` fails, after doing
 * what it could.
 */
export async function syncInventory(
  ports: SitePorts,
  { remainingMs = () => Number.POSITIVE_INFINITY, afterRack = async () => {} }: SyncOptions = {},
): Promise<SyncSummary> {
  const pass = await begin(ports, { remainingMs, afterRack });
  const isResumed = pass.isRoundStored;
  const first = await advanceRound(pass);
  if (!isResumed || first.racksLeft !== undefined || remainingMs() < 2 * MARGIN_MS) return first;

  // The round's first racks were read a pass or more ago, and would go stale waiting for another.
  const second = await advanceRound(await begin(ports, { remainingMs, afterRack }));
  return {
    ...second,
    changed: first.changed + second.changed,
    unexpected: second.racksLeft === undefined ? second.unexpected : first.unexpected,
    stale: [...new Set([...first.stale, ...second.stale])],
  };
}
