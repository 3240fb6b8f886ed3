// A month of a fleet on which nobody asks for anything.

import { ONE_REPEAT_EVERY_MS } from "../../shared/inventory/sync/sync.ts";
import { watchLeaks } from "../../shared/leaks/index.ts";
import type { SitePorts } from "../../shared/managers/site-ports.ts";
import { RELOAD_AFTER_MS } from "../../shared/nico/connection.ts";
import { toAttributes } from "../../shared/platform/aws/table-item.ts";
import type { StoredItem } from "../../shared/platform/ports.ts";
import type { Cloud } from "../simulation/cloud/cloud.ts";
import { JOBS, type JobName } from "../simulation/cloud/jobs.ts";
import { Lambda } from "../simulation/cloud/lambda.ts";
import { Meter } from "../simulation/cloud/meter.ts";
import { builtFunction, builtFunctions, polledQueues, propertiesOf } from "./built-stack.ts";
import { costOf, MONTH_HOURS, MONTH_MS, PRICE, requestsTo } from "./prices.ts";
import { type Figure, figure, sum, under } from "./report.ts";
import { FLEET, importedSite, runOperation, SECOND } from "./site.ts";

const GB = 1024 ** 3;
/** Lambda gives one whole processor at this size. */
const GB_FOR_ONE_CPU = 1769 / 1024;
/** Lambda's pollers of one queue, and how long each waits. */
const POLLING = { pollers: 5, waitMs: 20 * SECOND };
/** What DynamoDB adds to each item and index entry; and the size of an invocation's own log lines, and of a metric's. */
const BYTES = { item: 100, invocation: 400, metric: 300 };

/** The mean of `runs` runs on the job's own beat. It has a meter of its own, which knows the sizes of the items. */
async function meterJob(cloud: Cloud, name: JobName, runs: number) {
  const { clock, memory } = cloud;
  const { every = Number.NaN, timeout } = builtFunction(name);
  const meter = new Meter(() => clock.now());
  for (const item of memory.store.items) meter.write(item, { ...item, bytes: bytesOf(item) }, true);
  meter.reset();
  let logBytes = 0;
  const recorder = {
    wrote(channel: string, json: string): void {
      if (channel === "log") logBytes += json.length;
    },
  };
  const handle = (deadline: number, ports: SitePorts): Promise<unknown> =>
    JOBS[name].run(ports, () => deadline - clock.now());
  const region = Object.create(cloud, { meter: { value: meter }, recorder: { value: recorder } });
  const lambda = new Lambda(region, { name, timeout, handle });

  const [cpu, metrics] = [process.cpuUsage(), memory.log.metrics.length];
  const run = async (index: number): Promise<void> => {
    await clock.sleep(index * every);
    const ending = await lambda.invoke(clock.now() + timeout);
    if (ending.how !== "returned") throw new Error(`The ${name} job ${ending.how}`, { cause: ending });
  };
  const measured = Promise.all(Array.from({ length: runs }, (_, index) => run(index)));
  // A watch ends when the next takes over, so one more begins, and is left out.
  if (name === "leakWatch") void clock.sleep(runs * every).then(() => relieve(cloud));
  await clock.run(measured);

  const cpuSeconds = sum(Object.values(process.cpuUsage(cpu))) / 1e6;
  const { usage } = meter;
  logBytes += runs * BYTES.invocation + (memory.log.metrics.length - metrics) * BYTES.metric;
  return {
    name,
    aMonth: MONTH_MS / every,
    dollars: costOf(usage) / runs,
    cpuDollars: (cpuSeconds * GB_FOR_ONE_CPU * PRICE.lambdaArmGbSecond) / runs,
    nicoCalls: requestsTo(usage, "nico.") / runs,
    logBytes: logBytes / runs,
  };
}

/** A watch with time for two passes, outside the meter of the one before it. */
function relieve(cloud: Cloud): Promise<unknown> {
  const { clock, memory } = cloud;
  const { timeout } = builtFunction("leakWatch");
  const end = clock.now() + memory.settings.intervals.leakWatch;
  const handle = (_: unknown, ports: SitePorts): Promise<void> =>
    watchLeaks(ports, () => (clock.now() < end ? timeout : 0));
  return new Lambda(cloud, { name: "leakWatch", timeout, handle }).invoke(undefined);
}

/** As DynamoDB bills it: the name and value of each attribute. */
const bytesOf = (item: StoredItem): number =>
  sum(Object.entries(toAttributes(item)).map(([name, { S, N }]) => Buffer.byteLength(name + (S ?? N))));

