import { describe, expect, it } from "vitest";
import { WATCH_MARGIN_MS } from "../../shared/leaks/constants.ts";
import { listLeakAlerts, standIn, takeLeakEvent, watchLeaks, watchPass } from "../../shared/leaks/index.ts";
import { leakEventSchemas } from "../../shared/leaks/views.ts";
import { MINUTE, SECOND } from "../simulation/world.ts";
import { intercepted, leakSite } from "./site.ts";

describe("the leak watch", () => {
  async function watching() {
    const site = await leakSite();
    const { world, clock } = site;
    const running = { count: 0 };
    const start = (ms = 4 * MINUTE) => {
      const end = clock.now() + ms;
      running.count++;
      return watchLeaks(world.ports, () => end - clock.now()).finally(() => running.count--);
    };
    const passes = () =>
      world.simulator.calls().flatMap(({ rpc, startedAt }) => (rpc === "FindRackIds" ? startedAt : []));
    const longestGap = () => Math.max(...[...passes(), clock.now()].map((at, i, all) => at - (all[i - 1] ?? at)));
    return { ...site, running, start, passes, longestGap };
  }

  it("hands over without a gap, through late, doubled and missing ticks", async () => {
    const { clock, start, running, longestGap } = await watching();
    for (const wait of [61, 58, 0, 60, 170, 63]) {
      void start();
      await clock.advance(wait * SECOND);
      if (wait > 0) expect(running.count).toBe(1);
    }
    expect(longestGap()).toBeLessThanOrEqual(5 * SECOND);
  });

  it("makes one pass when it has no time, and leaves the running watch in place", async () => {
    const { clock, start, running, passes } = await watching();
    await clock.run(start(WATCH_MARGIN_MS));
    expect(passes()).toHaveLength(1);

    void start();
    await clock.advance(SECOND);
    await clock.run(start(WATCH_MARGIN_MS));
    await clock.advance(MINUTE);
    expect(running.count).toBe(1);
    await clock.advance(3 * MINUTE);
    expect(running.count).toBe(0);
  });

  it("is stood in for after a crash, until the next tick", async () => {
    const { world, clock, start, trays, off, passes } = await watching();
    let isOver = false;
    void standIn(world.ports).then(() => {
      isOver = true;
    });
    await clock.advance(20 * SECOND);
    world.fault("leak", trays[0]);
    await clock.advance(40 * SECOND);
    expect([off(), passes().length >= 12, isOver]).toEqual([[trays[0]], true, false]);

    void start();
    await clock.advance(11 * SECOND);
    expect(isOver).toBe(true);
  });

  it("says that it is blind until it has run, while NICo is away, and once it has stopped", async () => {
    const { world, clock, start, leaks } = await watching();
    const seen = [(await leaks()).detection];
    void start();
    for (const isDown of [false, true, false]) {
      world.fault("nico_down", undefined, isDown);
      await clock.advance(MINUTE);
      seen.push((await leaks()).detection);
    }
    await clock.advance(2 * MINUTE);
    seen.push((await leaks()).detection);
    expect(seen.map(({ blind }) => blind)).toEqual([true, false, true, false, true]);
    expect(seen[1]).toMatchObject({ armed: true, at: expect.any(String), cause: null });
  });

  it("outlasts NICo's absence", async () => {
    const { world, clock, start, trays, off } = await watching();
    world.fault("nico_down");
    void start();
    await clock.advance(MINUTE);
    world.fault("leak", trays[0]);
    world.fault("nico_down", undefined, false);
    await clock.advance(11 * SECOND);
    expect(off()).toEqual([trays[0]]);
  });

  it("costs a dry site four small reads and six NICo calls a pass", async () => {
    const { world, clock } = await leakSite({ racks: 3 });
    const calls: string[] = [];
    const before = world.simulator.calls().length;
    const counted = intercepted(world.ports, (name, call) => {
      calls.push(name);
      return call();
    });
    await clock.run(watchPass(counted));
    expect(calls.sort()).toEqual(["store.get", "store.get", "store.get", "store.queryIndex"]);
    expect(world.simulator.calls().length - before).toBe(6);
  });

  it("finds a rack by its members when the names differ, or are swapped", async () => {
    const { world, trays, watch, leaks, off } = await leakSite({ racks: 2 });
    for (const rack of ["r001", "r002"]) await world.ok("DELETE", `/v1/racks/${rack}`);
    for (const [theirs, name] of Object.entries({ r001: "r002", r002: "r001" })) {
      const manifest = world.simulator.manifest(theirs);
      await world.ok("PUT", `/v1/racks/${name}`, { ...manifest, info: { ...manifest.info, name } });
    }
    world.fault("rack_leak", trays[0]);
    await watch(30 * SECOND);
    expect((await leaks()).items).toMatchObject([{ rack: "r002", origin: null }]);
    expect(off()).toEqual(expect.arrayContaining(trays));
    expect(off()).toHaveLength(6);
  });

  it("sees a leak that the site hides from aggregate health", async () => {
    const { trays, leak, off } = await leakSite({ hardwareHealthReports: "disabled", core: "nested" });
    await leak(trays[0]);
    expect(off()).toEqual([trays[0]]);
  });

  it("alerts once for a broken sensor, and latches nothing", async () => {
    const { world, clock, trays, watch, leaks } = await leakSite();
    world.fault("leak_sensor_fault", trays[0]);
    await watch(MINUTE);
    expect(await leaks()).toMatchObject({ items: [], alerts: [{ kind: "sensor_fault", racks: ["r001"] }] });
    expect(world.events("Leak Alert").map((e) => leakEventSchemas["Leak Alert"].parse(e))).toHaveLength(1);
    expect(world.powerCalls()).toEqual([]);

    world.fault("leak_sensor_fault", trays[0], false);
    await watch(5 * SECOND);
    expect(await listLeakAlerts(world.ports.store, clock.now())).toEqual([]);
  });

  it("is loud about a leak in a rack that was never imported", async () => {
    const { world, memory, trays, leak, leaks } = await leakSite();
    await world.ok("DELETE", "/v1/racks/r001");
    world.fault("rack_leak", trays[0]);
    await leak(trays[0]);
    expect(world.events("Leak Alert").map(({ kind }) => kind)).toEqual(["unknown_hardware", "unknown_hardware"]);
    expect(JSON.stringify((await leaks()).alerts)).toContain(trays[0]);
    expect(JSON.stringify(memory.log)).toContain("LeaksUnplaced");
    expect(world.powerCalls()).toEqual([]);
  });
});

