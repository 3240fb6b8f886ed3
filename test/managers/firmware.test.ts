import { describe, expect, it } from "vitest";
import type { Result, Undo } from "../../index.ts";
import {
  DESIRED_TRAY_FIRMWARE,
  OLD_SHELF_PMC_VERSION,
  SHELF_PMC_VERSION,
  SWITCH_BUNDLE,
} from "../../local/nico/index.ts";
import { judgeTray } from "../../shared/managers/compute/firmware-status.ts";
import { toReading } from "../../shared/managers/readings.ts";
import { all, CORES, createSite, MINUTE, outcomes } from "./site.ts";

const HOUR = 60 * MINUTE;
const states = (answers: { state?: unknown }[]) => answers.map(({ state }) => state);

describe.each(CORES)("tray firmware on a %s Core", (core) => {
  it("updates a rack through NICo's ten slots, and can put everything back", async () => {
    const site = createSite({ core });
    const macs = site.macs("compute");

    const results = await site.run(site.trays.firmwareControl(macs));
    expect(outcomes(results)).toEqual(all(18, "accepted"));
    await site.clock.advance(8 * MINUTE);
    const midway = await site.run(site.trays.getFirmwareStatus(macs));
    expect(midway.filter(({ state }) => state === "flashing")).toHaveLength(10);
    expect(midway.filter(({ state }) => state !== "flashing")).toMatchObject(
      all(8, { state: "outdated", slots: "full" }),
    );

    await site.clock.advance(2 * HOUR);
    expect(states(await site.run(site.trays.getFirmwareStatus(macs)))).toEqual(all(18, "current"));
    for (const result of results) await site.run(site.trays.undo(result, result.undo ?? {}));
    expect(site.truth("compute")).toMatchObject(
      all(18, { firmwareCurrent: true, autoUpdate: null, windowOpen: false }),
    );

    const again = await site.traced(() => site.trays.firmwareControl(macs));
    expect(outcomes(again.result)).toEqual(all(18, "unchanged"));
    expect(again.rpcs).not.toContain("SetFirmwareUpdateTimeWindow");
  });

  it("refuses an unknown version at once, naming what is on offer", async () => {
    const site = createSite({ core });

    await expect(
      site.run(site.trays.firmwareControl(site.macs("compute"), { versions: { bmc: "9.9" } })),
    ).rejects.toMatchObject({
      code: "unknown_firmware",
      message: expect.stringContaining(DESIRED_TRAY_FIRMWARE.bmc),
    });
    expect(site.simulator.calls()).toHaveLength(1);
  });

  it.each([
    ["another model's version", {}, { bmc: "7.10.30.00" }, "host_models"],
    ["an update limit of 0", { updateSlots: 0 }, {}, "max_concurrent_machine_updates"],
  ])("names the setting behind %s", async (_, options, versions, setting) => {
    const site = createSite({ core, ...options });

    expect(await site.run(site.trays.firmwareControl([site.mac("compute")], { versions }))).toMatchObject([
      { outcome: "refused", error: { code: "firmware_unsupported", message: expect.stringContaining(setting) } },
    ]);
    expect(site.truth("compute")[0]).toMatchObject({ autoUpdate: null, windowOpen: false });
  });

  it.each([true, false])("starts nothing before a future window (explicit start: %s)", async (needsExplicitStart) => {
    const site = createSite({ core, needsExplicitStart });
    const mac = site.mac("compute");
    const window = { start: site.clock.now() + 3 * HOUR, end: new Date(site.clock.now() + 6 * HOUR) };

    const [result] = await site.run(site.trays.firmwareControl([mac], { window }));
    await site.clock.advance(3 * HOUR - MINUTE);
    expect(site.truthOf(mac)).toMatchObject({ nicoState: "Ready", firmwareCurrent: false });
    await site.clock.advance(2 * HOUR);

    expect(result?.error?.code ?? result?.outcome).toBe(needsExplicitStart ? "accepted" : "window_not_honoured");
    expect(site.truthOf(mac)?.firmwareCurrent).toBe(needsExplicitStart);
  });

  it.each([
    { start: 4e12 },
    { end: 4e12 },
    { start: 4e12, end: 4e12 },
    { start: 1, end: 2 },
    { start: Number.NaN, end: 4e12 },
  ])("refuses the window %o", async (window) => {
    const site = createSite({ core });
    await expect(site.trays.firmwareControl(site.macs("compute"), { window })).rejects.toMatchObject({
      code: "invalid_window",
    });
  });

  it("names a tray that is off or has a tenant, and goes on with the rest", async () => {
    const site = createSite({ core });
    const macs = site.macs("compute").slice(0, 3);
    site.fault("powered_off_by_hand", macs[0]);
    site.fault("tenant", macs[1]);

    const results = await site.run(site.trays.firmwareControl(macs));

    expect(results.map(({ error, outcome }) => error?.code ?? outcome)).toEqual([
      "powered_off",
      "tenant_assigned",
      "accepted",
    ]);
  });

  it("gives the part and reason of a failure, and does not count a failed update as a busy slot", async () => {
    const site = createSite({ core, updateSlots: 1 });
    const macs = site.macs("compute").slice(0, 2);
    site.fault("firmware_fails", macs[0]);
    await site.run(site.trays.firmwareControl(macs));
    await site.clock.advance(30 * MINUTE);

    const seen = await site.run(
      site.trays.survey(
        macs.map((id) => ({ id })),
        { versions: {} },
      ),
    );

    expect(seen).toMatchObject([
      {
        flashing: false,
        firmware: { state: "failed", message: expect.stringMatching(/bmc.*verification failed.*retries/) },
      },
      { firmware: { state: "outdated", slots: "free" } },
    ]);
  });

  it("is not misled by update_complete from an earlier update", async () => {
    const site = createSite({ core });
    const mac = site.mac("compute");
    const [result] = await site.run(site.trays.firmwareControl([mac]));
    await site.clock.advance(HOUR);
    await site.run(site.trays.undo({ id: mac }, { autoUpdate: result?.undo?.autoUpdate }));
    site.fault("old_firmware", mac);

    const [machine] = await site.run(site.nico.machines([site.truthOf(mac)?.nicoId ?? ""]));
    expect(machine?.updateComplete).toBe(true);
    expect(states(await site.run(site.trays.getFirmwareStatus([mac])))).toEqual(["outdated"]);
  });

  it("falls back on update_complete in the loop, and never in the primitive, when a report has no versions", async () => {
    const site = createSite({ core });
    const [updated, untouched] = site.macs("compute") as [string, string];
    await site.run(site.trays.firmwareControl([updated]));
    await site.clock.advance(HOUR);
    const endpoints = site.nico.endpoints.bind(site.nico);
    site.nico.endpoints = async (addresses) => (await endpoints(addresses)).map((each) => ({ ...each, versions: {} }));

    expect(await site.run(site.trays.getFirmwareStatus([updated, untouched]))).toMatchObject([
      { state: "current", basis: "update_complete" },
      { state: "unknown" },
    ]);
    const seen = await site.run(site.trays.observe({ id: updated }, { fresh: false, firmware: { versions: {} } }));
    expect(seen.firmware?.state).toBe("unknown");
  });

  it("records its undo once, and sends nothing if that fails", async () => {
    const site = createSite({ core });
    const presence = await site.run(site.trays.locate({ id: site.mac("compute") }));
    const recorded: Undo[] = [];
    const failure = new Error("the table is away");
    const beforeSend = async (undo: Undo) => {
      recorded.push(undo);
      throw failure;
    };
    const window = { start: site.clock.now(), end: site.clock.now() + HOUR };

    await expect(site.run(site.trays.startFirmware(presence, { versions: {}, window, beforeSend }))).rejects.toBe(
      failure,
    );

    expect(recorded).toEqual([{ window: true, autoUpdate: "unset" }]);
    expect(site.truthOf(presence.id)).toMatchObject({ autoUpdate: null, windowOpen: false });
  });
});

