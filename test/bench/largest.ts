// The largest operation there can be, on 2,000 racks: its dry run, its admission, its cancel and its power-on.
import type { AdminRequest } from "../../shared/operations/request.ts";
import type { Cloud } from "../simulation/cloud/cloud.ts";
import { hallThatIsOff, limitFigures, powerOnHall } from "./hall.ts";
import { atMost, type Figure, figure, sum } from "./report.ts";
import { comeToRest, MINUTE, nextEnd, SECOND, switchOffHall, sync } from "./site.ts";

const CAPACITY = 1000;
const NAMED = 5000;
const ALL: AdminRequest = { action: "power_on", target: { all: true } };

/** The model has no processor, so this machine's time for the request is given beside it. */
async function timed(cloud: Cloud, path: string, body: object, status: number) {
  const [startedAt, cpu] = [cloud.clock.now(), process.cpuUsage()];
  const reply = await cloud.clock.run(cloud.request("POST", path, body));
  if (reply.status !== status)
    throw new Error(`${path} was answered with ${reply.status}: ${JSON.stringify(reply.body)}`);
  return {
    reply,
    seconds: (cloud.clock.now() - startedAt) / SECOND,
    cpu: sum(Object.values(process.cpuUsage(cpu))) / 1e6,
  };
}

async function dryRuns(cloud: Cloud, racks: number): Promise<Figure[]> {
  const trays = cloud.simulator.truth().filter(({ type }) => type === "compute");
  const step = Math.max(1, Math.floor(trays.length / NAMED));
  const components = trays.flatMap(({ name }, index) => (index % step === 0 ? name : [])).slice(0, NAMED);
  const targets = { [`${racks} racks`]: ALL.target, [`${components.length} named components`]: { components } };
  const figures: Figure[] = [];
  for (const [name, target] of Object.entries(targets)) {
    const { seconds, cpu } = await timed(cloud, "/v1/operations", { ...ALL, target, dryRun: true }, 200);
    figures.push(
      atMost(10, `Dry run of ${name}: s`, seconds),
      figure("· processor time here, with the simulator's, s", cpu),
    );
  }
  return figures;
}

async function admitAndCancel(cloud: Cloud, racks: number): Promise<Figure[]> {
  const { clock, meter, machine } = cloud;
  const { reply, seconds } = await timed(cloud, "/v1/operations", ALL, 202);
  const admittedAt = clock.now();
  while (machine.running.size === 0) await clock.advance(100);
  const untilBegun = (clock.now() - admittedAt) / SECOND;
  await clock.advance(10 * SECOND);

  const ended = nextEnd(cloud).then(() => clock.now());
  const cancelledAt = clock.now();
  meter.reset();
  const cancel = await timed(cloud, `/v1/operations/${reply.body.id}/cancel`, {}, 200);
  const endedAt = await clock.run(ended, { within: 60 * MINUTE });
  await comeToRest(cloud);
  const usage = meter.reset();
  return [
    atMost(3, `Admitting ${racks} racks: s until the 202`, seconds),
    figure("· from then until the first rack begins, s", untilBegun),
    atMost(60, `Cancelling ${racks} racks: s until all have ended`, (endedAt - cancelledAt) / SECOND),
    figure("· until the request is answered, s", cancel.seconds),
    atMost(3, "The same: executions started for each rack", usage.requests["executions.start"] / racks),
    ...limitFigures(usage),
  ];
}

export async function measure(racks = 2000): Promise<Figure[]> {
  const cloud = await hallThatIsOff(racks, CAPACITY);
  const figures = [...(await dryRuns(cloud, racks)), ...(await admitAndCancel(cloud, racks))];
  await switchOffHall(cloud);
  await sync(cloud);
  return [...(await powerOnHall(cloud, CAPACITY)), ...figures];
}
