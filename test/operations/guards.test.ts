import { expect, test } from "vitest";
import { SWITCH_BUNDLE } from "../../local/nico/index.ts";
import { CALLER, MINUTE, SECOND } from "../simulation/world.ts";
import { EVERY_TYPE, EXTERNAL, outcomesOf, RACK, resultFor, smallWorld } from "./helpers.ts";

test("a tenant stops the rack's whole task before anything is sent, in the dry run as in preflight", async () => {
  const world = await smallWorld();
  const mac = world.mac("compute");
  world.fault("tenant", mac);
  const dry = await world.ok("POST", "/v1/operations", { action: "power_off", target: RACK, dryRun: true });
  const operation = await world.run({ action: "power_off", target: RACK });

  expect(outcomesOf(operation, "compute")).toEqual(["refused", "skipped", "skipped"]);
  expect(outcomesOf(operation, "nvswitch")).toEqual(["refused", "refused"]);
  expect(operation).toMatchObject({ state: "failed", racks: { refused: 1 } });
  const refused = operation.results.filter(({ outcome }) => outcome === "refused");
  expect(dry.refusals).toMatchObject(refused.map(({ component, error }) => ({ component, ...error })));
  expect(world.powerCalls()).toEqual([]);
});

test("a tenant guards the switches under its host, but not the other trays, nor a power-on", async () => {
  const world = await smallWorld();
  world.fault("tenant", world.mac("compute"));
  const off = (mac: string) => world.run({ action: "power_off", target: { components: [mac] } });

  expect((await off(world.mac("nvswitch"))).results).toMatchObject([
    { outcome: "refused", error: { code: "tenant_assigned" } },
  ]);
  expect((await off(world.mac("compute", 1))).state).toBe("succeeded");
  expect((await world.run({ action: "power_on", target: RACK })).state).toBe("succeeded");
});

test("an override is taken only by the admin route, and is stored with its caller and reason", async () => {
  const world = await smallWorld();
  world.fault("tenant", world.mac("compute"));
  const request = { action: "power_off", target: RACK, override: { reason: "INC-7" } } as const;

  expect(await world.api("POST", "/v1/operations", request)).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining("override") },
  });
  expect(await world.run(request)).toMatchObject({ state: "succeeded", override: { reason: "INC-7", by: CALLER } });
});

test("a tenant who arrives after preflight is caught by the worker", async () => {
  const world = await smallWorld();
  const last = world.mac("compute", 2);
  const { id } = await world.submit({ action: "force_power_off", target: RACK });
  await world.until(() => world.powerCalls().length > 0);
  world.fault("tenant", last);
  const operation = await world.finished(id);

  expect(resultFor(operation, last)?.outcome).toBe("refused");
  expect(outcomesOf(operation, "nvswitch")).toEqual(["refused", "refused"]);
  expect(world.truth({ mac: last })).toMatchObject([{ power: "on", desiredPower: "on" }]);
  expect(world.leftovers()).toEqual([]);
});

test("shelves are not switched off unless management power is external", async () => {
  const world = await smallWorld();
  const operation = await world.run({ action: "force_power_off", target: EVERY_TYPE });
  expect(resultFor(operation, world.mac("powershelf"))?.error?.code).toBe("management_power");
  expect(world.powerCalls()).toEqual([]);
});

test("shelves never go off over a tray that is on, whether it was left out or has failed", async () => {
  const world = await smallWorld(EXTERNAL);
  const alone = await world.run({ action: "force_power_off", target: { ...RACK, types: ["powershelf"] } });
  world.fault("ignores_power", world.mac("compute"));
  const whole = await world.run({ action: "force_power_off", target: EVERY_TYPE });

  for (const operation of [alone, whole]) {
    expect(resultFor(operation, world.mac("powershelf"))).toMatchObject({
      outcome: "refused",
      error: { code: "load_still_on" },
    });
  }
  expect(world.truth({ type: "powershelf", power: "off" })).toEqual([]);
});