describe("judging a tray", () => {
  const entry = {
    $typeName: "forge.DesiredFirmwareVersionEntry",
    vendor: "nvidia",
    model: "GB200",
    componentVersions: { bmc: "2" },
  } as const;
  const endpoint = {
    address: "10.0.0.1",
    revision: 1,
    explorationRequested: false,
    explored: true,
    inventory: {},
    vendor: "nvidia",
    model: "GB200",
    versions: { bmc: "2" },
  };

  it.each([
    [{}, "current"],
    [{ error: "Unreachable" }, "unknown"],
    [{ vendor: "dell" }, "unsupported"],
    [{ model: "gb200" }, "current"],
    [{ model: "gb200", versions: { bmc: "1" } }, "unsupported"],
  ])("takes a report with %o as %s", (change, state) => {
    expect(judgeTray({ reading: toReading({ ...endpoint, ...change }) }, [entry], {}).state).toBe(state);
  });
});

describe.each(CORES)("switch and shelf firmware on a %s Core", (core) => {
  const kinds = [
    ["nvswitch", { bundle: SWITCH_BUNDLE }],
    ["powershelf", { pmc: SHELF_PMC_VERSION }],
  ] as const;

  function deviceOn(type: "nvswitch" | "powershelf", versions: Record<string, string>) {
    const site = createSite({ core });
    const manager = site.registry.get(type);
    const mac = site.mac(type);
    const update = (wanted = versions) => site.run(manager.firmwareControl([mac], { versions: wanted }));
    const status = async (results: Result[], wanted = versions) =>
      (await site.run(manager.getFirmwareStatus(results, { versions: wanted })))[0];
    return { site, manager, mac, update, status };
  }

  it.each(kinds)("follows a %s from queued to current", async (type, versions) => {
    const { site, mac, update, status } = deviceOn(type, versions);

    const results = await update();
    expect((await status(results))?.state).toBe("queued");
    expect(await update()).toMatchObject([{ outcome: "refused", error: { code: "firmware_in_progress" } }]);
    await site.clock.advance(5 * MINUTE);
    expect((await status(results))?.state).toBe("flashing");
    await site.clock.advance(HOUR);

    expect((await status(results))?.state).toBe("current");
    expect(site.truthOf(mac)?.firmwareCurrent).toBe(true);
  });

  it.each(kinds)("does not take a %s's old failure for the next update's", async (type, versions) => {
    const { site, mac, update, status } = deviceOn(type, versions);
    site.fault("firmware_fails", mac);
    const first = await update();
    await site.clock.advance(HOUR);
    expect(await status(first)).toMatchObject({
      state: "failed",
      message: expect.stringContaining(type === "nvswitch" ? "verification failed" : "NICo gives no reason"),
    });

    site.fault("firmware_fails", mac, false);
    const second = await update();
    expect((await status(second))?.state).toBe("queued");
    await site.clock.advance(HOUR);
    expect((await status(second))?.state).toBe("current");
  });

  it.each(kinds)("does not take a %s's old success for an update that was never sent", async (type, versions) => {
    const { site, manager, mac, update, status } = deviceOn(type, versions);
    await update();
    await site.clock.advance(HOUR);
    site.fault("old_firmware", mac);
    let receipt: string | undefined;
    const beforeSend = async (_: Undo, given?: string) => {
      receipt = given;
      throw new Error("crashed");
    };
    const presence = await site.run(manager.locate({ id: mac }));
    const start = { versions, window: { start: 0, end: 0 }, beforeSend };
    await expect(site.run(manager.startFirmware(presence, start))).rejects.toThrow("crashed");

    expect(receipt).toBeDefined();
    expect((await status([{ id: mac, outcome: "accepted", receipt }]))?.state).toBe("outdated");
    expect((await status([{ id: mac, outcome: "accepted" }]))?.state).toBe("outdated");
  });

  it("leaves a shelf alone that already runs the version", async () => {
    const { update } = deviceOn("powershelf", { pmc: OLD_SHELF_PMC_VERSION });
    expect(outcomes(await update())).toEqual(["unchanged"]);
  });

  it.each([
    ["nvswitch", { bundle: "9.9" }, SWITCH_BUNDLE],
    ["nvswitch", { bmc: SWITCH_BUNDLE, nvos: "1.2.0" }, "one bundle"],
    ["nvswitch", {}, "one bundle"],
    ["powershelf", { pmc: "9.9" }, SHELF_PMC_VERSION],
    ["powershelf", { psu: SHELF_PMC_VERSION }, "{pmc}"],
  ] as const)("refuses to give a %s %o", async (type, versions, hint) => {
    await expect(deviceOn(type, versions).update()).rejects.toMatchObject({
      code: "unknown_firmware",
      message: expect.stringContaining(hint),
    });
  });

  it("still finds switches on a site with no component manager, and says why it cannot update them", async () => {
    const { site, update } = deviceOn("nvswitch", { bundle: SWITCH_BUNDLE });
    site.fault("no_component_manager");

    expect((await update())[0]?.error?.message).toContain("component_manager");
  });
});
