// The leak watch. It asks NICo's database and never a BMC; whatever takes time is left to the emergency worker.

import pMap from "p-map";
import type { ManagedType } from "../hardware/types.ts";
import { findWet, SENSOR_TYPES } from "../inventory/latches/leak-reports.ts";
import { groupBy } from "../managers/locator.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import type { Rack } from "../nico/records.ts";
import { messageOf } from "../platform/errors.ts";
import { newId } from "../platform/ids.ts";
import { type Finding, isSameAlert, listLeakAlerts, raiseAlerts } from "./alerts.ts";
import { LEAK_METRICS, STANDBY_TIMEOUT_MS, WATCH_MARGIN_MS } from "./constants.ts";
import { announceLatches, type Evidence, latchLeaks, unannounced } from "./latch.ts";
import { isRemoved, standingAlerts } from "./removed.ts";
import { identify, ourRacks, sensedIn, sensorFault } from "./sensors.ts";
import { allSettledOrThrow } from "./settle.ts";
import { callWorker, checkRack, listOpenRacks } from "./shutdown/nominate.ts";
import { LEASE_KEY, leases, withPass } from "./watch-lease.ts";

/** Whoever stored a latch has announced it by then, unless it gave way. */
const ANNOUNCE_AFTER_MS = 2000;
const ANNOUNCED_AT_ONCE = 8;

async function watchComponents(ports: SitePorts, type: ManagedType): Promise<void> {
  const at = ports.clock.now();
  const sources = await findWet(ports.nico, type);
  const reported = await identify(ports, type, [...sources.keys()]);
  // One that cannot be judged waits for the next pass, and holds up no other.
  const checks = reported.map(async ({ mac }) => mac !== undefined && isRemoved(ports, mac));
  const removed = await Promise.allSettled(checks);
  const wet = reported.filter((_, index) => removed[index]?.status === "fulfilled" && !removed[index].value);
  const evidence = wet.flatMap(({ component: origin, nicoId, record }) => {
    if (!origin) return [];
    const message = `NICo reports a leak in ${origin.name}`;
    return { at, origin, message, reportedBy: "nico", sensed: sensedIn(record, sources.get(nicoId)) };
  });
  const unknown = wet
    .filter(({ component }) => !component)
    .map(({ nicoId, mac = "unknown" }): Finding => {
      const message = `NICo reports a leak in a ${type} (BMC MAC ${mac}) that is in no imported rack. Nothing was shut down.`;
      return { kind: "unknown_hardware", subject: nicoId, racks: [], message };
    });
  await allSettledOrThrow<unknown>([
    ...[...groupBy(evidence, ({ origin }) => origin.rack)].map(([rack, found]) => latchLeaks(ports, rack, found)),
    raiseAlerts(ports, type, at, unknown),
    ...checks,
  ]);
}

async function latchRack(ports: SitePorts, rack: Rack, at: number): Promise<Finding[]> {
  const alerts = await standingAlerts(ports, rack);
  if (alerts.length === 0) return [];
  const message = `NICo reports a leak in its rack ${rack.id}: ${alerts.map((a) => a.message || a.id).join("; ")}`;
  const sensed = { alerts: alerts.map(({ id }) => id), nicoRack: rack.id };
  const evidence: Evidence = { at, reportedBy: "nico", message, sensed };
  const names = await ourRacks(ports, rack);
  await allSettledOrThrow(names.map((name) => latchLeaks(ports, name, [evidence])));
  if (names.length > 0) return [];
  return [
    { kind: "unknown_hardware", subject: rack.id, racks: [], message: `Not imported, so not shut down. ${message}` },
  ];
}

async function findSensorFaults(ports: SitePorts, racks: Rack[]): Promise<Finding[]> {
  const broken = racks.filter(sensorFault);
  const known = broken.length > 0 ? await listLeakAlerts(ports.store, ports.clock.now()) : [];
  const findings: Finding[] = [];
  for (const rack of broken) {
    const fault = { kind: "sensor_fault", subject: rack.id } as const;
    // A sensor can stay broken for weeks, so its rack is not worked out again at every pass.
    const placed = known.find((alert) => isSameAlert(fault, alert) && alert.racks.length > 0)?.racks;
    const message = sensorFault(rack)?.message || "The rack's leak sensor has failed";
    findings.push({ ...fault, racks: placed ?? (await ourRacks(ports, rack)), message });
  }
  return findings;
}

