import { describe, expect, test, vi } from "vitest";
import { SHELF_PMC_VERSION, SWITCH_BUNDLE, SWITCH_BUNDLES } from "../../local/nico/index.ts";
import { rmsManifest } from "../../local/nico/site/catalogue.ts";
import type { AdminRequest } from "../../shared/operations/request.ts";
import { leakSite } from "../leaks/site.ts";
import { HOUR, MINUTE, type World } from "../simulation/world.ts";
import { RACK, smallWorld } from "./helpers.ts";

// The BMC reports every part but NVOS.
const { nvos = "", ...PARTS } = { ...SWITCH_BUNDLES.get(SWITCH_BUNDLE) };
const flashes = (world: World) => world.simulator.calls().filter(({ rpc }) => rpc === "UpdateComponentFirmware");
const theSwitch = (world: World) => ({ components: [world.mac("nvswitch")] });
const powerOff = async (world: World) =>
  (await world.run({ action: "force_power_off", target: theSwitch(world) })).results[0];

describe.each(["flat", "nested"] as const)("RMS behind a %s Core", (core) => {
  const site = { core, backend: "rms", useStateController: true } as const;
  const manifests = {
    nvswitch: rmsManifest(core, "nvswitch", SWITCH_BUNDLE),
    powershelf: rmsManifest(core, "powershelf", SHELF_PMC_VERSION),
  };
  const update = (target: AdminRequest["target"], nvswitch: string | typeof PARTS = SWITCH_BUNDLE): AdminRequest => ({
    action: "firmware_update",
    target,
    firmware: { versions: { nvswitch, powershelf: SHELF_PMC_VERSION }, manifests },
  });

  /** Core restarts before any poll has seen the job. */
  async function restartMidFlash(world: World, versions?: typeof PARTS) {
    const { id } = await world.submit(update(theSwitch(world), versions));
    await world.until(() => flashes(world).some(({ outcome }) => outcome === "ok"));
    world.fault("core_restarted");
    await world.clock.advance(5 * MINUTE);
    return id;
  }

  test("updates a rack, flashes nothing that is current, and confirms a repeat", async () => {
    const world = await smallWorld(site);
    expect(await world.run(update(RACK))).toMatchObject({ state: "succeeded", counts: { done: 7 } });
    expect(world.truth({ firmwareCurrent: false })).toEqual([]);

    world.fault("old_firmware", world.mac("nvswitch"));
    expect((await world.run(update(RACK))).counts).toMatchObject({ done: 1, unchanged: 6 });
    expect(flashes(world)).toHaveLength(5);
  });

  test("confirms by the versions an update that Core has forgotten", async () => {
    const world = await smallWorld(site);
    expect((await world.finished(await restartMidFlash(world, PARTS))).state).toBe("succeeded");
    expect(world.truth({ mac: world.mac("nvswitch") })).toMatchObject([{ firmware: PARTS, flashing: false }]);
    expect(flashes(world)).toHaveLength(1);
  });

  test("guards a forgotten update after its operation is cancelled, until the versions show", async () => {
    const world = await smallWorld(site);
    const id = await restartMidFlash(world, PARTS);
    await world.ok("POST", `/v1/operations/${id}/cancel`);
    expect((await world.finished(id)).results[0]?.error?.code).toBe("still_flashing");

    expect(await powerOff(world)).toMatchObject({ outcome: "refused", error: { code: "flashing" } });
    await world.clock.advance(HOUR);
    expect((await powerOff(world))?.outcome).toBe("done");
  });

  test.each([
    ["bundle", undefined],
    ["update of NVOS", { ...PARTS, nvos }],
  ])("leaves a forgotten %s unconfirmed, and guarded until the deadline", async (_, versions) => {
    const world = await smallWorld(site);
    const { results } = await world.finished(await restartMidFlash(world, versions));

    expect(results).toMatchObject([{ outcome: "unconfirmed", error: { code: "flash_timeout" } }]);
    expect((await powerOff(world))?.outcome).toBe("refused");
    await world.clock.advance(HOUR);
    expect((await powerOff(world))?.outcome).toBe("done");
  });

  test("neither confirms nor frees an update that ended in an error after RMS had begun", async () => {
    const world = await smallWorld(site);
    const mac = world.mac("nvswitch");
    await world.run(update(theSwitch(world)));
    world.fault("old_firmware", mac);
    world.fault("rms_errs_midway", mac);
    const { id } = await world.submit(update(theSwitch(world)));
    expect((await world.finished(id)).results).toMatchObject([{ outcome: "unconfirmed" }]);

    await world.clock.advance(2 * HOUR);
    const again = await world.submit(update(theSwitch(world)));
    await world.until(() => world.truth({ mac, flashing: true }).length > 0);
    await world.ok("POST", `/v1/operations/${again.id}/cancel`);
    await world.finished(again.id);
    expect(await powerOff(world)).toMatchObject({ outcome: "refused", error: { code: "flashing" } });
  });

  test("confirms such an update by the versions, where the BMC reports them all", async () => {
    const world = await smallWorld(site);
    world.fault("rms_errs_midway", world.mac("nvswitch"));
    expect((await world.run(update(theSwitch(world), PARTS))).state).toBe("succeeded");
  });

  test("does not guard an update that was seen to fail before the restart", async () => {
    const world = await smallWorld(site);
    world.fault("firmware_fails", world.mac("nvswitch"));
    expect((await world.run(update(theSwitch(world), PARTS))).results[0]?.error?.code).toBe("firmware_failed");
    world.fault("core_restarted");
    expect((await powerOff(world))?.outcome).toBe("done");
  });

  test("shuts a leaking rack down under a forgotten update", async () => {
    const { world, watch, off, trays } = await leakSite(site);
    await restartMidFlash(world);
    world.fault("rack_leak", trays[0]);
    await watch(MINUTE);
    expect(off()).toContain(world.mac("nvswitch"));
  });
});

