import { describe, expect, test } from "vitest";
import { SHELF_PMC_VERSION, SWITCH_BUNDLE } from "../../local/nico/site/catalogue.ts";
import { createNicoClient } from "../../shared/nico/client.ts";
import type { ResultView } from "../../shared/operations/views.ts";
import { HOUR, MINUTE, type World } from "../simulation/world.ts";
import { outcomesOf, RACK, resultFor, smallWorld } from "./helpers.ts";

const bringUp = { action: "bring_up", target: RACK } as const;

test.each(["flat", "nested"] as const)("a new rack ends on, ingested and current on a %s Core", async (core) => {
  const world = await smallWorld({ state: "new", core });
  expect(await world.run(bringUp)).toMatchObject({ state: "succeeded", counts: { done: 7 } });

  expect(world.truth({ power: "on", ingested: true })).toHaveLength(7);
  expect(world.truth({ type: "compute", firmwareCurrent: true })).toHaveLength(3);
  // We power the trays ourselves, paced, before NICo's gate would power them all at once.
  expect(world.powerCalls().filter(({ rpc }) => rpc === "AdminPowerControl")).toHaveLength(3);
  expect(await world.ports.secrets.get("racks/r001")).toBeUndefined();
  expect((await world.run(bringUp)).counts.unchanged).toBe(7);
});

test("ingest powers nothing, and a power-on straight after it waits for NICo to find the rack", async () => {
  const world = await smallWorld({ state: "new" });
  expect((await world.run({ action: "ingest", target: RACK })).counts.done).toBe(7);
  expect(world.truth({ power: "on" })).toEqual([]);

  expect((await world.run({ action: "power_on", target: RACK })).state).toBe("succeeded");
  expect(world.truth({ type: "compute", power: "on", ingested: false })).toHaveLength(3);
});

test("a rack that NICo has never heard of fails a power-on at once, and says what to do", async () => {
  const world = await smallWorld({ state: "new" });
  const operation = await world.run({ action: "power_on", target: RACK });
  expect(resultFor(operation, world.mac("powershelf"))?.error).toMatchObject({
    code: "not_discovered",
    message: expect.stringContaining("ingested"),
  });
  expect(operation.took).toBeLessThan(10_000);
});

test("a dead tray drops out of a bring-up, and a retry brings up only that tray", async () => {
  const world = await smallWorld({ state: "new" });
  const mac = world.mac("compute");
  world.fault("bmc_down", mac);
  const first = await world.run(bringUp);
  expect(outcomesOf(first, "compute")).toEqual(["failed", "done", "done"]);

  world.fault("bmc_down", mac, false);
  const retry = await world.finished((await world.ok("POST", `/v1/operations/${first.id}/retry`)).id);
  expect(retry).toMatchObject({
    state: "succeeded",
    retryOf: first.id,
    results: [{ component: mac, outcome: "done" }],
  });
});

test("a site that does not create shelves is named as the cause", async () => {
  const world = await smallWorld({
    state: "new",
    createsSwitchesAndShelves: false,
    settings: { timeouts: { ingestion: "10m" } },
  });
  const operation = await world.run(bringUp);
  expect(resultFor(operation, world.mac("powershelf"))?.error?.message).toContain("create_power_shelves");
});

test("a shelf that NICo cannot read is reported with NICo's reason, and no setting is blamed", async () => {
  const world = await smallWorld({ state: "new" });
  await world.clock.advance(10 * MINUTE);
  world.fault("bmc_down", world.mac("powershelf"));
  const { error } = resultFor(await world.run(bringUp), world.mac("powershelf")) ?? {};

  expect(error?.message).toContain("NICo could not read the BMC");
  expect(error?.message).not.toContain("create_power_shelves");
});

describe("the rack itself", () => {
  const errorsOf = ({ results }: { results: ResultView[] }) => results.flatMap(({ error }) => error ?? []);
  const added = (world: World) =>
    world.simulator.calls().filter(({ rpc, outcome }) => rpc.startsWith("AddExpected") && outcome === "ok");

  test.each([
    ["flat", "nsm"],
    ["nested", "rms"],
  ] as const)("is registered once, before its members, on a %s Core with %s", async (core, backend) => {
    const world = await smallWorld({ state: "new", core, backend });
    expect((await world.run(bringUp)).state).toBe("succeeded");

    expect(await world.clock.run(world.ports.nico.rackIds())).toEqual(["r001"]);
    const [first, ...others] = added(world);
    expect(first).toMatchObject({ rpc: "AddExpectedRack", identity: "admin" });
    expect(others.map(({ identity }) => identity)).toEqual(Array(7).fill("flow"));
  });

  test("stops a bring-up that has only Flow's identity, until an administrator has added it", async () => {
    const world = await smallWorld({ state: "new", flowOnly: true });
    const stopped = await world.run(bringUp);
    expect(errorsOf(stopped)[0]).toEqual({ code: "rack_not_expected", message: expect.stringContaining("nico/admin") });
    expect(added(world)).toEqual([]);

    const admin = createNicoClient({ transport: world.simulator.transport("admin") });
    await world.clock.run(admin.call("addExpectedRack", { rackId: { id: "r001" }, rackProfileId: { id: "NVL72" } }));
    expect((await world.run(bringUp)).state).toBe("succeeded");
  });

  test.each([
    [["NVL72", "NVL36"], undefined, /needs a rack profile for r001.*rackProfile.*one of: NVL36, NVL72/],
    [["NVL72"], "NVL36", /no rack profile "NVL36".*one of: NVL72/],
    [[], undefined, /site has none/],
  ])(
    "is not guessed at when the site has the profiles %j and the manifest %s",
    async (rackProfiles, rackProfile, says) => {
      const world = await smallWorld({ state: "new", rackProfiles, manifest: () => ({ rackProfile }) });
      const [error] = errorsOf(await world.run(bringUp));
      expect(error).toEqual({ code: "rack_profile_needed", message: expect.stringMatching(says) });
      expect(added(world)).toEqual([]);
    },
  );

  test("gets the manifest's profile, and a later difference is named", async () => {
    const rackProfiles = ["NVL72", "NVL36"];
    const world = await smallWorld({ state: "new", rackProfiles, manifest: () => ({ rackProfile: "NVL36" }) });
    expect((await world.run({ action: "ingest", target: RACK })).state).toBe("succeeded");
    expect(await world.clock.run(world.ports.nico.expectedRacks())).toEqual(new Map([["r001", "NVL36"]]));

    await world.ok("PUT", "/v1/racks/r001", { ...world.simulator.manifest("r001"), rackProfile: "NVL72" });
    expect((await world.ok("GET", "/v1/racks/r001")).rackProfile).toBe("NVL72");
    expect(errorsOf(await world.run({ action: "ingest", target: RACK }))[0]?.code).toBe("expectation_differs");
  });

  test("fails a bring-up if its members were all created before NICo expected it", async () => {
    const world = await smallWorld({ expectsRacks: false });
    expect(errorsOf(await world.run(bringUp))[0]).toEqual({
      code: "rack_missing",
      message: expect.stringContaining("force-delete"),
    });
  });
});