function storageCost(items: StoredItem[]): number {
  const table = sum(items.map((item) => bytesOf(item) + BYTES.item));
  const entries = items.flatMap(({ pk, sk, work, list }) => [work, list].map((entry) => entry && { pk, sk, entry }));
  const indexes = sum(entries.map((entry) => (entry ? JSON.stringify(entry).length + BYTES.item : 0)));
  const [{ PointInTimeRecoverySpecification: recovery }] = propertiesOf("AWS::DynamoDB::Table");
  return (
    ((table + indexes) * PRICE.tableGb + (recovery?.PointInTimeRecoveryEnabled ? table * PRICE.recoveryGb : 0)) / GB
  );
}

function cloudWatchCost({ memory }: Cloud, logBytes: number): number {
  const alarms = propertiesOf("AWS::CloudWatch::Alarm");
  const watched = alarms.map(({ Metrics }) => Metrics?.filter((each: object) => "MetricStat" in each).length ?? 1);
  return (
    sum(watched) * PRICE.alarmMetric +
    propertiesOf("AWS::CloudWatch::Dashboard").length * PRICE.dashboard +
    new Set(memory.log.metrics.map(({ name }) => name)).size * PRICE.customMetric +
    (logBytes / GB) * PRICE.logGb
  );
}

export async function measure(): Promise<Figure[]> {
  const known = Object.keys(JOBS).map((name) => builtFunction(name as JobName));
  const unknown = builtFunctions.find((each) => each.every && !known.includes(each));
  if (unknown) throw new Error(`${unknown.bundle} runs on a schedule, so it belongs in JOBS`);

  const cloud = await importedSite({ site: { racks: FLEET } });
  const { clock, memory, simulator } = cloud;
  // A rack's passwords are a secret, with a secret's price, until NICo has them.
  await runOperation(cloud, { action: "ingest", target: { all: true } });
  // From here each read is decoded anew, as in Lambda.
  memory.store.sharesReads = false;

  // The sync stores a reading again once it is this old, which makes some of its passes dearer.
  const renewEvery = simulator.truth().length * ONE_REPEAT_EVERY_MS;
  await clock.advance(2 * renewEvery);
  const renewal = await meterJob(cloud, "sync", 1);
  await meterJob(cloud, "health", 1);
  const sync = await meterJob(cloud, "sync", 1);
  const jobs = [sync];
  for (const name of ["health", "scheduler", "sweeper", "leakWatch"] as const)
    jobs.push(await meterJob(cloud, name, 3));
  const monthly = (of: "dollars" | "cpuDollars" | "logBytes"): number => sum(jobs.map((job) => job[of] * job.aMonth));
  const renewing = (of: "dollars" | "cpuDollars"): number => ((renewal[of] - sync[of]) * MONTH_MS) / renewEvery;

  // Each job keeps one container warm, and the watch two. Each reads its certificate again, and DynamoDB its key.
  const reloads = ((jobs.length + 1) * MONTH_MS) / RELOAD_AFTER_MS;
  const polls = (POLLING.pollers * MONTH_MS) / POLLING.waitMs;
  const parts = {
    ...Object.fromEntries(jobs.map(({ name, dollars, aMonth }) => [builtFunction(name).bundle, dollars * aMonth])),
    "the sync's renewal of old readings": renewing("dollars"),
    "processor time of those jobs": monthly("cpuDollars") + renewing("cpuDollars"),
    "Lambda's polling of the queues": sum(
      polledQueues.map(({ fifo }) => polls * (fifo ? PRICE.fifoRequest : PRICE.queueRequest)),
    ),
    "storage, with point-in-time recovery": storageCost(memory.store.items),
    "secrets and keys":
      (memory.secrets.values.size + propertiesOf("AWS::SecretsManager::Secret").length) * PRICE.secret +
      propertiesOf("AWS::KMS::Key").length * PRICE.key +
      reloads * (PRICE.secretRequest + 2 * PRICE.keyRequest),
  };
  return [
    under(30, `Idle cost of ${FLEET} racks: $ a month`, sum(Object.values(parts))),
    ...Object.entries(parts).map(([name, dollars]) => figure(`· ${name}`, dollars)),
    figure("Apart from that, CloudWatch: $ a month", cloudWatchCost(cloud, monthly("logBytes"))),
    figure(
      "Apart from that, one NAT gateway and one VPN: $ a month",
      MONTH_HOURS * (PRICE.natGatewayHour + PRICE.vpnHour),
    ),
    figure("NICo calls of one sync", sync.nicoCalls),
  ];
}
