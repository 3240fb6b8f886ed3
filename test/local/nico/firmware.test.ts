import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { Code } from "@connectrpc/connect";
import { describe, expect, it } from "vitest";
import {
  DESIRED_TRAY_FIRMWARE,
  OLD_SWITCH_BUNDLE,
  SHELF_PMC_VERSION,
  SWITCH_BUNDLE,
} from "../../../local/nico/index.ts";
import { common, forge } from "../../../shared/nico/wire.ts";
import { Action, FRONT_ENDS, failureOf, HOUR, MINUTE, openSite } from "./fixture.ts";

const State = forge.FirmwareUpdateState;

describe.each(FRONT_ENDS)("firmware, %s", (frontEnd) => {
  async function open(options = {}) {
    const site = await openSite(frontEnd, options);
    const { nico, id, clock } = site;
    return {
      ...site,
      enable: (name) => nico.machineSetAutoUpdate({ machineId: id(name) }),
      window: (name, from, to) =>
        nico.setFirmwareUpdateTimeWindow({
          machineIds: [id(name)],
          startTimestamp: timestampFromMs(clock.now() + from),
          endTimestamp: timestampFromMs(clock.now() + to),
        }),
    };
  }

  it("updates ten hosts at a time, and never a tenant's", async () => {
    const { clock, fault, ofType, machine, cached, truth } = await open();
    fault("tenant", "gpu18");
    fault("site_auto_update");

    clock.skip(10 * MINUTE);
    expect(ofType("compute").filter(({ flashing }) => flashing)).toHaveLength(10);
    expect((await machine("gpu1")).state).toMatch(/^HostReprovisioning\/WaitingForFirmwareUpgrade \{/);
    expect(truth("gpu1").healthSources).toEqual(["host-fw-update"]);

    clock.skip(2 * HOUR);
    expect(ofType("compute").filter(({ firmwareCurrent }) => !firmwareCurrent)).toMatchObject([{ tenant: true }]);
    expect(await machine("gpu1")).toMatchObject({ state: "Ready", updateComplete: true });
    expect(truth("gpu1").healthSources).toEqual([]);
    expect((await cached("gpu1")).report?.firmwareVersions).toEqual(DESIRED_TRAY_FIRMWARE);
  });

  it.each([
    [false, true],
    [true, false],
  ])("with needsExplicitStart %s, starting before the window is %s", async (needsExplicitStart, early) => {
    const { clock, enable, window, truth } = await open({ needsExplicitStart });
    await window("gpu1", 2 * HOUR, 3 * HOUR);
    await enable("gpu1");

    clock.skip(HOUR);
    expect(truth("gpu1")).toMatchObject({ firmwareCurrent: early, windowOpen: true, autoUpdate: true });
    clock.skip(3 * HOUR);
    expect(truth("gpu1")).toMatchObject({ firmwareCurrent: true, windowOpen: false });
  });

  it("misses a short window, and starts nothing without slots", async () => {
    for (const options of [{ needsExplicitStart: true }, { updateSlots: 0 }]) {
      const { clock, enable, window, truth } = await open(options);
      await window("gpu1", MINUTE, 3 * MINUTE);
      await enable("gpu1");
      clock.skip(24 * HOUR);
      expect(truth("gpu1").firmwareCurrent).toBe(false);
    }
  });

  it("checks a window's ends", async () => {
    const { nico, id, window } = await open();
    const half = nico.setFirmwareUpdateTimeWindow({ machineIds: [id("gpu1")], endTimestamp: timestampFromMs(HOUR) });
    expect((await failureOf(half)).rawMessage).toContain("both be zero or nonzero");
    expect((await failureOf(window("gpu1", HOUR, MINUTE))).rawMessage).toBe("Start must precede end");
    expect((await failureOf(window("gpu1", -HOUR, -MINUTE))).rawMessage).toBe("End occurs in the past");
    expect((await failureOf(nico.setFirmwareUpdateTimeWindow({}))).code).toBe(Code.Internal);
  });

  it("retries a failed flash after an hour, five times and no more", async () => {
    const { clock, enable, fault, machine, truth } = await open();
    for (const name of ["gpu1", "gpu2"]) {
      fault("firmware_fails", name);
      await enable(name);
    }
    clock.skip(30 * MINUTE);
    expect((await machine("gpu1")).state).toMatch(/FailedFirmwareUpgrade \{ firmware_type: Bmc, .*reason: Some\("/);

    fault("firmware_fails", "gpu1", false);
    clock.skip(24 * HOUR);
    fault("firmware_fails", "gpu2", false);
    clock.skip(24 * HOUR);
    expect(truth("gpu1").firmwareCurrent).toBe(true);
    expect(truth("gpu2").nicoState).toContain("FailedFirmwareUpgrade");
  });

  it("lets a power command ruin a flash, and records that it met one", async () => {
    const { clock, enable, power, truth, simulator } = await open();
    await enable("gpu1");
    clock.skip(10 * MINUTE);
    await power("gpu1", Action.ForceRestart);
    expect(simulator.calls().at(-1)?.flashing).toBe(true);
    clock.skip(20 * MINUTE);
    expect(truth("gpu1").nicoState).toContain("Power was interrupted");
  });

  it("holds an update for as long as the tray is off or NICo will not pick it", async () => {
    const { clock, enable, fault, truth } = await open();
    fault("powered_off_by_hand", "gpu1");
    fault("firmware_never_starts", "gpu2");
    await enable("gpu1");
    await enable("gpu2");
    clock.skip(24 * HOUR);
    expect(truth("gpu1").nicoState).toContain("CheckingFirmwareV2");
    expect(truth("gpu2").nicoState).toBe("Ready");

    fault("powered_on_by_hand", "gpu1");
    fault("firmware_never_starts", "gpu2", false);
    clock.skip(HOUR);
    expect([truth("gpu1").firmwareCurrent, truth("gpu2").firmwareCurrent]).toEqual([true, true]);
  });

  it("refuses an unknown bundle and a repeat, and shows only the last update, by its parts' versions", async () => {
    const { clock, nico, id, truth, cached } = await open();
    const switchIds = { ids: [id("switch1")] };
    const update = async (targetVersion: string) => {
      const target = { case: "switches", value: { switchIds } } as const;
      return (await nico.updateComponentFirmware({ target, targetVersion })).results[0]?.error;
    };
    expect(await update("no-such-bundle")).toContain("invalid bundle version");
    expect(await update(OLD_SWITCH_BUNDLE)).toBe("");
    expect(await update(SWITCH_BUNDLE)).toContain("already in progress");
    clock.skip(HOUR);
    await update(SWITCH_BUNDLE);
    clock.skip(HOUR);

    const { statuses } = await nico.getComponentFirmwareStatus({ target: { case: "switchIds", value: switchIds } });
    expect(statuses.map(({ state }) => state)).toEqual(Array(4).fill(State.FW_STATE_COMPLETED));
    expect(statuses.map(({ targetVersion }) => targetVersion)).toEqual(
      Object.values(truth("switch1").firmware).reverse(),
    );
    expect(truth("switch1")).toMatchObject({ firmwareCurrent: true, power: "on", flashing: false });
    const versions = (await cached("switch1")).report?.service[0]?.inventories.map(({ version }) => version);
    // Three parts, and two roots of trust. NVOS is not among them.
    expect(versions).toHaveLength(5);
    expect(versions).not.toContain(SWITCH_BUNDLE);
  });

  it("updates a shelf only when its PMC is named", async () => {
    const { clock, nico, id, truth, cached } = await open();
    const update = async (components) => {
      const value = { powerShelfIds: { ids: [id("shelf1")] }, components };
      await nico.updateComponentFirmware({ target: { case: "powerShelves", value }, targetVersion: SHELF_PMC_VERSION });
      clock.skip(HOUR);
    };

    await update([]);
    expect(truth("shelf1").firmwareCurrent).toBe(false);
    await update([forge.PowerShelfComponent.PMC]);
    const { report } = await cached("shelf1");
    expect(report?.service[0]?.inventories).toMatchObject([{ id: "PMC_0", version: SHELF_PMC_VERSION }]);
  });

  it("queues power under the state controller, where the newest request wins and a shelf cannot restart", async () => {
    const { clock, nico, id, truth } = await openSite(frontEnd, { core: "nested", useStateController: true });
    const send = async (name: string, action: common.SystemPowerControl) => {
      const target = { case: name === "shelf1" ? "powerShelfIds" : "switchIds", value: { ids: [id(name)] } } as const;
      return (await nico.componentPowerControl({ target, action })).results[0]?.error;
    };

    expect(await send("shelf1", common.SystemPowerControl.FORCE_RESTART)).toContain("PowerOn and PowerOff only");
    for (const name of ["switch1", "switch2"]) await send(name, common.SystemPowerControl.FORCE_OFF);
    await send("switch2", common.SystemPowerControl.ON);
    clock.skip(45_000);
    expect(truth("switch1")).toMatchObject({ power: "on", nicoState: "maintenance" });
    clock.skip(MINUTE);
    expect([truth("switch1").power, truth("switch2").power]).toEqual(["off", "on"]);
  });

  it("answers only inventory without a component manager", async () => {
    const { nico, id, fault } = await open();
    fault("no_component_manager");
    const target = { case: "switchIds", value: { ids: [id("switch1"), { id: "" }] } } as const;

    expect((await failureOf(nico.componentPowerControl({ target, action: 1 }))).code).toBe(Code.Unimplemented);
    const { entries } = await nico.getComponentInventory({ target });
    expect(entries.map(({ report }) => report?.vendor)).toEqual(["nvidia", undefined]);
  });
});
