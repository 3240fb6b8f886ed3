// Judges racks, and stores what has changed. Reads do so as well as the pass, so that nobody waits a minute for news.

import pMap from "p-map";
import { rackSecretName, storedAlike } from "../../inventory/keys.ts";
import type { Latch } from "../../inventory/latches/latches.ts";
import { getRack, type Rack } from "../../inventory/racks/racks.ts";
import { conditionOf, mergeConditions, type RelatedObject } from "../../inventory/shapes/condition.ts";
import { type RackDigest, refreshRackDigest } from "../../inventory/status/digest.ts";
import { digestIdOf, hardwareOf, type RackHardware, readInService } from "../../inventory/status/rack-hardware.ts";
import { type RackStatus, rackStatuses, rackStatusKey } from "../../inventory/status/rack-status.ts";
import { paced } from "../../inventory/sync/pace.ts";
import { lastTaskOf } from "../../operations/rack-activity.ts";
import { getTask } from "../../operations/tasks/store.ts";
import { messageOf } from "../../platform/errors.ts";
import { flushOutbox } from "../../platform/outbox.ts";
import type { Ports } from "../../platform/ports.ts";
import { announce } from "./events.ts";
import { watchTask } from "./hung.ts";
import { linkProblem } from "./link.ts";
import { dropMendedUpdates, hasFailedUpdate } from "./mended.ts";
import { byLevel, type Problem } from "./problem.ts";
import { rackVerdicts } from "./rack-conditions.ts";
import { rackProblems } from "./rack-problems.ts";
import { type RackReading, readFleet, readRack } from "./read-facts.ts";

const CONCURRENCY = { concurrency: 16 };
const PASS_CONCURRENCY = { concurrency: 32 };
/** The statuses share a partition, and one with news takes about six write units. */
const RACKS_STORED_A_SECOND = 70;
const MOST_ROUNDS = 3;
/** Up to here, single reads cost less than the fleet's partitions. */
const FEW_RACKS = 16;
/** Keeps a read quick when the whole fleet has news. The rest are judged all the same, and stored by the pass. */
const MOST_STORED_BY_A_READ = 25;

export interface Assessment {
  rack: Rack;
  status: RackStatus;
  latches: Latch[];
  digest: RackDigest | undefined;
  /** Without what is held. */
  hardware: RackHardware | undefined;
  /** The rack's own, without those that it shares with the site. */
  problems: Problem[];
  /** `status` differs from what is stored. */
  isUnsaved: boolean;
  /** Why it could not be looked at more closely, or stored. */
  error?: unknown;
}

const relatedObjectsOf = (rack: string): RelatedObject[] => [
  ...["Rack", "Components", "Activity", "Digest"].map((kind) => ({ kind, name: rack })),
  { kind: "Secret", name: rackSecretName(rack) },
];

function judge(reading: RackReading, now: number): Assessment {
  const { rack, stored, latches, activity, link, digest } = reading;
  const inService = digestIdOf(digest) === undefined ? undefined : reading.inService;
  const facts = { ...reading, hardware: inService?.hardware ?? (digest && hardwareOf(digest)) };
  const before = stored?.value;
  const problems = rackProblems(facts);
  const shared = linkProblem(link);
  const previous = before?.conditions ?? [];
  const verdicts = rackVerdicts(facts, shared ? byLevel([shared, ...problems]) : problems, previous);
  const { conditions, changes } = mergeConditions(previous, verdicts, now);
  const status: RackStatus = {
    rack: rack.name,
    conditions,
    relatedObjects: relatedObjectsOf(rack.name),
    clocks: reading.clocks.filter(({ taskId }) => activity?.open.some((open) => open.taskId === taskId)),
    inService,
    assessedAt: before?.assessedAt,
    importedAt: rack.updatedAt,
    lastTask: lastTaskOf(activity),
    ...announce(before, rack.name, changes, now),
  };
  const isUnsaved = changes.length > 0 || !storedAlike(status, before);
  return {
    rack,
    latches,
    digest,
    hardware: facts.hardware,
    problems,
    isUnsaved,
    status: isUnsaved ? { ...status, assessedAt: now } : status,
  };
}

/** The sync renews digests only every five minutes. An import, a task or a leak changes components sooner. */
function digestIsBehind({ rack, stored, activity, digest }: RackReading): boolean {
  const status = stored?.value;
  if (!digest || !status) return true;
  const hadLeak = conditionOf(status.conditions, "Degraded")?.reason === "LeakLatched";
  return hadLeak || status.importedAt !== rack.updatedAt || status.lastTask !== lastTaskOf(activity);
}

