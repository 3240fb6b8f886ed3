import { describe, expect, it } from "vitest";
import { LEAK_SOURCES } from "../../shared/inventory/latches/leak-reports.ts";
import { watchPass } from "../../shared/leaks/index.ts";
import { readShutdowns } from "../../shared/leaks/shutdown/record.ts";
import { leakEventSchemas } from "../../shared/leaks/views.ts";
import { CALLER, MINUTE, SECOND } from "../simulation/world.ts";
import { intercepted, leakSite } from "./site.ts";

const refusal = (status: number, words: string) => ({ status, body: { detail: expect.stringContaining(words) } });

describe("clearing a latch", () => {
  it("waits for a dry sensor, records who and why, and powers nothing on", async () => {
    const { world, clock, trays, leak, watch, clear, off, sends } = await leakSite();
    world.fault("power_manager");
    await leak(trays[1]);
    expect(await clear(trays[1])).toMatchObject(refusal(409, "still reports"));
    expect(await clear("r001")).toMatchObject(refusal(409, "still reports"));

    world.fault("leak", trays[1], false);
    expect(await world.api("DELETE", `/v1/admin/leaks/${trays[1]}`)).toMatchObject(refusal(400, "reason"));
    expect(await clear(trays[0])).toMatchObject(refusal(409, trays[1]));
    expect(await clear(trays[3])).toMatchObject(refusal(404, "No leak latch"));
    await world.ok("DELETE", `/v1/admin/leaks/${trays[1]}?reason=Look&dryRun=true`);
    expect((await clear(trays[1])).status).toBe(200);
    await watch(15 * MINUTE);
    await world.sweep();
    await clock.advance(SECOND);

    expect(world.events("Leak Cleared").map((e) => leakEventSchemas["Leak Cleared"].parse(e))).toMatchObject([
      { component: trays[1], clearedBy: CALLER, reason: "Dried", basis: "dry" },
    ]);
    expect(off()).toEqual(trays.slice(0, 2));
    expect(await readShutdowns(world.ports.store, "r001")).toEqual([]);

    expect((await world.run({ action: "power_on", target: { racks: ["r001"] } })).state).toBe("succeeded");
    await leak(trays[1]);
    expect(off()).toEqual(trays.slice(0, 2));
    expect(sends(trays[1])).toBe(3);
  });

  it("clears nothing while NICo is unreachable or the sensor's report is missing", async () => {
    const { world, clock, trays, leak, clear, leaks } = await leakSite();
    await leak(trays[0]);
    const manager = world.ports.managers.get("compute");
    for (const mark of LEAK_SOURCES) await clock.run(manager.undo({ id: trays[0] }, { mark }));
    expect(await clear(trays[0])).toMatchObject(refusal(409, "does not say that it is dry"));
    world.fault("nico_down");
    expect(await clear(trays[0])).toMatchObject(refusal(503, "nothing was cleared"));
    expect((await leaks()).items).toHaveLength(1);
  });

  it.each(["old MAC", "new MAC", "rack"])("works by the %s after the tray was replaced", async (ref) => {
    const { world, trays, leak, clear } = await leakSite();
    await leak(trays[1]);
    const successor = world.simulator.swapTray(trays[1]);
    await world.ok("PUT", `/v1/racks/r001?replaceLatched=${trays[1]}`, world.simulator.manifest("r001"));
    expect((await world.ok("GET", `/v1/components/${successor}`)).leak).not.toBeNull();
    const { body } = await clear({ "old MAC": trays[1], "new MAC": successor }[ref] ?? "r001");
    expect(body).toMatchObject({ cleared: [{ basis: "replaced" }], remaining: [] });
  });

  it.each([true, false])("takes no mistyped MAC for a replacement, with the refresh call: %s", async (hasRefresh) => {
    const { world, trays, leak, clear } = await leakSite();
    world.fault("no_refresh_rpc", undefined, !hasRefresh);
    await leak(trays[1]);
    const mistyped = JSON.stringify(world.simulator.manifest("r001")).replace(
      new RegExp(trays[1], "i"),
      "0a:00:99:00:00:01",
    );
    await world.ok("PUT", `/v1/racks/r001?replaceLatched=${trays[1]}`, JSON.parse(mistyped));

    expect(await clear("r001")).toMatchObject(refusal(409, "its BMC still answers"));
  });

  it("works after a replacement on a Core without the refresh call, once the explorer has been round", async () => {
    const { world, trays, leak, watch, clear } = await leakSite();
    world.fault("no_refresh_rpc");
    await leak(trays[1]);
    world.simulator.swapTray(trays[1]);
    await world.ok("PUT", `/v1/racks/r001?replaceLatched=${trays[1]}`, world.simulator.manifest("r001"));
    await watch(5 * MINUTE);

    expect((await clear("r001")).body).toMatchObject({ cleared: [{ basis: "replaced" }] });
  });

  it("must come before an import that drops a latched tray and puts none in its place", async () => {
    const { world, trays, leak, clear } = await leakSite();
    await leak(trays[1]);
    const manifest = world.simulator.manifest("r001");
    const without = (mac: string) => ({
      ...manifest,
      components: manifest.components.filter((component) => !JSON.stringify(component).toLowerCase().includes(mac)),
    });

    for (const mac of [trays[0], trays[1]])
      expect(await world.api("PUT", "/v1/racks/r001", without(mac))).toMatchObject(refusal(409, "under a leak latch"));
    await world.ok("PUT", "/v1/racks/r001", without(trays[3]));
    world.fault("leak", trays[1], false);
    await clear(trays[1]);
    await world.ok("PUT", "/v1/racks/r001", without(trays[1]));
  });

  it("works once the tray is gone", async () => {
    const { world, trays, leak, clear } = await leakSite();
    await leak(trays[1]);
    world.fault("tray_removed", trays[1]);
    expect((await clear(trays[1])).body).toMatchObject({ cleared: [{ basis: "gone" }] });
  });

  it("leaves the rack's other latches when a component is named", async () => {
    const { world, trays, leak, clear, leaks } = await leakSite();
    world.fault("leak", trays[0]);
    await leak(trays[1]);
    world.fault("leak", trays[1], false);
    expect((await clear(trays[1])).body.remaining).toHaveLength(2);
    expect((await clear("r001")).status).toBe(409);
    world.fault("leak", trays[0], false);
    expect((await clear("r001")).body.cleared).toHaveLength(2);
    expect((await leaks()).items).toEqual([]);
  });

  it("does not take a rack's broken sensor for a dry one", async () => {
    const { world, trays, watch, clear } = await leakSite();
    world.fault("rack_leak", trays[0]);
    await watch(MINUTE);
    expect(await clear("r001")).toMatchObject(refusal(409, "still reports"));
    world.fault("rack_leak", trays[0], false);
    world.fault("leak_sensor_fault", trays[0]);
    expect(await clear("r001")).toMatchObject(refusal(409, "broken"));
    world.fault("leak_sensor_fault", trays[0], false);
    expect((await clear("r001")).status).toBe(200);
  });

  it.each(["component", "rack"])("ignores an older event for a %s, unless NICo confirms it", async (kind) => {
    const { world, clock, trays, report, event, watch, clear, leaks } = await leakSite();
    const ref = kind === "rack" ? "r001" : trays[0];
    const [first, late] = [event({ [kind]: ref }), event({ [kind]: ref })];
    await report(first);
    await watch(MINUTE);
    expect((await clear(ref)).body).toMatchObject({ cleared: [{ basis: "no_sensor" }] });
    await clock.advance(SECOND);

    await report(first);
    await report(late);
    expect((await leaks()).items).toEqual([]);
    world.fault(kind === "rack" ? "rack_leak" : "leak", trays[0]);
    await report(late);
    expect((await leaks()).items).toHaveLength(1);
  });

  it("takes an event in the very second of the clear as new", async () => {
    const { clock, trays, report, event, clear, leaks } = await leakSite();
    await report(event({ component: trays[0] }));
    await clock.advance(MINUTE + 100 - (clock.now() % SECOND));
    await clear(trays[0]);
    await clock.advance(10);
    const next = event({ component: trays[0] });
    await report({ ...next, time: next.time.replace(/\.\d+/, "") });
    expect((await leaks()).items).toHaveLength(1);
  });

  it("is not undone by a pass that saw the leak before it", async () => {
    const { world, clock, trays, leak, clear, leaks } = await leakSite();
    await leak(trays[0]);
    const slow = intercepted(world.ports, (_name, call) => clock.sleep(2 * SECOND).then(call));
    const pass = watchPass(slow);
    await clock.advance(SECOND);
    world.fault("leak", trays[0], false);
    expect((await clear(trays[0])).status).toBe(200);
    await clock.run(pass);
    expect((await leaks()).items).toEqual([]);
  });

  it("stops a shutdown that is still queued, or still looking for the tray", async () => {
    const { world, clock, worker, work, trays, report, event, watch, clear, operations } = await leakSite();
    worker.ports = intercepted(world.ports, (name, call) =>
      name === "nico.locateAll" ? clock.sleep(5 * SECOND).then(call) : call(),
    );
    await report(event({ component: trays[0] }));
    await clock.advance(SECOND);
    expect((await clear(trays[0])).status).toBe(200);
    await clock.run(work({ rack: "r001" }));
    await watch(MINUTE);
    expect(world.powerCalls()).toEqual([]);
    expect(await operations()).toMatchObject([
      { state: expect.stringMatching(/cancelled|failed/), counts: { cancelled: 1 } },
    ]);
  });
});
