// What small and urgent work waits for while the site is busy, and what a dead worker holds up.
import type { Call } from "../../local/nico/index.ts";
import type { AdminRequest } from "../../shared/operations/request.ts";
import type { Cloud } from "../simulation/cloud/cloud.ts";
import { FAIR_WEATHER } from "../simulation/cloud/hooks.ts";
import { atMost, type Figure, figure } from "./report.ts";
import { importedSite, MINUTE, runOperation, SECOND, submit, submitEach } from "./site.ts";

const BUSY_RACKS = 200;
const TRIES = 5;
const BETWEEN_TRIES_MS = 7 * SECOND;
const URGENT = { action: "force_power_off", priority: "urgent" } as const;

class Watched {
  private waiting: { mac: string; resolve(at: number): void } | undefined;
  cloud!: Cloud;

  static async site(racks: number): Promise<Watched> {
    const watched = new Watched();
    const called = (call: Call): void => {
      // The simulator names the component when the call ends.
      if (call.rpc !== "AdminPowerControl") return;
      void watched.cloud.clock.sleep(call.endedAt - call.startedAt + SECOND).then(() => {
        if (call.action === "ForceOff" && call.macs.includes(watched.waiting?.mac ?? ""))
          watched.waiting?.resolve(call.startedAt);
      });
    };
    watched.cloud = await importedSite({ site: { racks, capacity: 64 }, recorder: { called } });
    return watched;
  }

  tray = (rack: string, index: number): string =>
    this.cloud.simulator
      .truth(rack)
      .filter(({ type }) => type === "compute")
      .at(index)?.mac ?? "";

  /** The worst time from the request until its command reaches NICo, with one tray of each of these racks. */
  async untilSent(racks: readonly string[], request: Omit<AdminRequest, "target">, index = 0): Promise<number> {
    const { clock } = this.cloud;
    const times: number[] = [];
    for (const rack of racks) {
      const mac = this.tray(rack, index);
      const sent = new Promise<number>((resolve) => {
        this.waiting = { mac, resolve };
      });
      const startedAt = clock.now();
      const [at] = await clock.run(
        Promise.all([sent, submit(this.cloud, { ...request, target: { components: [mac] } })]),
        { within: 60 * MINUTE },
      );
      times.push(at - startedAt);
      await clock.advance(BETWEEN_TRIES_MS);
    }
    return Math.max(...times) / SECOND;
  }
}

async function underLoad(
  name: string,
  load: (racks: string[]) => AdminRequest[],
  inOperation: boolean,
): Promise<Figure[]> {
  const site = await Watched.site(BUSY_RACKS + TRIES);
  const racks = site.cloud.simulator.rackNames();
  const spare = racks.slice(BUSY_RACKS);
  await submitEach(site.cloud, load(inOperation ? racks : racks.slice(0, BUSY_RACKS)));
  await site.cloud.clock.advance(20 * SECOND);
  return [
    atMost(3, `An urgent one-tray force-off ${name}: s until sent`, await site.untilSent(spare, URGENT)),
    figure("· one of normal priority, s", await site.untilSent(spare.slice(0, 1), { action: "force_power_off" }, 1)),
  ];
}

async function quiet(): Promise<Figure[]> {
  const site = await Watched.site(TRIES);
  const racks = site.cloud.simulator.rackNames();
  const idle = await site.untilSent(racks, URGENT);
  await submitEach(site.cloud, [{ action: "power_off", target: { all: true } }]);
  await site.cloud.clock.advance(10 * SECOND);
  const preempting = await site.untilSent(racks.slice(0, 2), { ...URGENT, override: { reason: "benchmark" } }, -1);
  return [
    atMost(3, "An urgent one-tray force-off on an idle site: s until sent", idle),
    atMost(3, "The same with an override, which must first stop a task on that tray: s", preempting),
  ];
}

/** The longest gap between two trays' commands, when the worker of the second dies. */
async function deadWorker(): Promise<number> {
  const cloud = await importedSite({});
  let isSpent = false;
  cloud.weather = {
    ...FAIR_WEATHER,
    mishap: (_, { name }, call) => {
      if (isSpent || name !== "worker" || call !== "AdminPowerControl" || commands().length === 0) return undefined;
      isSpent = true;
      return { kind: "crash_before" };
    },
  };
  const commands = (): Call[] => cloud.simulator.calls().filter(({ rpc }) => rpc === "AdminPowerControl");
  await runOperation(cloud, { action: "force_power_off", target: { all: true, types: ["compute"] } });
  const [first, second] = commands();
  if (!isSpent) throw new Error("No worker died");
  return (second.startedAt - first.endedAt) / SECOND;
}

export async function measure(): Promise<Figure[]> {
  const restart = (racks: string[]): AdminRequest => ({ action: "restart", target: { racks } });
  return [
    ...(await quiet()),
    ...(await underLoad(
      `behind ${BUSY_RACKS} small operations`,
      (racks) => racks.map((rack) => restart([rack])),
      false,
    )),
    ...(await underLoad("on a rack that a large one has not begun", (racks) => [restart(racks)], true)),
    atMost(90, "A dead worker blocks its power domain for: s", await deadWorker()),
  ];
}
