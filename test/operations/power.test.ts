import { describe, expect, test, vi } from "vitest";
import { ComponentError } from "../../shared/managers/errors.ts";
import { HOUR, MINUTE, SECOND } from "../simulation/world.ts";
import { callsDuring, EVERY_TYPE, EXTERNAL, offWorld, outcomesOf, RACK, resultFor, smallWorld } from "./helpers.ts";

describe.each(["flat", "nested"] as const)("on a %s Core", (core) => {
  test("power off takes trays, then switches, and leaves the shelves alone", async () => {
    const world = await smallWorld({ core });
    const operation = await world.run({ action: "power_off", target: RACK });

    expect(operation).toMatchObject({ state: "succeeded", counts: { done: 5, pending: 0 } });
    const types = world.powerCalls().map(({ macs }) => world.truth({ mac: macs[0] })[0]?.type);
    expect(types).toEqual(["compute", "compute", "compute", "nvswitch", "nvswitch"]);
    expect(world.truth({ power: "on" }).map(({ type }) => type)).toEqual(["powershelf", "powershelf"]);
    expect(world.leftovers()).toEqual([]);
  });

  test("a rack that was switched off at the shelves comes back, with no command to a BMC that is still dark", async () => {
    const world = await smallWorld({ core, ...EXTERNAL });
    await world.run({ action: "force_power_off", target: EVERY_TYPE });
    expect(world.truth({ power: "on" })).toEqual([]);
    expect((await world.ok("GET", `/v1/components/${world.mac("compute")}`)).power).toMatchObject({
      observed: "off",
      source: "no_supply",
    });
    expect((await world.run({ action: "power_off", target: RACK })).counts.unchanged).toBe(5);

    const calls = await callsDuring(world, () => world.run({ action: "power_on", target: RACK }));
    expect(world.truth({ power: "off" })).toEqual([]);
    expect(calls).toHaveLength(7);
  });
});

test("trays of a shared power domain take turns across racks, and other racks do not wait for them", async () => {
  const world = await offWorld({ racks: 3, manifest: (rack) => (rack === "r003" ? {} : { powerDomain: "feed-a" }) });
  const calls = await callsDuring(world, () => world.run({ action: "power_on", target: { all: true } }));

  const trayCalls = calls.filter(({ rpc }) => rpc === "AdminPowerControl");
  const gaps = (list: typeof calls) => list.slice(1).map((call, index) => call.startedAt - (list[index]?.endedAt ?? 0));
  const shared = trayCalls.filter(({ macs }) => world.truth({ mac: macs[0] })[0]?.rack !== "r003");
  expect(shared).toHaveLength(6);
  expect(Math.min(...gaps(shared))).toBeGreaterThanOrEqual(2 * SECOND);
  expect(Math.min(...gaps(trayCalls))).toBeLessThan(2 * SECOND);
});

test("a restart is an off and an on, each of which really happens", async () => {
  const world = await smallWorld();
  const mac = world.mac("compute");
  const operation = await world.run({ action: "restart", target: { components: [mac] } });

  expect(operation.results).toMatchObject([{ component: mac, outcome: "done" }]);
  expect(world.powerCalls().map(({ action }) => action)).toEqual(["GracefulShutdown", "On"]);
  expect(world.truth({ mac })).toMatchObject([{ power: "on", desiredPower: "on" }]);
});

test("a tray that ignores its command fails alone, gets it once, and has its desired state put back", async () => {
  const world = await smallWorld();
  const mac = world.mac("compute", 1);
  world.fault("ignores_power", mac);
  const operation = await world.run({ action: "force_power_off", target: RACK });

  expect(operation).toMatchObject({ state: "failed", counts: { done: 4, failed: 1 } });
  expect(resultFor(operation, mac)?.error).toMatchObject({
    code: "power_not_reached",
    message: expect.stringContaining("still reads on"),
  });
  expect(world.powerCalls().filter(({ macs }) => macs.includes(mac))).toHaveLength(1);
  expect(world.truth({ mac })).toMatchObject([{ desiredPower: "on" }]);
  expect(world.leftovers()).toEqual([]);
});

test("a failed switch lets its stage finish and skips the trays", async () => {
  const world = await offWorld();
  world.fault("bmc_down", world.mac("nvswitch"));
  const operation = await world.run({ action: "power_on", target: RACK });

  expect(outcomesOf(operation, "nvswitch")).toEqual(["failed", "done"]);
  expect(outcomesOf(operation, "compute")).toEqual(["skipped", "skipped", "skipped"]);
  expect(world.truth({ type: "compute", power: "on" })).toEqual([]);
});

test("one failed shelf is tolerated, and the operation still ends failed", async () => {
  const world = await smallWorld(EXTERNAL);
  await world.run({ action: "force_power_off", target: EVERY_TYPE });
  world.fault("ignores_power", world.mac("powershelf"));
  const operation = await world.run({ action: "power_on", target: RACK });

  expect(operation).toMatchObject({ state: "failed", counts: { failed: 1, done: 6 } });
});

