import { describe, expect, it } from "vitest";
import type { FirmwareOptions, TargetInput } from "../../index.ts";
import {
  OLD_SWITCH_BUNDLE,
  SHELF_PMC_VERSION,
  type SimulatorOptions,
  SWITCH_BUNDLE,
  SWITCH_BUNDLES,
} from "../../local/nico/index.ts";
import { rmsManifest } from "../../local/nico/site/catalogue.ts";
import { findBackend } from "../../shared/managers/devices/backend.ts";
import { CORES, createSite, MINUTE, outcomes } from "./site.ts";

const HOUR = 60 * MINUTE;
const TYPES = ["nvswitch", "powershelf"] as const;
const RELEASE = { nvswitch: SWITCH_BUNDLE, powershelf: SHELF_PMC_VERSION };
const NAMED = { nvswitch: { bundle: SWITCH_BUNDLE }, powershelf: { pmc: SHELF_PMC_VERSION } };
const { nvos: _unreported, ...SWITCH_PARTS } = { ...SWITCH_BUNDLES.get(SWITCH_BUNDLE) };
const REPORTED = { ...NAMED, nvswitch: SWITCH_PARTS };

function device(type: (typeof TYPES)[number], options: Partial<SimulatorOptions>, versions: object = NAMED[type]) {
  const site = createSite({ rackShape: { compute: 1, nvswitch: 2, powershelf: 2 }, ...options });
  const manager = site.registry.get(type);
  const mac = site.mac(type);
  const manifest = options.backend === "rms" ? rmsManifest(options.core ?? "flat", type, RELEASE[type]) : undefined;
  const wanted = { versions: { ...versions } };
  return {
    site,
    manager,
    mac,
    update: (change: FirmwareOptions = {}) =>
      site.run(manager.firmwareControl([mac], { ...wanted, manifest, ...change })),
    status: async (targets: TargetInput[]) => (await site.run(manager.getFirmwareStatus(targets, wanted)))[0],
    reset: async (targets: TargetInput[]) =>
      (await site.run(manager.powerControl(targets, "warm_reset", { managementPower: "external" })))[0],
    backend: async () => (await site.run(findBackend(site.nico, type))).backend,
  };
}

describe.each(CORES.flatMap((core) => TYPES.map((type) => [type, core] as const)))(
  "a %s on a %s Core",
  (type, core) => {
    const rms = { core, backend: "rms" } as const;

    it.each(["nsm", "rms"] as const)("is updated twice through %s, past the state controller", async (backend) => {
      const { site, mac, update, status } = device(type, { core, backend, useStateController: true });
      for (const _ of [1, 2]) {
        site.fault("old_firmware", mac);
        const results = await update();
        expect(outcomes(results)).toEqual(["accepted"]);
        await site.clock.advance(HOUR);

        // The second update's records end up just like the first's.
        expect(await status(results)).toMatchObject({ state: "current" });
        expect(site.truthOf(mac)?.firmwareCurrent).toBe(true);
      }
    });

    it.each(["nsm", "rms"] as const)("fails twice in the same words through %s, and says so twice", async (backend) => {
      const { site, mac, update, status } = device(type, { core, backend });
      site.fault("firmware_fails", mac);
      for (const _ of [1, 2]) {
        const results = await update();
        await site.clock.advance(HOUR);
        expect(await status(results)).toMatchObject({ state: "failed" });
      }
    });

    it("needs a manifest with RMS, and takes none without", async () => {
      await expect(device(type, rms).update({ manifest: undefined })).rejects.toThrow("needs a firmware manifest");
      await expect(device(type, { core }).update({ manifest: "a.fwpkg" })).rejects.toThrow("takes no manifest");
      await expect(device(type, rms).update({ manifest: {} })).rejects.toThrow("must not be empty");
    });

    it("stays guarded after Core forgets its job, until the versions show", async () => {
      const { site, mac, update, status, reset } = device(type, rms, REPORTED[type]);
      const results = await update();
      await site.clock.advance(5 * MINUTE);
      site.fault("core_restarted");

      expect(await reset(results)).toMatchObject({ outcome: "refused", error: { code: "firmware_in_progress" } });
      expect(await status(results)).toMatchObject({ state: "flashing", message: expect.stringContaining("no longer") });
      await site.clock.advance(HOUR);
      expect(await status(results)).toMatchObject({ state: "current" });
      expect(site.truthOf(mac)?.firmware).toMatchObject(REPORTED[type]);
      expect((await reset(results))?.outcome).toBe("done");
    });

    it("stays guarded until the deadline if the versions never show", async () => {
      const { site, mac, update, status, reset } = device(type, rms);
      site.fault("firmware_fails", mac);
      const results = await update();
      site.fault("core_restarted");

      await site.clock.advance(3 * HOUR);
      expect((await reset(results))?.outcome).toBe("refused");
      await site.clock.advance(HOUR);
      expect(await status(results)).toMatchObject({ state: "outdated" });
      expect((await reset(results))?.outcome).toBe("done");
    });

    it.each(["nsm", "rms"] as const)("is read, and not updated, while %s is down", async (backend) => {
      const { site, manager, mac, update } = device(type, { core, backend });
      site.fault("component_manager_down");

      expect(await site.run(manager.getPowerStatus([mac]))).toMatchObject([{ power: { state: "on" } }]);
      expect(await update()).toMatchObject([
        { outcome: "failed", error: { class: "passing", code: "backend_unreachable" } },
      ]);
      expect(site.simulator.calls().filter(({ rpc }) => rpc === "UpdateComponentFirmware")).toEqual([]);
    });

    it("gets no command while RMS cannot say how its update stands", async () => {
      const { site, mac, update, reset } = device(type, rms);
      await update();
      site.fault("component_manager_down");
      expect(await reset([mac])).toMatchObject({ outcome: "refused", error: { code: "flashing_unknown" } });
    });

    it("is powered at once under the state controller", async () => {
      const { site, manager, mac } = device(type, { core, useStateController: true });
      const options = { managementPower: "external", timeout: 20_000 } as const;
      expect(outcomes(await site.run(manager.powerControl([mac], "force_power_off", options)))).toEqual(["done"]);
    });

    it("tells its backend, and whether that is down or was down when Core started", async () => {
      const direct = device(type, { core });
      const viaRms = device(type, rms);
      const both = async () => [await direct.backend(), await viaRms.backend()];
      const fault = (...given: Parameters<typeof direct.site.fault>) => {
        for (const { site } of [direct, viaRms]) site.fault(...given);
      };
      const working = [type === "nvswitch" ? "nsm" : "psm", "rms"];

      expect(await both()).toEqual(working);
      await Promise.all([direct.update(), viaRms.update()]);
      expect(await both()).toEqual(working);
      fault("component_manager_down");
      expect(await both()).toEqual(["down", "down"]);
      fault("core_restarted");
      fault("component_manager_down", undefined, false);
      expect(await both()).toEqual(["not_configured", "rms"]);
      fault("core_restarted");
      expect(await both()).toEqual(working);
      expect(await device(type, { core, state: "new" }).backend()).toBe("unknown");
    });
  },
);

