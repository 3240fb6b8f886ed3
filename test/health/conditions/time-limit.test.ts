import { expect, it } from "vitest";
import { assessForPass } from "../../../shared/health/conditions/assess-racks.ts";
import { readFleet } from "../../../shared/health/conditions/read-facts.ts";
import { listRacks } from "../../../shared/inventory/racks/racks.ts";
import { conditionOf } from "../../../shared/inventory/shapes/condition.ts";
import { nextSync, syncedWorld } from "../../inventory/sync/site.ts";

it("still judges a rack that it has no time to store, and stores it in the next pass", async () => {
  const world = await syncedWorld();
  const { ports, clock } = world;
  world.fault("unhealthy_host", world.mac("compute"));
  await nextSync(world);
  const pass = async (until: number) => {
    const { readings } = await readFleet(ports, await listRacks(ports.store));
    const [{ status, isUnsaved }] = await clock.run(assessForPass(ports, readings, until));
    return { degraded: conditionOf(status.conditions, "Degraded")?.status, isUnsaved };
  };

  expect(await pass(clock.now() - 1)).toEqual({ degraded: "True", isUnsaved: true });
  expect(await pass(clock.now())).toEqual({ degraded: "True", isUnsaved: false });
});
