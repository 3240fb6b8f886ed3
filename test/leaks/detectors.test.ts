import { describe, expect, it } from "vitest";
import { latchKey, rackLatches } from "../../shared/inventory/latches/latches.ts";
import { syncInventory } from "../../shared/inventory/sync/sync.ts";
import { MINUTE, type WorldOptions } from "../simulation/world.ts";
import { leakSite } from "./site.ts";

const SITES: [string, WorldOptions][] = [
  ["May 2026", { core: "flat" }],
  ["July 2026", { core: "nested" }],
  ["July 2026 with NVUE sensors", { core: "nested", nvueCollector: true }],
];
const refused = (code: string, words = "") => ({ status: 409, body: { code, detail: expect.stringContaining(words) } });
const shown = (basis: string) =>
  basis === "unproven" ? { basis: "no_sensor", unproven: true } : { basis, unproven: false };
const cleared = (...bases: string[]) => ({ status: 200, body: { cleared: bases.map(shown) } });

describe("a detector that dies while it is wet", () => {
  it.each(SITES)("keeps its tray latched until it reads dry, on %s", async (_, options) => {
    const { world, trays, leak, watch, clear } = await leakSite(options);
    await leak(trays[1]);
    world.fault("leak_detector_unreadable", trays[1]);
    await watch(MINUTE);
    expect(await clear(trays[1])).toMatchObject(refused("sensor_silent", "LeakDetector_ColdPlate"));

    world.fault("leak", trays[1], false);
    expect(await clear("r001")).toMatchObject(refused("sensor_silent"));
    world.fault("leak_detector_unreadable", trays[1], false);
    expect(await clear(trays[1])).toMatchObject(cleared("dry"));
  });

  it.each(SITES)("keeps its switch latched until it reads dry, on %s", async (_, options) => {
    const { world, leak, clear } = await leakSite(options);
    const mac = world.mac("nvswitch");
    await leak(mac);
    world.fault("leak_detector_unreadable", mac);
    world.fault("leak", mac, false);
    expect(await clear(mac)).toMatchObject(refused("still_leaking"));
    world.fault("leak_detector_unreadable", mac, false);
    expect(await clear(mac)).toMatchObject(cleared("dry"));
  });

  it("keeps the latch of a rack that its trays raised", async () => {
    const { world, trays, leak, clear, leaks } = await leakSite();
    world.fault("leak", trays[0]);
    await leak(trays[1]);
    const { latchId } = (await leaks()).items.find(({ origin }: { origin: unknown }) => origin === null);
    world.fault("leak", trays[0], false);
    world.fault("leak_detector_unreadable", trays[1]);
    expect(await clear(latchId)).toMatchObject(refused("sensor_silent"));

    world.fault("leak", trays[1], false);
    world.fault("leak_detector_unreadable", trays[1], false);
    for (const ref of [trays[0], trays[1], latchId]) expect(await clear(ref)).toMatchObject(cleared("dry"));
  });

  it("does not stand in the way of the tray's replacement", async () => {
    const { world, trays, leak, clear } = await leakSite();
    await leak(trays[1]);
    world.fault("leak_detector_unreadable", trays[1]);
    world.simulator.swapTray(trays[1]);
    await world.ok("PUT", `/v1/racks/r001?replaceLatched=${trays[1]}`, world.simulator.manifest("r001"));
    expect(await clear("r001")).toMatchObject(cleared("replaced"));
  });

  it("is not taken for a replaced one because a MAC was mistyped", async () => {
    const { world, trays, leak, clear } = await leakSite();
    await leak(trays[1]);
    world.fault("leak_detector_unreadable", trays[1]);
    const manifest = JSON.stringify(world.simulator.manifest("r001"));
    await world.ok(
      "PUT",
      `/v1/racks/r001?replaceLatched=${trays[1]}`,
      JSON.parse(manifest.replace(new RegExp(trays[1], "i"), "0a:00:99:00:00:01")),
    );
    expect(await clear("r001")).toMatchObject(refused("sensor_silent", "its BMC still answers"));
  });
});