test("an update that NICo refuses leaves no guard behind", async () => {
  const world = await smallWorld({ core: "nested", backend: "rms" });
  const firmware = { versions: { nvswitch: SWITCH_BUNDLE }, manifests: { nvswitch: "switch.fwpkg" } };
  const { results } = await world.run({ action: "firmware_update", target: theSwitch(world), firmware });

  expect(results[0]?.error?.message).toContain("as a JSON object");
  expect((await powerOff(world))?.outcome).toBe("done");
});

test("a switch's restart waits out a short outage of NSM", async () => {
  const world = await smallWorld();
  const { id } = await world.submit({ action: "force_restart", target: theSwitch(world) });
  await world.until(() => world.truth({ type: "nvswitch", power: "off" }).length > 0);
  world.fault("component_manager_down");
  await world.clock.advance(MINUTE);
  world.fault("component_manager_down", undefined, false);

  expect((await world.finished(id)).state).toBe("succeeded");
});

test("a switch stays guarded when its NVOS job fails, since the other job goes on", async () => {
  const world = await smallWorld({ core: "nested", backend: "rms" });
  const mac = world.mac("nvswitch");
  const manifests = { nvswitch: rmsManifest("nested", "nvswitch", SWITCH_BUNDLE) };
  world.fault("nvos_job_fails", mac);
  const firmware = { versions: { nvswitch: SWITCH_BUNDLE }, manifests };
  const { results } = await world.run({ action: "firmware_update", target: theSwitch(world), firmware });
  await world.until(() => world.truth({ mac, flashing: true }).length > 0);

  expect(results).toMatchObject([{ outcome: "failed", error: { code: "firmware_failed" } }]);
  expect(await powerOff(world)).toMatchObject({ outcome: "refused", error: { code: "flashing" } });
});

test("a job whose status RMS cannot give holds power back", async () => {
  const world = await smallWorld({ core: "nested", backend: "rms" });
  const call = world.ports.nico.call.bind(world.ports.nico);
  vi.spyOn(world.ports.nico, "call").mockImplementation(async (name, request) => {
    const reply = await call(name, request);
    for (const { result } of "statuses" in reply ? reply.statuses : []) {
      Object.assign(result ?? {}, { error: "RMS could not report status for firmware job 7" });
    }
    return reply;
  });

  expect((await powerOff(world))?.error?.code).toBe("flashing_unknown");
  expect(world.powerCalls()).toEqual([]);
});