test("a held tray is skipped by a rack-wide operation, which still succeeds, and is acted on when named", async () => {
  const world = await smallWorld();
  const mac = world.mac("compute");
  await world.ok("PUT", `/v1/components/${mac}/hold`, { reason: "RMA" });
  world.fault("bmc_down", mac);

  const wide = await world.run({ action: "force_power_off", target: RACK });
  expect(wide.state).toBe("succeeded");
  expect(resultFor(wide, mac)).toMatchObject({ outcome: "skipped", error: { code: "held", message: "Held: RMA" } });
  world.fault("bmc_down", mac, false);
  expect((await world.run({ action: "force_power_off", target: { components: [mac] } })).counts.done).toBe(1);
});

test("a cancelled update lists the trays that still flash, and they stay guarded even from an override", async () => {
  const world = await smallWorld({ updateSlots: 1 });
  const { id } = await world.submit({ action: "firmware_update", target: RACK });
  const [flashing] = await world.until(
    () => world.truth({ flashing: true }).length > 0 && world.truth({ flashing: true }),
  );
  await world.ok("POST", `/v1/operations/${id}/cancel`);
  const cancelled = await world.finished(id, 10 * SECOND);

  expect(cancelled.results.filter(({ error }) => error?.code === "still_flashing")).toMatchObject([
    { component: flashing?.mac },
  ]);
  expect(world.leftovers()).toEqual([]);
  const off = await world.run({ action: "force_power_off", target: RACK, override: { reason: "test" } });
  expect(resultFor(off, flashing?.mac ?? "")?.error?.code).toBe("flashing");
  await world.clock.advance(90 * MINUTE);
  expect(world.truth({ type: "compute", firmwareCurrent: true })).toHaveLength(1);
});

test.each(["finishes", "is cancelled"])(
  "no tenant can arrive under a switch's update, and the marks go when it %s",
  async (end) => {
    const world = await smallWorld();
    const firmware = { versions: { nvswitch: SWITCH_BUNDLE } };
    const { id } = await world.submit({
      action: "firmware_update",
      target: { components: [world.mac("nvswitch")] },
      firmware,
    });
    await world.clock.advance(5 * MINUTE);
    expect(world.simulator.tryAllocate(world.mac("compute"))).toBe(false);

    if (end === "is cancelled") await world.ok("POST", `/v1/operations/${id}/cancel`);
    expect((await world.finished(id)).results).toHaveLength(1);
    // A cancel does not stop the flash.
    const isFlashing = () => world.truth({ flashing: true }).length > 0;
    expect([isFlashing(), world.leftovers().length > 0]).toEqual([end === "is cancelled", end === "is cancelled"]);
    await world.until(() => !isFlashing());
    await world.clock.advance(2 * MINUTE);
    expect(world.leftovers()).toEqual([]);
    expect(world.simulator.tryAllocate(world.mac("compute"))).toBe(true);
  },
);

test("a rack's power-off marks each tray once, and a tray that fails does not hold the switches up", async () => {
  const world = await smallWorld();
  world.fault("ignores_power", world.mac("compute"));
  const operation = await world.run({ action: "force_power_off", target: RACK });

  expect(outcomesOf(operation, "compute")).toEqual(["failed", "done", "done"]);
  expect(outcomesOf(operation, "nvswitch")).toEqual(["done", "done"]);
  expect(world.simulator.calls().filter(({ rpc }) => rpc === "InsertMachineHealthReport")).toHaveLength(3);
  expect(world.leftovers()).toEqual([]);
});

test("a switch goes off although a tray's BMC is silent, since a mark needs no BMC", async () => {
  const world = await smallWorld();
  world.fault("bmc_down", world.mac("compute"));
  const operation = await world.run({ action: "force_power_off", target: RACK });

  expect(outcomesOf(operation, "compute")).toEqual(["failed", "done", "done"]);
  expect(outcomesOf(operation, "nvswitch")).toEqual(["done", "done"]);
  expect(world.leftovers()).toEqual([]);
});