test("a graceful shutdown is forced only when the request says after how long", async () => {
  const world = await smallWorld();
  const target = { components: [world.mac("compute")] };
  world.fault("ignores_graceful", world.mac("compute"));

  const patient = await world.run({ action: "power_off", target });
  expect(patient.results[0]?.error?.message).toContain("forceAfter");
  const [graceful, forced, ...more] = await callsDuring(world, async () => {
    const { results } = await world.run({ action: "power_off", target, forceAfter: "2m" });
    expect(results).toMatchObject([{ outcome: "done", note: expect.stringContaining("forced off") }]);
  });
  expect([graceful?.action, forced?.action, more]).toEqual(["GracefulShutdown", "ForceOff", []]);
  expect((forced?.startedAt ?? 0) - (graceful?.startedAt ?? 0)).toBeGreaterThanOrEqual(2 * MINUTE);
  expect(world.truth({ mac: world.mac("compute") })).toMatchObject([{ power: "off" }]);
});

test("a lost reply is settled by a reading for off, and leaves a reset unconfirmed; neither is sent twice", async () => {
  const world = await smallWorld();
  const target = { components: [world.mac("compute")] };
  world.fault("reply_lost", world.mac("compute"));

  const reset = await world.run({ action: "warm_reset", target });
  expect(reset).toMatchObject({ state: "failed", results: [{ outcome: "unconfirmed" }] });
  expect((await world.api("POST", `/v1/operations/${reset.id}/retry`)).status).toBe(409);
  await world.clock.advance(MINUTE);
  expect((await world.run({ action: "power_off", target })).results).toMatchObject([{ outcome: "done" }]);
  expect(world.powerCalls().map(({ action }) => action)).toEqual(["GracefulRestart", "GracefulShutdown"]);
});

test("a reset is done with a note on what was seen, and a refused AC cycle points to restart", async () => {
  const world = await smallWorld();
  world.fault("refuses_ac_cycle", world.mac("compute"));
  const operation = await world.run({ action: "cold_reset", target: { ...RACK, types: ["compute"] } });

  expect(operation.results).toMatchObject([
    { outcome: "failed", error: { message: expect.stringContaining("restart") } },
    { outcome: "done", note: expect.stringContaining("on afterwards") },
    { outcome: "done" },
  ]);
});

test("a tray that is off already is kept off against NICo's power manager, with no power command", async () => {
  const world = await smallWorld();
  const mac = world.mac("compute");
  world.fault("power_manager");
  world.fault("powered_off_by_hand", mac);
  await world.clock.advance(10 * SECOND);
  const operation = await world.run({ action: "power_off", target: { components: [mac] } });
  await world.clock.advance(HOUR);

  expect(operation.results).toMatchObject([{ outcome: "unchanged" }]);
  expect(world.powerCalls()).toEqual([]);
  expect(world.truth({ mac })).toMatchObject([{ power: "off" }]);
  expect(world.leftovers()).toEqual([]);
});

test("a Core that cannot read a BMC on request confirms by a newer explorer report", async () => {
  const world = await smallWorld();
  world.fault("no_refresh_rpc");
  world.fault("ignores_power", world.mac("compute"));
  const operation = await world.run({ action: "force_power_off", target: RACK });

  expect(outcomesOf(operation, "compute")).toEqual(["failed", "done", "done"]);
  expect(world.truth({ power: "off" })).toHaveLength(4);
});

test("a tray with a new id is found by its MAC", async () => {
  const world = await offWorld();
  world.fault("new_id", world.mac("compute"));
  expect((await world.run({ action: "power_on", target: RACK })).state).toBe("succeeded");
  expect(world.truth({ power: "off" })).toEqual([]);
});

test("powering one tray of a dark rack fails and says why", async () => {
  const world = await smallWorld(EXTERNAL);
  await world.run({ action: "force_power_off", target: EVERY_TYPE });
  const operation = await world.run({ action: "power_on", target: { components: [world.mac("compute")] } });
  expect(operation.results).toMatchObject([{ outcome: "failed", error: { code: "no_supply" } }]);
});

test("a graceful shutdown that the BMC rejects is not forced ahead of forceAfter", async () => {
  const world = await smallWorld();
  const rejection = new ComponentError("permanent", "bmc_rejected", "The BMC does not support it");
  vi.spyOn(world.ports.managers.get("compute"), "sendPower").mockRejectedValueOnce(rejection);
  const { results } = await world.run({
    action: "power_off",
    target: { components: [world.mac("compute")] },
    forceAfter: "30m",
  });

  expect(results).toMatchObject([{ outcome: "failed", error: { code: "bmc_rejected" } }]);
  expect(world.powerCalls()).toEqual([]);
});
