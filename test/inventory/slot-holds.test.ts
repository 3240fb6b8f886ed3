import { describe, expect, it } from "vitest";
import { healthSite } from "../health/conditions/site.ts";
import { MINUTE, SMALL_RACK, World } from "../simulation/world.ts";

async function held() {
  const world = await World.create({ rackShape: SMALL_RACK });
  const mac = world.mac("compute");
  await world.ok("PUT", `/v1/components/${mac}/hold`, { reason: "RMA" });
  const put = (query = "", manifest: object = world.simulator.manifest("r001")) =>
    world.ok("PUT", `/v1/racks/r001${query}`, manifest);
  const holdOf = async (id: string) => (await world.ok("GET", `/v1/components/${id}`)).hold;
  return { world, mac, put, holdOf };
}

describe("a hold", () => {
  it("passes to a replacement, and is in NICo before that is Ready", async () => {
    const { world, mac, put, holdOf } = await held();
    const successor = world.simulator.swapTray(mac);
    const { warnings } = await put("?dryRun=true");
    expect(warnings).toContainEqual(expect.objectContaining({ code: "hold_kept", components: [successor] }));
    await put();

    const { id } = await world.submit({ action: "bring_up", target: { components: [successor] } });
    await world.until(() => world.truth({ mac: successor, nicoState: "Ready" })[0]);

    expect(world.truth({ mac: successor })[0]?.healthSources).toContain("rackwright-hold");
    await world.finished(id);
    expect(world.simulator.tryAllocate(successor)).toBe(false);
    expect(await holdOf(successor)).toMatchObject({ reason: "RMA", report: "placed" });
  });

  it("waits in an empty slot, and does not come back after a release", async () => {
    const { world, mac, put, holdOf } = await held();
    const manifest = world.simulator.manifest("r001");
    const components = manifest.components.filter((each) => !JSON.stringify(each).toLowerCase().includes(mac));
    await put("", { ...manifest, components });
    await put();
    expect(await holdOf(mac)).toMatchObject({ reason: "RMA", report: "placed" });

    await world.ok("DELETE", `/v1/components/${mac}/hold`);
    const successor = world.simulator.swapTray(mac);
    await put();
    expect(await holdOf(successor)).toBeNull();
  });

  it.each(["before", "after"])("names a report that hides its mark, and came %s it", async (order) => {
    const { world, sync, status, metric } = await healthSite();
    const mac = world.mac("compute");
    const hold = async () => (await world.ok("GET", `/v1/components/${mac}`)).hold;
    world.fault("foreign_replace_report", mac, order === "before");
    await world.ok("PUT", `/v1/components/${mac}/hold`, { reason: "RMA" });
    world.fault("foreign_replace_report", mac);
    if (order === "after") await sync();

    expect(await hold()).toMatchObject({ report: "pending", problem: expect.stringContaining("site-admin") });
    expect((await status()).problems).toMatchObject([{ reason: "HoldHidden", racks: ["r001"] }]);
    await world.sweep();
    expect(metric("MarksMissing")).toBe(1);

    world.fault("foreign_replace_report", mac, false);
    await world.clock.advance(MINUTE).then(world.sweep);
    expect(await hold()).toMatchObject({ report: "placed", problem: null });
  });
});