const holdsAreBehind = ({ digest, inService }: RackReading): boolean => digestIdOf(digest) !== inService?.digestId;

async function withClocks({ store, clock, settings }: Ports, reading: RackReading): Promise<RackReading> {
  const tasks = await pMap(reading.activity?.open ?? [], ({ taskId }) => getTask(store, taskId), { concurrency: 4 });
  const clocks = tasks.flatMap((task) => {
    const before = reading.clocks.find(({ taskId }) => taskId === task?.id);
    return task && task.phase !== "closed" ? [watchTask(task, before, settings.timeouts, clock.now())] : [];
  });
  return { ...reading, clocks };
}

/** `tasks` reads the open tasks, to move their hung clocks. `components` reads those too, whatever the digest's age. */
type Depth = "records" | "tasks" | "components";

async function assessAndStore(ports: Ports, first: RackReading, depth: Depth): Promise<Assessment> {
  const { store, clock } = ports;
  const { name } = first.rack;
  for (let round = 1, reading = first; ; round++) {
    if (depth === "components" || digestIsBehind(reading))
      reading = { ...reading, digest: await refreshRackDigest(ports, name) };
    if (depth === "components" || holdsAreBehind(reading))
      reading = { ...reading, inService: await readInService(store, reading.digest) };
    if (hasFailedUpdate(reading.activity)) reading = { ...reading, activity: await dropMendedUpdates(store, name) };
    if (depth !== "records") reading = await withClocks(ports, reading);
    const assessment = judge(reading, clock.now());
    // A rack with no digest even now has been deleted.
    if (!assessment.isUnsaved || !reading.digest) return assessment;
    if (await rackStatuses.write(store, assessment.status, reading.stored)) {
      await flushOutbox(ports, rackStatuses, rackStatusKey(name), assessment.status);
      return { ...assessment, isUnsaved: false };
    }
    const rack = round < MOST_ROUNDS && (await getRack(store, name));
    if (!rack) return assessment;
    reading = await readRack(ports, rack);
  }
}

/** One rack's trouble neither fails a read nor stops the pass: it is judged from the records in hand. */
async function assessOrJudge(ports: Ports, reading: RackReading, depth: Depth): Promise<Assessment> {
  try {
    return await assessAndStore(ports, reading, depth);
  } catch (error) {
    ports.log.warn("A rack's conditions could not be renewed", { rack: reading.rack.name, error: messageOf(error) });
    return { ...judge(reading, ports.clock.now()), error };
  }
}

/** Racks whose turn comes after `until` are judged from the records in hand, and stored by the next pass. */
export function assessForPass(
  ports: Ports,
  readings: readonly RackReading[],
  until = Number.POSITIVE_INFINITY,
): Promise<Assessment[]> {
  const { clock } = ports;
  const pace = paced(clock, RACKS_STORED_A_SECOND);
  const assess = (reading: RackReading): Assessment | Promise<Assessment> =>
    clock.now() > until
      ? judge(reading, clock.now())
      : pace(
          () => assessOrJudge(ports, reading, "tasks"),
          ({ status }) => status.assessedAt !== reading.stored?.value.assessedAt,
        );
  return pMap(readings, assess, PASS_CONCURRENCY);
}

/** Reads no task, and no component of a rack that has no news. */
export function assessForRead(ports: Ports, readings: readonly RackReading[]): Promise<Assessment[]> {
  let allowance = MOST_STORED_BY_A_READ;
  const assess = (reading: RackReading): Assessment | Promise<Assessment> => {
    const assessment = judge(reading, ports.clock.now());
    const hasNews = assessment.isUnsaved || holdsAreBehind(reading) || hasFailedUpdate(reading.activity);
    return hasNews && allowance-- > 0 ? assessOrJudge(ports, reading, "records") : assessment;
  };
  return pMap(readings, assess, CONCURRENCY);
}

/** The conditions of a list of racks, as they are now. */
export async function assessRacks(ports: Ports, racks: readonly Rack[]): Promise<Assessment[]> {
  const readings =
    racks.length <= FEW_RACKS
      ? await Promise.all(racks.map((rack) => readRack(ports, rack)))
      : (await readFleet(ports, racks)).readings;
  return assessForRead(ports, readings);
}

/** One rack, looked at as closely as the table allows. */
export async function assessRack(ports: Ports, rack: Rack): Promise<Assessment> {
  return assessOrJudge(ports, await readRack(ports, rack), "components");
}
