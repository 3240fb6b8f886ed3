// One power-on of every rack of a hall, against what its hardware and NICo's capacity allow, and against Flow.
import type { Cloud } from "../simulation/cloud/cloud.ts";
import type { Usage } from "../simulation/cloud/meter.ts";
import { flowsAt } from "./flow-models.ts";
import { floorOf, LOADS } from "./power-on.ts";
import { costOf } from "./prices.ts";
import { atLeast, atMost, type Figure, figure, sum, under } from "./report.ts";
import { importedSite, lastOnAt, requireAllOn, runOperation, SECOND } from "./site.ts";

const KB = 1024;
/** More workers than this would not fit an ordinary account's Lambda concurrency, so each reads several BMCs. */
const MOST_WORKERS = 250;

/** A hall whose trays and switches are off, with default settings but for NICo's capacity. */
export function hallThatIsOff(racks: number, capacity: number): Promise<Cloud> {
  const readsPerWorker = Math.ceil(capacity / MOST_WORKERS);
  const settings = { workerConcurrency: Math.floor(capacity / readsPerWorker), readsPerWorker };
  return importedSite({ site: { racks, capacity }, settings, off: true });
}

/** NICo is full from the first moment to the last, with one live read of each component and one command to each load. */
function hallFloorOf(cloud: Cloud, capacity: number): number {
  const { freshRead, bmcCommand } = cloud.simulator.timings;
  const work = sum(cloud.simulator.truth().map(({ type }) => freshRead + (LOADS.includes(type) ? bmcCommand : 0)));
  return Math.max(work / capacity, floorOf(cloud, LOADS));
}

export function limitFigures({ largest, busiestPartition, throttles, mostInvocationsAtOnce }: Usage): Figure[] {
  return [
    figure("· largest item, KB of 400", largest.itemBytes / KB),
    figure("· longest execution history, events of 25,000", largest.historyEvents),
    figure("· busiest second of a partition, write units of 1,000", busiestPartition.write),
    figure("· the same, read units of 3,000", busiestPartition.read),
    figure("· most invocations at once, of 1,000", mostInvocationsAtOnce.all ?? 0),
    figure("· requests throttled", sum(Object.values(throttles))),
  ];
}

export async function powerOnHall(cloud: Cloud, capacity: number): Promise<Figure[]> {
  const racks = cloud.simulator.rackNames().length;
  const floor = hallFloorOf(cloud, capacity);
  const startedAt = cloud.clock.now();
  cloud.meter.reset();
  const took = await runOperation(cloud, { action: "power_on", target: { all: true } });
  requireAllOn(cloud);
  const untilOn = lastOnAt(cloud) - startedAt;
  const usage = cloud.meter.reset();
  const name = `Power-on of ${racks} racks, NICo serving ${capacity} calls at once`;
  const flows = Object.entries(await flowsAt(racks, capacity)).flatMap(([model, flow]) => [
    atLeast(
      1,
      `${name}: × sooner confirmed than the model of ${model === "flow16" ? "Flow 1.6" : "the later Flow"}`,
      flow.untilConfirmed / took,
    ),
    atLeast(1, "The same: × sooner on", flow.untilOn / untilOn),
    figure("· racks that Flow would have timed out", flow.racksTimedOut),
  ]);
  return [
    atMost(1.15, `${name}: × the floor`, took / floor),
    figure("· until it is confirmed, s", took / SECOND),
    figure("· until the hardware is on, s", untilOn / SECOND),
    figure("· the floor, s", floor / SECOND),
    figure("· live reads a rack", usage.requests["nico.RefreshEndpointReport"] / racks),
    figure("· most calls in flight to NICo", usage.mostNicoCallsInFlight.all ?? 0),
    ...limitFigures(usage),
    ...flows,
    under(0.005, `${name}: $ a rack`, costOf(usage) / racks),
  ];
}

export async function measure(racks = 500, capacity = 64): Promise<Figure[]> {
  return powerOnHall(await hallThatIsOff(racks, capacity), capacity);
}