describe.each(["flat", "nested"] as const)("a tray that a %s Core flashes before ingestion", (core) => {
  async function meetFlash() {
    const world = await smallWorld({ state: "new", core });
    const mac = world.mac("compute");
    world.fault("preingestion_flash", mac);
    const { id } = await world.submit(bringUp);
    await world.until(() => world.truth({ type: "compute", power: "on" }).length >= 2);
    await world.clock.advance(30 * MINUTE);
    return { world, mac, id };
  }

  test("is waited for, and powered only afterwards", async () => {
    const { world, mac, id } = await meetFlash();
    expect(world.truth({ mac })).toMatchObject([{ flashing: true, power: "off" }]);
    expect((await world.operation(id)).waitingOn).toMatchObject({ reason: "flash" });

    world.fault("preingestion_flash", mac, false);
    expect((await world.finished(id)).state).toBe("succeeded");
    expect(world.powerCalls().filter(({ flashing }) => flashing)).toEqual([]);
  });

  test("fails with NICo's reason, and without waiting for a timeout", async () => {
    const { world, mac, id } = await meetFlash();
    world.fault("firmware_fails", mac);
    world.fault("preingestion_flash", mac, false);

    expect(resultFor(await world.finished(id, 3 * HOUR), mac)?.error).toEqual({
      code: "ingestion_failed",
      message: expect.stringContaining("Firmware image verification failed"),
    });
  });
});

test("a flash that begins between the reading and the power-on is waited for too", async () => {
  const world = await smallWorld({ state: "new", settings: { powerDelay: "1m" } });
  const mac = world.mac("compute", 2);
  const { id } = await world.submit(bringUp);
  await world.until(() => world.truth({ type: "compute", power: "on" }).length > 0);
  world.fault("preingestion_flash", mac);
  await world.clock.advance(30 * MINUTE);
  expect(world.truth({ mac })).toMatchObject([{ flashing: true, power: "off" }]);

  world.fault("preingestion_flash", mac, false);
  expect((await world.finished(id)).state).toBe("succeeded");
});

test("a new BMC that is silent while a July 2026 Core resets it is waited for", async () => {
  const world = await smallWorld({ state: "new", core: "nested", timings: { machineLoop: 20 * MINUTE } });
  const mac = world.mac("compute");
  await world.run({ action: "ingest", target: RACK });
  const { id } = await world.submit({ action: "power_on", target: RACK });
  const state = async () => (await world.clock.run(world.ports.managers.get("compute").locate({ id: mac }))).state;
  await world.until(async () => (await state())?.includes("InitialBMCReset"));
  world.fault("bmc_down", mac);
  await world.clock.advance(15 * MINUTE);
  world.fault("bmc_down", mac, false);

  expect((await world.finished(id)).state).toBe("succeeded");
});

test.each(["serial", "password"])(
  "a tray with a wrong %s drops out, and the rest get their firmware",
  async (wrong) => {
    const world = await smallWorld({ state: "new" });
    const manifest = world.simulator.manifest("r001");
    const tray = manifest.components.find(({ type }) => type === "compute") as (typeof manifest.components)[0];
    const mac = world.mac("compute");
    if (wrong === "serial") {
      await world.run({ action: "ingest", target: { components: [mac] } });
      tray.info.serial_number = "OTHER123";
    } else {
      await world.ok("DELETE", "/v1/racks/r001");
      delete tray.bmcs[0].password;
    }
    await world.ok("PUT", "/v1/racks/r001", manifest);
    const firmware = { versions: { nvswitch: SWITCH_BUNDLE, powershelf: SHELF_PMC_VERSION } };
    const { results } = await world.run({ ...bringUp, firmware });
    expect(results.filter(({ outcome }) => outcome !== "done")).toMatchObject([{ component: mac, outcome: "failed" }]);
    expect(world.truth({ firmwareCurrent: false })).toMatchObject([{ mac }]);
  },
);