async function watchRacks(ports: SitePorts): Promise<void> {
  const at = ports.clock.now();
  const racks = await ports.nico.racks(await ports.nico.rackIds());
  const findings = await allSettledOrThrow([
    ...racks.map((rack) => latchRack(ports, rack, at)),
    findSensorFaults(ports, racks),
  ]);
  await raiseAlerts(ports, "racks", at, findings.flat());
}

async function watchLatches(ports: SitePorts): Promise<void> {
  let called: Promise<void> | undefined;
  const toAnnounce: string[] = [];
  const check = async (rack: string): Promise<number> => {
    const leaks = await checkRack(ports, rack);
    // One command serves every rack, so the first that needs it sends it.
    if (leaks.needsWorker) called ??= callWorker(ports, { rack, site: true });
    if (leaks.needsWorker) await called;
    const leftBy = ports.clock.now() - ANNOUNCE_AFTER_MS;
    if (unannounced(leaks).some(({ latchedAt }) => latchedAt <= leftBy)) toAnnounce.push(rack);
    return leaks.latches.length;
  };
  const latched = await allSettledOrThrow((await listOpenRacks(ports.store)).map(check));
  const total = latched.reduce((sum, count) => sum + count, 0);
  if (total > 0) ports.log.metric(LEAK_METRICS.latched, total);
  await pMap(toAnnounce, (rack) => announceLatches(ports, rack), {
    concurrency: ANNOUNCED_AT_ONCE,
    stopOnError: false,
  });
}

/**
 * One look at the site, and whether it was complete. Its parts do not wait for each other, and it never throws: the
 * next pass is the retry.
 */
export async function watchPass(ports: SitePorts): Promise<boolean> {
  const parts = [...SENSOR_TYPES.map((type) => watchComponents(ports, type)), watchRacks(ports), watchLatches(ports)];
  try {
    await allSettledOrThrow(parts);
    ports.log.metric(LEAK_METRICS.passes, 1);
    return true;
  } catch (error) {
    ports.log.warn("A pass of the leak watch was incomplete", { error: messageOf(error) });
    return false;
  }
}

/** Makes a pass at once, and then one at every interval until a later watch has made its first, or time runs out. */
export async function watchLeaks(ports: SitePorts, remainingMs: () => number): Promise<void> {
  const { clock, store, log, settings } = ports;
  const interval = settings.intervals.leakWatch;
  const holder = newId(clock);
  const hasTime = (): boolean => remainingMs() - interval > WATCH_MARGIN_MS;
  let relieved = false;
  let blind = true;

  // A watch that is `blind`, having yet to complete a pass, does not send home a predecessor that can see.
  async function passAndLease(): Promise<void> {
    const at = clock.now();
    const isComplete = await watchPass(ports);
    blind &&= !isComplete;
    // One that is about to end says what it saw, and takes the lease from nobody.
    const claimant = hasTime() ? holder : "";
    try {
      const lease = await leases.update(store, LEASE_KEY, (held) =>
        withPass(held, { holder: claimant, blind }, isComplete ? at : undefined),
      );
      relieved ||= lease?.value.holder !== holder && !(lease?.value.blind && isComplete);
    } catch (error) {
      log.warn("The leak watch goes on without its lease", { error: messageOf(error) });
    }
  }

  // Passes begin by the clock, so one that waits for a slow answer does not delay the next.
  const passes = [passAndLease()];
  while (hasTime() && !relieved) {
    await clock.sleep(interval);
    if (!relieved) passes.push(passAndLease());
  }
  await Promise.all(passes);
}

/** Watches in place of a watch that has crashed, until the next one takes over. */
export function standIn(ports: SitePorts): Promise<void> {
  const end = ports.clock.now() + STANDBY_TIMEOUT_MS;
  ports.log.warn("The leak watch has failed, and the standby takes over");
  return watchLeaks(ports, () => end - ports.clock.now());
}