it("says that the July 2026 Core needs JSON, and flashes nothing", async () => {
  const { update } = device("powershelf", { core: "nested", backend: "rms" });
  const [result] = await update({ manifest: "shelf.fwpkg" });
  expect(result).toMatchObject({ outcome: "failed", error: { message: expect.stringContaining("as a JSON object") } });
  expect(result?.startedUpdate).toBeUndefined();
});

it("fails an update whose manifest installs other versions than were expected", async () => {
  const { site, update, status } = device("nvswitch", { core: "nested", backend: "rms" }, REPORTED.nvswitch);
  const [result] = await update({ manifest: rmsManifest("nested", "nvswitch", OLD_SWITCH_BUNDLE) });
  await site.clock.advance(HOUR);

  expect((await status(result ? [result] : []))?.state).not.toBe("current");
  const firmware = { versions: REPORTED.nvswitch, receipt: result?.receipt };
  const seen = await site.run(site.switches.observe({ id: site.mac("nvswitch") }, { fresh: true, firmware }));
  expect(seen.firmware).toMatchObject({ state: "failed", message: expect.stringContaining("but the switch reports") });
});

it("does not take the failure of one part, which NSM keeps, for that of a later bundle", async () => {
  const { site, mac, update, status } = device("nvswitch", {});
  site.fault("firmware_fails", mac);
  await update({ versions: { bmc: SWITCH_BUNDLE } });
  await site.clock.advance(HOUR);
  site.fault("firmware_fails", mac, false);

  const results = await update();
  await site.clock.advance(HOUR);
  expect(await status(results)).toMatchObject({ state: "current" });
});

describe("NSM with no firmware bundles", () => {
  it("leaves a switch's power free, since it can be flashing nothing", async () => {
    const { site, mac, reset, backend } = device("nvswitch", {});
    site.simulator.setFault({ fault: "no_switch_bundles" });

    expect(await reset([mac])).toMatchObject({ outcome: "done" });
    expect(await backend()).toBe("nsm");
  });

  it("refuses an update, and names the setting", async () => {
    const { site, update } = device("nvswitch", {});
    site.simulator.setFault({ fault: "no_switch_bundles" });

    await expect(update()).rejects.toMatchObject({
      code: "unknown_firmware",
      message: expect.stringContaining("fw_bundles_dir"),
    });
  });
});