describe("a Leak Reported event", () => {
  it("latches once however often it arrives, and does not mind extra fields", async () => {
    const { world, report, event, watch, off, sends } = await leakSite();
    const envelope = event({ rack: "r001", severity: "high" });
    await world.clock.run(Promise.all([1, 2].map(() => takeLeakEvent(envelope, world.ports))));
    await watch(MINUTE);
    await report(envelope);
    expect(new Set(world.events("Leak Latched").map(({ eventId }) => eventId)).size).toBe(1);
    expect(off().map(sends)).toEqual([1, 1, 1, 1, 1, 1]);
  });

  it("knows a tray by a NICo id that the inventory has not seen", async () => {
    const { world, clock, trays, report, event, leaks } = await leakSite();
    world.fault("new_id", trays[1]);
    const { nicoId } = await clock.run(world.ports.managers.get("compute").locate({ id: trays[1] }));
    await report(event({ component: nicoId }));
    expect((await leaks()).items).toMatchObject([{ component: trays[1], reportedBy: "event:123456789012:bms" }]);
  });

  it.each([
    [{}, "needs component or rack"],
    [{ component: 7 }, "detail.component"],
    [{ component: "nobody" }, '"nobody"'],
    [{ rack: "r999" }, '"r999"'],
    [null, "detail"],
  ])("raises one alert for %j", async (detail, words) => {
    const { world, report, event, leaks } = await leakSite();
    const envelope = event(detail);
    await report(envelope);
    await report(envelope);
    const alert = { kind: "bad_report", subject: envelope.id, message: expect.stringContaining(words) };
    expect(world.events("Leak Alert")).toMatchObject([alert]);
    expect(await leaks()).toMatchObject({ items: [], alerts: [alert] });
  });
});
