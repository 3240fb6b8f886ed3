// NICo's explorer raises alerts of its own for a host that is off or unread, and keeps them until its next pass.

import { expect, test } from "vitest";
import { quietWatch } from "../../leaks/quiet-watch.ts";
import { EVERY_TYPE, EXTERNAL, RACK } from "../../operations/helpers.ts";
import { nextSync, syncedWorld, view } from "./site.ts";

test.each([
  ["its trays", RACK, ["PoweredOff"]],
  ["its shelves too", EVERY_TYPE, ["BmcExplorationFailure", "PoweredOff"]],
])("a rack with %s switched off is not unhealthy, though NICo bars tenants", async (_, target, barredBy) => {
  const world = await syncedWorld(EXTERNAL);
  quietWatch(world);
  expect((await world.run({ action: "power_off", target })).state).toBe("succeeded");
  await nextSync(world);
  const tray = await view(world, world.mac("compute"));

  expect(tray.health).toEqual({ state: "healthy", alerts: [] });
  expect(tray.resources.spec.taints.map(({ value }: { value: string }) => value)).toEqual(barredBy);
  expect((await world.ok("GET", "/v1/status")).problems).toEqual([]);
});

test("a tray whose BMC goes silent is reported once, as silent", async () => {
  const world = await syncedWorld();
  quietWatch(world);
  world.fault("bmc_down", world.mac("compute"));
  await nextSync(world);

  expect((await world.ok("GET", "/v1/status")).problems).toMatchObject([{ reason: "BmcSilent" }]);
});
