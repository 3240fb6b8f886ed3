import { describe, expect, it } from "vitest";
import { takeLeakEvent } from "../../shared/leaks/index.ts";
import { LATCH_SOURCE } from "../../shared/leaks/marks.ts";
import { isLostFromSight, nextVisit } from "../../shared/leaks/shutdown/decide.ts";
import { stretchFor } from "../../shared/leaks/shutdown/pace.ts";
import { readRackLeaks } from "../../shared/leaks/shutdown/record.ts";
import { workEntry } from "../../shared/platform/work-index.ts";
import { MINUTE, SECOND, type WorldOptions } from "../simulation/world.ts";
import { intercepted, leakSite } from "./site.ts";

/** Every rack is latched, and no worker has run. */
async function wideLeak(options: WorldOptions) {
  const site = await leakSite(options);
  const { world, clock, simulator, worker, event } = site;
  worker.paused = true;
  const racks = simulator.rackNames();
  const before = simulator.calls().length;
  await clock.run(Promise.all(racks.map((rack) => takeLeakEvent(event({ rack }), world.ports))));
  const calls = (rpc: RegExp) =>
    simulator
      .calls()
      .slice(before)
      .filter((call) => rpc.test(call.rpc));
  return { ...site, racks, calls };
}

describe("a leak on many racks", () => {
  it("puts every force-off ahead of any rack's marks, readings and records, which all follow", async () => {
    const { world, clock, worker, work, watch, calls, operations, thrown } = await wideLeak({ racks: 2 });
    void work({ rack: "r001" });
    await clock.advance(6 * SECOND);
    expect(calls(/PowerControl/)).toHaveLength(6);
    expect(calls(/HealthReport|PowerOption|Refresh/)).toEqual([]);
    expect(await operations()).toEqual([]);

    void work({ rack: "r002" });
    worker.paused = false;
    await watch(MINUTE);
    expect(calls(/PowerControl/)).toHaveLength(12);
    expect(await operations()).toMatchObject([{ state: "succeeded" }, { state: "succeeded" }]);
    expect(world.events("Leak Latched")).toHaveLength(2);
    for (const tray of world.truth({ type: "compute" }))
      expect(tray).toMatchObject({ desiredPower: "off", healthSources: expect.arrayContaining([LATCH_SOURCE]) });
    expect(thrown).toEqual([]);
  });

  it("does not wait for ever for a rack whose command is lost", async () => {
    const { world, clock, work } = await wideLeak({ racks: 2 });
    await clock.run(work({ rack: "r001" }));
    expect(world.truth({ type: "compute", rack: "r001" }).map((tray) => tray.desiredPower)).toEqual(
      Array(4).fill("off"),
    );
  });

  it.each([
    [1, 12],
    [2, 8],
  ])("on %i racks sends %i of a rack at once, and gets past BMCs that hang", async (racks, atOnce) => {
    const { world, clock, work, calls, off } = await wideLeak({ racks, rackShape: { compute: 10, nvswitch: 2 } });
    const trays = world.truth({ type: "compute", rack: "r001" });
    for (const { mac } of trays) world.fault("bmc_hangs", mac);
    void work({ rack: "r001" });
    await clock.advance(SECOND);
    expect(calls(/PowerControl/).filter(({ outcome }) => outcome === "pending")).toHaveLength(Math.min(atOnce, 10));

    await clock.advance(14 * SECOND);
    expect(calls(/PowerControl/)).toHaveLength(12);
    expect(off()).toEqual(world.truth({ type: "nvswitch", rack: "r001" }).map(({ mac }) => mac));
  });

  it("reads one pass's worth for the whole site, one after another, and the rest next", async () => {
    const site = await wideLeak({ racks: 3, rackShape: { compute: 18, nvswitch: 9 } });
    const { world, clock, worker, work, racks, calls } = site;
    let latchReads = 0;
    const { store } = world.ports;
    const get: typeof store.get = (key) => {
      if (key.pk === "LEAKS") latchReads++;
      return store.get(key);
    };
    const counted = intercepted(world.ports, (_, call) => call());
    worker.ports = {
      ...counted,
      store: new Proxy(counted.store, { get: (s, n) => (n === "get" ? get : Reflect.get(s, n)) }),
    };
    await clock.run(Promise.all(racks.map((rack) => work({ rack }))));
    expect(latchReads).toBeLessThan(27);
    await clock.advance(10 * SECOND);

    await clock.run(work({ rack: "r001", site: true }));
    expect(new Set(calls(/Refresh/).map(({ startedAt }) => startedAt)).size).toBe(67);
    await clock.run(work({ rack: "r001", site: true }));
    expect(new Set(calls(/Refresh/).flatMap(({ macs }) => macs)).size).toBe(81);
  });

  it("reads what is off less often as more is latched, but not what leaks or has stopped answering", async () => {
    const { world, clock, memory, trays, leak } = await leakSite();
    await leak(trays[1]);
    const { subjects } = await readRackLeaks(world.ports, "r001");
    const now = clock.now();
    const stretched = (mac: string, more = {}) => {
      const { stored, over = [] } = subjects.find(({ component }) => component?.id === mac) ?? {};
      if (!stored) throw new Error(`${mac} has no record`);
      const shutdown = { ...stored.value, offAt: now, stretch: stretchFor(1350), ...more };
      return { shutdown, wait: nextVisit(shutdown, over, memory.settings, now) - now };
    };
    expect([27, 160, 161, 13_500].map(stretchFor)).toEqual([1, 1, 2, 8]);
    expect(stretched(trays[0]).wait).toBe(320 * SECOND);
    expect(stretched(trays[1]).wait).toBeLessThanOrEqual(20 * SECOND);
    const silent = stretched(trays[0], { problem: { code: "bmc_unreachable", message: "Silent" } });
    expect(silent.wait).toBeLessThanOrEqual(40 * SECOND);
    // Off the beat, which may be the explorer's too.
    expect(stretched(trays[0], { problem: { code: "read_busy", message: "Busy" } }).wait).toBe(0);
    const isLostAfter = (seconds: number) => isLostFromSight(silent.shutdown, memory.settings, now + seconds * SECOND);
    expect([330, 501].map(isLostAfter)).toEqual([false, true]);
  });

  it("spreads racks with like names over the work index", () => {
    const shards = Array.from({ length: 50 }, (_, rack) => workEntry(`SHUTDOWN#r0${rack + 10}`, 0).partition);
    for (const shard of shards) expect(shards.filter((each) => each === shard).length).toBeLessThan(8);
  });
});
