import { readdirSync, readFileSync } from "node:fs";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { syncInventory } from "../../shared/inventory/sync/sync.ts";
import { watchPass } from "../../shared/leaks/index.ts";
import { RACK, resultFor, smallWorld } from "../operations/helpers.ts";
import type { World } from "../simulation/world.ts";
import { MAC, newPump, pump } from "./pump.ts";

// The two lines that a new type adds to the product.
vi.mock(import("../../shared/hardware/table.ts"), async (original) => {
  const table = await original();
  return { ...table, HARDWARE: { ...table.HARDWARE, pump: (await import("./pump.ts")).PUMP_TRAITS } };
});
vi.mock(import("../../shared/managers/table.ts"), async (original) => ({
  IMPLEMENTATIONS: { ...(await original()).IMPLEMENTATIONS, pump: (await import("./pump.ts")).PUMP_MANAGER },
}));

describe("a type of component that the engine has never heard of", () => {
  let world: World;

  function importPump(password: string) {
    const manifest = world.simulator.manifest("r001");
    const info = { name: "pump1", serial_number: "P1" };
    const added = { type: "Coolant Pump", info, position: { slot_id: 40 }, bmcs: [{ mac: MAC, user: "u", password }] };
    return world.api("PUT", "/v1/racks/r001", { ...manifest, components: [...manifest.components, added] });
  }

  beforeEach(async () => {
    Object.assign(pump, newPump());
    world = await smallWorld();
    expect((await importPump("short")).status).toBe(200);
  });

  it("is imported within its own limits, and synced", async () => {
    expect((await importPump("far too long")).status).toBe(400);
    expect((await world.clock.run(syncInventory(world.ports))).stale).toEqual([]);
    expect(await world.ok("GET", "/v1/components/pump1")).toMatchObject({ type: "pump", power: { observed: "on" } });
  });

  it("takes its place in the built-in rules", async () => {
    const { plan } = await world.ok("POST", "/v1/operations", { action: "power_on", target: RACK, dryRun: true });
    expect(plan.stages.map(({ name }: { name: string }) => name)).toEqual(
      ["shelves", "pumps", "switches", "trays"].map((plural) => `power on ${plural}`),
    );
    expect(resultFor(await world.run({ action: "power_off", target: RACK }), MAC)?.outcome).toBe("done");
    expect(pump.power).toBe("off");
  });

  it("stops the later stages when it fails, as its row says", async () => {
    await world.run({ action: "power_off", target: RACK });
    pump.isStuck = true;
    const ended = await world.run({ action: "power_on", target: RACK });
    expect(resultFor(ended, MAC)?.error?.code).toBe("power_not_reached");
    expect(world.truth({ type: "compute", power: "on" })).toEqual([]);
  });

  it("is guarded by the rack's tenants", async () => {
    world.fault("tenant", world.mac("compute"));
    const ended = await world.run({ action: "force_power_off", target: { components: ["pump1"] } });
    expect([resultFor(ended, MAC)?.error?.code, pump.power]).toEqual(["tenant_assigned", "on"]);
  });

  it("is updated to a version that the request names", async () => {
    const request = {
      action: "firmware_update",
      target: { ...RACK, types: ["pump"] },
      firmware: { versions: { pump: "2.0" } },
    };
    expect([(await world.run(request as never)).state, pump.motor]).toEqual(["succeeded", "2.0"]);
  });

  it("is shut down for its own leak, with the trays below it, and stays off", async () => {
    pump.isWet = true;
    await world.clock.run(watchPass(world.ports));
    await world.until(() => pump.power === "off" && world.truth({ type: "compute", power: "on" }).length === 0);
    const ended = await world.run({ action: "power_on", target: { components: ["pump1"] } });
    expect([resultFor(ended, MAC)?.error?.code, pump.power]).toEqual(["leak_latched", "off"]);
  });
});

it("no type is named in operations, leaks or inventory", () => {
  const naming = ["operations", "leaks", "inventory"]
    .flatMap((room) => readdirSync(`shared/${room}`, { recursive: true }).map((name) => `shared/${room}/${name}`))
    .filter((path) => path.endsWith(".ts"))
    .filter((path) =>
      /["'.](compute|nvswitch|powershelf)\b|\b(compute|nvswitch|powershelf):/.test(readFileSync(path, "utf8")),
    );
  expect(naming).toEqual([]);
});
