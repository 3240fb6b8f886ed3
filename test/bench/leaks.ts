// From a leak to its last force-off reaching NICo, while the command queue holds the work of a whole fleet.
import type { Call } from "../../local/nico/index.ts";
import { measureWideLeak } from "./leaks-wide.ts";
import { type Figure, figure, under } from "./report.ts";
import { FLEET, importedSite, SECOND, submitEach } from "./site.ts";

const TRIALS = 10;
const PATIENCE_MS = 30 * SECOND;
/** About what a pass spends in NICo. */
const PASS_MS = 130;

export async function measure(): Promise<Figure[]> {
  const cloud = await importedSite({ site: { racks: FLEET }, jobs: ["sweeper", "leakWatch"] });
  const { clock, simulator, queues, recorder } = cloud;
  const racks = simulator.rackNames();
  // One operation for all would start its racks a few at a time, and leave the queue short.
  await submitEach(
    cloud,
    racks.map((rack) => ({ action: "force_restart", target: { racks: [rack] } })),
  );
  await clock.advance(2 * SECOND);

  let calls: Call[] = [];
  let onPass = (): void => {};
  recorder.called = (call, by) => {
    if (by.name === "leakWorker") calls.push(call);
    if (by.name === "leakWatch" && call.rpc === "FindRackIds") onPass();
  };

  /** The top tray's leak takes down every tray below it. */
  async function trial(cause: (rack: string, topTray: string) => void): Promise<number> {
    const rack = racks.pop() as string;
    const trays = simulator.truth(rack).flatMap(({ type, mac }) => (type === "compute" ? mac : []));
    // The worst moment for a leak is just after a pass of the watch has had its answers.
    await clock.run(
      new Promise<void>((resolve) => {
        onPass = resolve;
      }),
      { within: PATIENCE_MS },
    );
    await clock.advance(PASS_MS);
    calls = [];
    const startedAt = clock.now();
    cause(rack, trays.at(-1) as string);
    const forcedOff = (mac: string): number =>
      calls.find(({ action, macs }) => /FORCE_?OFF/i.test(action ?? "") && macs.includes(mac))?.startedAt ?? Number.NaN;
    const took = (): number => Math.max(...trays.map(forcedOff)) - startedAt;
    while (Number.isNaN(took()) && clock.now() < startedAt + PATIENCE_MS) await clock.advance(SECOND);
    return took() / SECOND;
  }

  async function worstOf(...causes: Parameters<typeof trial>[0][]): Promise<number> {
    const times = [];
    for (let index = 0; index < TRIALS; index++) times.push(await trial(causes[index % causes.length]));
    return Math.max(...times);
  }

  const fromEvent = await worstOf(
    (_, component) => cloud.putEvent("Leak Reported", { component }),
    (rack) => cloud.putEvent("Leak Reported", { rack }),
  );
  const fromWatch = await worstOf(
    (_, mac) => simulator.setFault({ fault: "leak", mac }),
    (_, mac) => simulator.setFault({ fault: "rack_leak", mac }),
  );
  return [
    under(1, `Leak event to the last tray's force-off, worst of ${TRIALS}: s`, fromEvent),
    under(11, `Leak found by the watch to the same, worst of ${TRIALS}: s`, fromWatch),
    figure("· ordinary commands still queued at the end", queues.command.pending),
    ...(await measureWideLeak("event")),
    ...(await measureWideLeak("watch")),
  ];
}
