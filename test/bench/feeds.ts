// A hall under one feed: a load shed during a firmware rollout, and a black start at the feed's ramp.
import type { Cloud } from "../simulation/cloud/cloud.ts";
import { limitFigures } from "./hall.ts";
import { atMost, type Figure, figure, sum } from "./report.ts";
import {
  FLEET,
  importedSite,
  lastOnAt,
  MINUTE,
  nextEnd,
  requireAllOn,
  runOperation,
  SECOND,
  submitEach,
  switchOff,
  sync,
} from "./site.ts";

const KW = { compute: 6.5, nvswitch: 1.5, powershelf: 0 };
const SHED_SHARE = 0.4;
const UPDATING_SHARE = 0.04;
const RAMP_KW_A_MINUTE = 1000;
const manifest = (): object => ({ labels: { hall: "a" } });

const loadOf = ({ simulator }: Cloud): number =>
  sum(simulator.truth().map(({ type, power }) => (power === "on" ? KW[type] : 0)));

async function ok(cloud: Cloud, ...request: Parameters<Cloud["request"]>) {
  const { status, body } = await cloud.clock.run(cloud.request(...request));
  if (status >= 300) throw new Error(`${request[1]} was answered with ${status}: ${JSON.stringify(body)}`);
  return body;
}

async function shed(racks: number): Promise<Figure[]> {
  const cloud = await importedSite({ site: { racks, capacity: 64 }, manifest });
  const { clock, simulator, meter } = cloud;
  const full = loadOf(cloud);
  await ok(cloud, "PUT", "/v1/admin/feeds/hall", { limitKw: full, labels: { hall: "a" } });
  for (const { mac, type } of simulator.truth())
    if (type === "compute") simulator.setFault({ fault: "old_firmware", mac });
  const trays = { all: true as const, types: ["compute" as const] };
  await submitEach(cloud, [
    { action: "firmware_update", target: trays, rollout: { maxRacks: Math.ceil(racks * UPDATING_SHARE) } },
  ]);
  for (let minutes = 0; !simulator.truth().some(({ flashing }) => flashing); minutes++) {
    if (minutes > 30) throw new Error("The rollout flashes nothing");
    await clock.advance(MINUTE);
  }

  meter.reset();
  const [toKw, startedAt] = [full * (1 - SHED_SHARE), clock.now()];
  const { operationId } = await ok(cloud, "POST", "/v1/admin/sheds", { feed: "hall", toKw, reason: "benchmark" });
  const answeredAfter = clock.now() - startedAt;
  const { state } = await clock.run(
    nextEnd(cloud, (ended) => ended.operationId === operationId),
    { within: 60 * MINUTE },
  );
  if (state !== "succeeded" || loadOf(cloud) > toKw) throw new Error(`The shed ${state} with ${loadOf(cloud)} kW on`);
  const lastOffAt =
    simulator.powerHistory().findLast(({ to, cause }) => to === "off" && cause === "command")?.at ?? Number.NaN;
  return [
    atMost(
      180,
      `Shedding 40% of ${racks} racks' load during a firmware rollout: s until it is off`,
      (lastOffAt - startedAt) / SECOND,
    ),
    figure("· until the request is answered, s", answeredAfter / SECOND),
    figure("· until it is confirmed, s", (clock.now() - startedAt) / SECOND),
    ...limitFigures(meter.reset()),
  ];
}

function steepestMinute({ simulator }: Cloud): number {
  const types = new Map(simulator.truth().map(({ mac, type }) => [mac, type]));
  const ons = simulator
    .powerHistory()
    .flatMap(({ at, mac, to }) => (to === "on" ? { at, kw: KW[types.get(mac) ?? "powershelf"] } : []));
  let [first, within, most] = [0, 0, 0];
  for (const { at, kw } of ons) {
    for (within += kw; ons[first].at <= at - MINUTE; first++) within -= ons[first].kw;
    most = Math.max(most, within);
  }
  return most;
}

async function blackStart(racks: number): Promise<Figure[]> {
  const cloud = await importedSite({ site: { racks, capacity: 64 }, manifest });
  const { clock, meter } = cloud;
  const full = loadOf(cloud);
  const rampKwPerMinute = RAMP_KW_A_MINUTE;
  await cloud.setUp(() => switchOff(cloud, ["compute", "nvswitch", "powershelf"]));
  await sync(cloud);
  await ok(cloud, "PUT", "/v1/admin/feeds/hall", { limitKw: full, rampKwPerMinute, labels: { hall: "a" } });

  meter.reset();
  const startedAt = clock.now();
  const took = await runOperation(cloud, { action: "power_on", target: { all: true } });
  requireAllOn(cloud);
  const usage = meter.reset();
  return [
    atMost(
      1.15,
      `Black start of ${racks} racks at ${rampKwPerMinute} kW a minute: × the time that allows`,
      took / ((full / rampKwPerMinute) * MINUTE),
    ),
    figure("· until it is confirmed, s", took / SECOND),
    figure("· until the hardware is on, s", (lastOnAt(cloud) - startedAt) / SECOND),
    figure("· live reads a rack", usage.requests["nico.RefreshEndpointReport"] / racks),
    atMost(rampKwPerMinute, "The same: kW that came on in its steepest minute", steepestMinute(cloud)),
    ...limitFigures(usage),
  ];
}

export async function measure(racks = FLEET): Promise<Figure[]> {
  return [...(await shed(racks)), ...(await blackStart(racks))];
}