describe("proof that a leak is over", () => {
  it("waits for a silent BMC", async () => {
    const { world, trays, leak, watch, clear } = await leakSite();
    await leak(trays[0]);
    world.fault("bmc_down", trays[0]);
    world.fault("leak", trays[0], false);
    await watch(5 * MINUTE);
    expect(await clear(trays[0])).toMatchObject(refused("still_leaking"));
    world.fault("bmc_down", trays[0], false);
    await watch(3 * MINUTE);
    expect(await clear(trays[0])).toMatchObject(cleared("dry"));
  });

  it("waits for a Replace report to go", async () => {
    const { world, trays, leak, clear } = await leakSite();
    await leak(trays[0]);
    world.fault("foreign_replace_report", trays[0]);
    world.fault("leak", trays[0], false);
    expect(await clear(trays[0])).toMatchObject(refused("sensor_silent", "site-admin"));
    world.fault("foreign_replace_report", trays[0], false);
    expect(await clear(trays[0])).toMatchObject(cleared("dry"));
  });

  it.each(["at once", "one by one"])("is not claimed on a site that hides detectors, cleared %s", async (how) => {
    const { world, trays, leak, clear } = await leakSite({ hardwareHealthReports: "disabled" });
    world.fault("leak", trays[0]);
    await leak(trays[1]);
    expect(await clear("r001")).toMatchObject(refused("still_leaking"));
    for (const mac of trays.slice(0, 2)) world.fault("leak", mac, false);

    if (how === "at once") expect(await clear("r001")).toMatchObject(cleared("unproven", "unproven", "unproven"));
    else for (const ref of [trays[0], trays[1], "r001"]) expect(await clear(ref)).toMatchObject(cleared("unproven"));
  });

  it.each([
    ["has dried already", 0, "unproven"],
    ["is seen wet again", MINUTE, "dry"],
  ])("is what can be had for a latch that names no detector and %s", async (_, watched, basis) => {
    const { world, clock, trays, leak, watch, clear, leaks } = await leakSite();
    await leak(trays[0]);
    const sensed = { alerts: ["BmcLeakDetection"] };
    await clock.run(
      rackLatches.update(
        world.ports.store,
        latchKey("r001"),
        (record) => record && { ...record, latches: record.latches.map((latch) => ({ ...latch, sensed })) },
      ),
    );
    await watch(watched);
    expect((await leaks()).items).toMatchObject([{ component: trays[0] }]);
    expect(await clear(trays[0])).toMatchObject(refused("still_leaking"));
    world.fault("leak", trays[0], false);
    expect(await clear(trays[0])).toMatchObject(cleared(basis));
  });
});

describe("while the component manager is down", () => {
  it("a rack's leak is still confirmed, shut down and cleared", async () => {
    const { world, clock, trays, report, event, watch, clear, leaks, off } = await leakSite();
    world.fault("component_manager_down");
    const late = event({ rack: "r001" });
    await report(event({ rack: "r001" }));
    expect(await clear("r001")).toMatchObject(cleared("no_sensor"));
    await clock.advance(MINUTE);

    world.fault("rack_leak", trays[0]);
    await report(late);
    expect((await leaks()).items).toMatchObject([{ origin: null }]);
    await watch(MINUTE);
    expect(off()).toEqual(expect.arrayContaining(trays));
    expect(await clear("r001")).toMatchObject(refused("still_leaking"));
    world.fault("rack_leak", trays[0], false);
    expect(await clear("r001")).toMatchObject(cleared("dry"));
  });

  it("a switch's latch is still cleared", async () => {
    const { world, leak, clear } = await leakSite();
    world.fault("component_manager_down");
    await leak(world.mac("nvswitch"));
    world.fault("leak", world.mac("nvswitch"), false);
    expect(await clear("r001")).toMatchObject(cleared("dry"));
  });
});

describe("a switch", () => {
  it.each(SITES)("that is wet is latched and switched off, on %s", async (_, options) => {
    const { world, leak, leaks, off } = await leakSite(options);
    const mac = world.mac("nvswitch");
    await leak(mac);
    expect((await leaks()).items).toMatchObject([{ component: mac, detectors: expect.any(Array) }]);
    expect((await leaks()).items[0].detectors).toContain("LeakDetector_Chassis");
    expect(off()).toContain(mac);
  });

  it("that is wet shows in the preview of an adoption", async () => {
    const { world } = await leakSite();
    world.fault("leak", world.mac("nvswitch"));
    const { items } = await world.ok("GET", "/v1/nico/racks");
    expect(items).toMatchObject([{ leaks: [{ origin: { id: world.mac("nvswitch") } }] }]);
  });

  it("whose NVUE sensor has failed is no leak", async () => {
    const { world, watch, leaks } = await leakSite({ core: "nested", nvueCollector: true });
    world.fault("leak_detector_unreadable", world.mac("nvswitch"));
    await watch(MINUTE);
    expect((await leaks()).items).toEqual([]);
  });

  it.each(SITES)("that no detector reports on is unwatched until one does, on %s", async (_, options) => {
    const { world, clock, leaks } = await leakSite(options);
    const mac = world.mac("nvswitch", 1);
    const unwatched = async () => {
      await clock.run(syncInventory(world.ports));
      return (await leaks()).unwatched;
    };
    expect(await unwatched()).toEqual({ total: 0, items: [] });
    world.fault("leak_detector_unreadable", mac);
    const listed = { total: 1, items: [{ id: mac, type: "nvswitch", rack: "r001" }] };
    expect(await unwatched()).toMatchObject(listed);
    world.fault("nico_down");
    expect(await unwatched()).toMatchObject(listed);

    world.fault("nico_down", undefined, false);
    world.fault("leak_detector_unreadable", mac, false);
    expect(await unwatched()).toEqual({ total: 0, items: [] });
  });
});
