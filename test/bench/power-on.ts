// One rack's power-on: its time against the floor and the models of Flow, and its bill.
import { Cloud } from "../simulation/cloud/cloud.ts";
import { flow16PowerOn, laterFlowPowerOn } from "./flow-models.ts";
import { billOf, costOf } from "./prices.ts";
import { atLeast, atMost, type Figure, figure, mean, sum, under } from "./report.ts";
import { importedSite, lastOnAt, requireAllOn, runOperation, SECOND, switchOff, sync, type Type } from "./site.ts";

const SEEDS = Array.from({ length: 50 }, (_, index) => index + 1);
export const LOADS: Type[] = ["compute", "nvswitch"];

/** One rack's critical path with no software in it. */
export function floorOf({ simulator, memory }: Cloud, off: readonly Type[]): number {
  const { freshRead, bmcCommand, powerTransition, bmcBoot } = simulator.timings;
  const pacing =
    (simulator.truth("r001").filter(({ type }) => type === "compute").length - 1) *
    (bmcCommand + memory.settings.powerDelay);
  const before = { powershelf: bmcBoot, nvswitch: 0, compute: pacing };
  return freshRead + sum(off.map((type) => before[type] + bmcCommand + powerTransition + freshRead));
}

async function ours(off: readonly Type[]) {
  const runs = [];
  for (const seed of SEEDS) {
    const cloud = await importedSite({ seed });
    await switchOff(cloud, off);
    await sync(cloud);
    const startedAt = cloud.clock.now();
    const took = await runOperation(cloud, { action: "power_on", target: { all: true } });
    requireAllOn(cloud);
    const asked = cloud.simulator.calls().filter(({ rpc }) => rpc === "RefreshEndpointReport");
    const reads = asked.filter(({ outcome }) => outcome !== "already_exists").length;
    runs.push({
      reads,
      clashes: asked.length - reads,
      took,
      untilOn: lastOnAt(cloud) - startedAt,
      floor: floorOf(cloud, off),
      usage: cloud.meter.reset(),
    });
  }
  return {
    seconds: mean(runs.map(({ took }) => took)) / SECOND,
    untilOn: mean(runs.map(({ untilOn }) => untilOn)) / SECOND,
    floor: runs[0].floor / SECOND,
    reads: mean(runs.map(({ reads }) => reads)),
    clashes: mean(runs.map(({ clashes }) => clashes)),
    cost: mean(runs.map(({ usage }) => costOf(usage))),
    bills: runs.map(({ usage }) => billOf(usage)),
  };
}

async function theirs(powerOn: (cloud: Cloud) => Promise<void>, powerManager: boolean) {
  const [times, untilOn] = [[], []] as number[][];
  for (const seed of SEEDS) {
    const cloud = new Cloud({ seed });
    cloud.simulator.setFault({ fault: "power_manager", active: powerManager });
    await switchOff(cloud, LOADS);
    const startedAt = cloud.clock.now();
    await cloud.clock.run(powerOn(cloud), { within: 3600 * SECOND });
    times.push(cloud.clock.now() - startedAt);
    untilOn.push(lastOnAt(cloud) - startedAt);
    requireAllOn(cloud);
  }
  return { seconds: mean(times) / SECOND, untilOn: mean(untilOn) / SECOND };
}

export async function measure(): Promise<Figure[]> {
  const cases = { "shelves on": await ours(LOADS), "shelves off": await ours([...LOADS, "powershelf"]) };
  const flow16 = await theirs(flow16PowerOn, true);
  const laterFlow = await theirs(laterFlowPowerOn, false);
  const { seconds, untilOn } = cases["shelves on"];
  return [
    ...Object.entries(cases).flatMap(([shelves, { seconds, untilOn, floor }]) => [
      atMost(1.15, `Power-on of one rack, ${shelves}: × the floor`, seconds / floor),
      figure("· until it is confirmed, s", seconds),
      figure("· until the hardware is on, s", untilOn),
      figure("· the floor, s", floor),
    ]),
    atMost(40, "Live reads in one rack's power-on", cases["shelves on"].reads),
    figure("· calls that NICo turned down, since its explorer was reading that BMC", cases["shelves on"].clashes),
    figure("· with the shelves off", cases["shelves off"].reads),
    atLeast(5, "Power-on, shelves on: × sooner confirmed than the model of Flow 1.6", flow16.seconds / seconds),
    figure("· the model, s", flow16.seconds),
    figure("· × sooner on", flow16.untilOn / untilOn),
    atLeast(
      2.5,
      "Power-on, shelves on: × sooner confirmed than the model of the later Flow",
      laterFlow.seconds / seconds,
    ),
    figure("· the model, s", laterFlow.seconds),
    figure("· × sooner on", laterFlow.untilOn / untilOn),
    ...Object.entries(cases).flatMap(([shelves, { cost, bills }]) => [
      under(0.005, `AWS cost of one rack's power-on, ${shelves}: $`, cost),
      ...Object.keys(bills[0]).map((service) => figure(`· ${service}`, mean(bills.map((bill) => bill[service])))),
    ]),
  ];
}
