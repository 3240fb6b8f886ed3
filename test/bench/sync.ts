// The scheduled syncs, and the health passes after them, when every tray of 2,000 racks has changed in NICo.
import { assessHealth } from "../../shared/health/conditions/assess-health.ts";
import { listComponents } from "../../shared/inventory/components/components.ts";
import { conditionOf } from "../../shared/inventory/shapes/condition.ts";
import { listRackDigests, tallyOf } from "../../shared/inventory/status/digest.ts";
import { rackStatuses, rackStatusKey } from "../../shared/inventory/status/rack-status.ts";
import { getSyncStatus, SYNC_EVERY_MS, SYNC_TIMEOUT_MS, syncFreshness } from "../../shared/inventory/sync/status.ts";
import { syncInventory } from "../../shared/inventory/sync/sync.ts";
import type { SitePorts } from "../../shared/managers/site-ports.ts";
import type { Cloud } from "../simulation/cloud/cloud.ts";
import { JOB_PERIOD_MS, JOBS } from "../simulation/cloud/jobs.ts";
import { Lambda } from "../simulation/cloud/lambda.ts";
import { type Figure, figure, under } from "./report.ts";
import { importedSite, SECOND } from "./site.ts";

const RACKS = 2_000;
const MOST_PASSES = 10;

interface Job {
  name: "sync" | "health";
  every: number;
  timeout: number;
  /** Returns whether the work is done. */
  pass(ports: SitePorts, remainingMs: () => number): Promise<boolean>;
}

async function runUntilDone(cloud: Cloud, { name, every, timeout, pass }: Job, label: string): Promise<Figure[]> {
  const { clock, meter } = cloud;
  const handle = (deadline: number, ports: SitePorts) => pass(ports, () => deadline - clock.now());
  const lambda = new Lambda(cloud, { name, timeout, handle });
  const took: number[] = [];
  meter.reset();
  for (;;) {
    const startedAt = clock.now();
    const ending = await clock.run(lambda.invoke(startedAt + timeout));
    if (ending.how !== "returned") throw new Error(`A ${name} pass ${ending.how}`, { cause: ending });
    took.push(clock.now() - startedAt);
    if (ending.value) break;
    if (took.length === MOST_PASSES) throw new Error(`The ${name} is not done after ${MOST_PASSES} passes`);
    await clock.advance(startedAt + every - clock.now());
  }
  const { write, read } = meter.reset().busiestPartition;
  return [
    under(timeout / SECOND, `${label}: longest pass, s`, Math.max(...took) / SECOND),
    figure("· passes needed", took.length),
    under(1000, "· busiest second of a partition, write units", write),
    under(3000, "· busiest second of a partition, read units", read),
  ];
}

async function requireRecordsRight({ simulator, memory: { store }, clock }: Cloud): Promise<void> {
  const digests = new Map((await listRackDigests(store)).map((digest) => [digest.rack, digest]));
  for (const rack of simulator.rackNames()) {
    const stored = new Map((await listComponents(store, rack)).map((component) => [component.id, component]));
    const truth = simulator.truth(rack);
    for (const { mac, type, nicoId, power } of truth) {
      const record = stored.get(mac);
      const health = type === "compute" ? "unhealthy" : "healthy";
      const isRight = record?.nicoId === nicoId && record?.power.observed === power && record.health.state === health;
      if (!isRight || record.outbox.length > 0) throw new Error(`${mac} is wrong: ${JSON.stringify(record)}`);
    }
    const digest = digests.get(rack);
    const trays = truth.filter(({ type }) => type === "compute");
    if (!digest || tallyOf(digest, "unhealthy").count !== trays.length) throw new Error(`${rack} has a wrong digest`);
  }
  const { stale, cause } = syncFreshness(await getSyncStatus(store), clock.now());
  if (stale) throw new Error(`The sync is stale: ${cause}`);
}

export async function measure(racks = RACKS): Promise<Figure[]> {
  const cloud = await importedSite({ site: { racks }, jobs: [] });
  const { simulator, clock, memory } = cloud;
  // An alert changes a tray's record, its node record and its rack's digest and conditions, each with its events.
  for (const { type, mac } of simulator.truth())
    if (type === "compute") simulator.setFault({ fault: "unhealthy_host", mac });
  await clock.advance(SYNC_EVERY_MS);

  const sync: Job["pass"] = async (ports, remainingMs) =>
    (await syncInventory(ports, { remainingMs })).racksLeft === undefined;
  const synced = await runUntilDone(
    cloud,
    { name: "sync", every: SYNC_EVERY_MS, timeout: SYNC_TIMEOUT_MS, pass: sync },
    `Sync of ${racks} racks in which every tray changed`,
  );
  await requireRecordsRight(cloud);

  const health: Job["pass"] = async (ports) => {
    await assessHealth(ports);
    const statuses = await rackStatuses.all(memory.store, rackStatusKey("").pk);
    return statuses.filter(({ conditions }) => conditionOf(conditions, "Degraded")?.status === "True").length === racks;
  };
  const assessed = await runUntilDone(
    cloud,
    { name: "health", every: JOB_PERIOD_MS, timeout: JOBS.health.timeout, pass: health },
    "Health assessment of those racks",
  );
  return [...synced, ...assessed];
}
