import { describe, expect, test } from "vitest";
import { MINUTE } from "../simulation/world.ts";
import { outcomesOf, resultFor, smallWorld } from "./helpers.ts";

const TRAYS = { racks: ["r001"], types: ["compute" as const] };
const SWITCHES = { racks: ["r001"], types: ["nvswitch" as const] };

describe.each([
  ["a second identity", false],
  ["Flow's identity alone", true],
])("a host that is allocated and still reads Ready, with %s", (_, flowOnly) => {
  async function justAllocated() {
    const world = await smallWorld({ flowOnly });
    const mac = world.mac("compute");
    // The power manager would hide the tenant for good once the desired state was Off.
    world.fault("power_manager");
    world.fault("just_allocated", mac);
    expect(world.truth({ mac })).toMatchObject([{ nicoState: "Ready", tenant: true }]);
    return { world, mac };
  }

  test.each(["force_power_off", "warm_reset"] as const)("is refused a %s, and left as it was", async (action) => {
    const { world, mac } = await justAllocated();
    const operation = await world.run({ action, target: TRAYS });

    expect(resultFor(operation, mac)).toMatchObject({ outcome: "refused", error: { code: "tenant_assigned" } });
    expect(world.powerCalls().filter(({ tenant }) => tenant)).toEqual([]);
    expect(world.truth({ mac })).toMatchObject([{ power: "on", desiredPower: "on" }]);
    expect(world.leftovers()).toEqual([]);
  });

  test("keeps its switches on", async () => {
    const { world } = await justAllocated();
    const operation = await world.run({ action: "force_power_off", target: SWITCHES });

    expect(operation.results).toMatchObject(Array(2).fill({ outcome: "refused", error: { code: "tenant_assigned" } }));
    expect(world.powerCalls()).toEqual([]);
    expect(world.leftovers()).toEqual([]);
  });

  test("goes off at once under an override", async () => {
    const { world } = await justAllocated();
    const operation = await world.run({ action: "force_power_off", target: TRAYS, override: { reason: "smoke" } });

    expect(outcomesOf(operation, "compute")).toEqual(["done", "done", "done"]);
    expect(operation.took).toBeLessThan(30_000);
  });
});

test("without a second identity a rack waits out one pass of NICo's, not one for each tray, and says why", async () => {
  const request = { action: "force_power_off", target: TRAYS } as const;
  const quick = await (await smallWorld()).run(request);
  const world = await smallWorld();
  world.fault("admin_denied");
  const { id } = await world.submit(request);
  await world.clock.advance(30_000);
  expect((await world.operation(id)).waitingOn?.message).toContain("next pass");

  const slow = await world.finished(id);
  expect(slow.state).toBe("succeeded");
  expect(slow.took - quick.took).toBeGreaterThan(40_000);
  expect(slow.took - quick.took).toBeLessThan(MINUTE);
});

test("not even an override cuts the power of a tenant's host while its DPU is flashed", async () => {
  const world = await smallWorld();
  const mac = world.mac("compute");
  world.fault("assigned_reprovisioning", mac);
  const submit = () =>
    world.run({ action: "force_power_off", target: { components: [mac] }, override: { reason: "test" } });

  expect(resultFor(await submit(), mac)).toMatchObject({ outcome: "refused", error: { code: "flashing" } });
  world.fault("assigned_reprovisioning", mac, false);
  expect((await submit()).state).toBe("succeeded");
});
