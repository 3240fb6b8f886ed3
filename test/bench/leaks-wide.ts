// A leak on 50 racks at once, from idle, with one BMC in twenty hanging.
import type { Call } from "../../local/nico/index.ts";
import { atMost, type Figure, figure, sum, under } from "./report.ts";
import { importedSite, MINUTE, SECOND } from "./site.ts";

const RACKS = 50;
const HANGING_ONE_IN = 20;
const SETTLING_MS = 3 * MINUTE;
/** One round of the slowest readings. */
const AFTERWARDS_MS = 330 * SECOND;

const isForceOff = ({ action }: Call): boolean => /FORCE_?OFF/i.test(action ?? "");
const isLiveRead = ({ rpc }: Call): boolean => rpc === "RefreshEndpointReport";
const isAftercare = (call: Call): boolean => isLiveRead(call) || /HealthReport|PowerOption/.test(call.rpc);

/** Each counts until NICo is done with it, which for a hanging BMC is after its caller has given up. */
function mostAtOnce(calls: readonly Call[]): number {
  const steps = calls.flatMap(({ startedAt, endedAt }) => [
    { at: startedAt, change: 1 },
    { at: endedAt, change: -1 },
  ]);
  let [now, most] = [0, 0];
  for (const { change } of steps.sort((a, b) => a.at - b.at || a.change - b.change)) {
    now += change;
    most = Math.max(most, now);
  }
  return most;
}

export async function measureWideLeak(by: "event" | "watch"): Promise<Figure[]> {
  const cloud = await importedSite({ site: { racks: RACKS }, jobs: ["sweeper", "leakWatch"] });
  const { clock, simulator, recorder, meter, memory } = cloud;
  const covered = simulator.truth().filter(({ type }) => type !== "powershelf");
  const hanging = covered.filter(() => clock.random() < 1 / HANGING_ONE_IN).map(({ mac }) => mac);
  await clock.advance(MINUTE + 10 * SECOND);
  for (const mac of hanging) simulator.setFault({ fault: "bmc_hangs", mac });

  const calls: Call[] = [];
  recorder.called = (call) => void calls.push(call);
  meter.reset();
  const leakedAt = clock.now();
  for (const rack of simulator.rackNames()) {
    if (by === "event") cloud.putEvent("Leak Reported", { rack });
    else simulator.setFault({ fault: "rack_leak", mac: simulator.truth(rack)[0].mac });
  }
  await clock.advance(SETTLING_MS);
  const settledAt = clock.now();
  const isConfirmation = (detail: object): boolean => "outcome" in detail && detail.outcome === "done";
  // An event may be published twice.
  const confirmed = new Set(memory.bus.events.flatMap(({ detail }) => (isConfirmation(detail) ? detail.eventId : [])));
  await clock.advance(AFTERWARDS_MS);

  const sentAt = new Map<string, number>();
  for (const { macs, startedAt } of calls.filter(isForceOff))
    for (const mac of macs) if (!sentAt.has(mac)) sentAt.set(mac, startedAt);
  const lastAt = Math.max(...covered.map(({ mac }) => sentAt.get(mac) ?? Number.NaN));
  const from = by === "event" ? leakedAt : (calls.find(({ rpc }) => rpc === "FindRackIds")?.startedAt ?? Number.NaN);
  const reads = calls.filter(isLiveRead);
  const { busiestPartition, mostNicoCallsInFlight, mostInvocationsAtOnce, throttles } = meter.usage;
  const start = by === "event" ? "their events" : "the watch's pass";
  return [
    under(5, `Leak on ${RACKS} racks, from ${start} to the last force-off: s`, (lastAt - from) / SECOND),
    figure(`· BMCs that hang, of ${covered.length}`, hanging.length),
    atMost(0, "· reads and marks ahead of it", calls.filter((c) => isAftercare(c) && c.startedAt < lastAt).length),
    under(1000, "· busiest partition: write units a second", busiestPartition.write),
    under(3000, "· busiest partition: read units a second", busiestPartition.read),
    atMost(0, "· throttled requests", sum(Object.values(throttles))),
    under(32, "· most emergency workers at once", mostInvocationsAtOnce.leakWorker ?? 0),
    atMost(512, "· most calls in flight", mostNicoCallsInFlight.all ?? 0),
    figure("· most live reads in flight, with those that hang", mostAtOnce(reads)),
    atMost(128, "· the same, of BMCs that answer", mostAtOnce(reads.filter(({ macs }) => !hanging.includes(macs[0])))),
    figure("· components confirmed off after 3 minutes", confirmed.size),
    figure(
      "· live reads a second afterwards",
      reads.filter(({ startedAt }) => startedAt >= settledAt).length / (AFTERWARDS_MS / SECOND),
    ),
  ];
}
