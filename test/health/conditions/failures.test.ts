import { describe, expect, it } from "vitest";
import { getRackActivity, recordActivity } from "../../../shared/operations/rack-activity.ts";
import { getTask } from "../../../shared/operations/tasks/store.ts";
import { MINUTE, SECOND } from "../../simulation/world.ts";
import { byType, healthSite } from "./site.ts";

const rack = { racks: ["r001"] };
const FAILED = { status: "True", reason: "OperationFailed" };

async function afterFailedPowerOff(...trays: number[]) {
  const site = await healthSite();
  const { world } = site;
  const macs = trays.map((index) => world.mac("compute", index));
  for (const mac of macs) world.fault("ignores_power", mac);
  const failed = await world.run({ action: "force_power_off", target: { ...rack, types: ["compute"] } });
  for (const mac of macs) world.fault("ignores_power", mac, false);
  return { ...site, macs, failed };
}

describe("a failed operation", () => {
  it.each(["rack", "listed", "status"] as const)(
    "shows in the %s read with no pass, and keeps its time",
    async (read) => {
      const site = await afterFailedPowerOff(0);
      const look = async () => (read === "status" ? byType((await site.status()).conditions) : site[read]());

      const { Degraded } = await look();
      await site.minutes(2);

      expect(Degraded).toMatchObject({ ...FAILED, message: expect.stringContaining(site.failed.id) });
      expect((await look()).Degraded).toEqual(Degraded);
    },
  );

  it("is one Degraded condition when half of a full rack's trays fail", async () => {
    const { world, pass, status } = await healthSite({ rackShape: {} });
    for (let tray = 0; tray < 9; tray++) world.fault("ignores_power", world.mac("compute", tray));

    await world.run({ action: "force_power_off", target: { ...rack, types: ["compute"] } });
    await pass();

    const raised = world
      .events("Condition Changed")
      .filter((e) => e.rack && e.type === "Degraded" && e.status === "True");
    expect(raised).toMatchObject([{ rack: "r001", message: expect.stringContaining("failed on 9 components") }]);
    expect((await status()).problems).toMatchObject([
      { racks: ["r001"], remedy: expect.stringContaining("ops retry") },
    ]);
  });

  it("is advised on for each rack that has one", async () => {
    const { world, pass, status } = await healthSite({ racks: 2 });
    for (const { mac, type } of world.simulator.truth()) if (type === "compute") world.fault("ignores_power", mac);

    const first = await world.run({ action: "force_power_off", target: { racks: ["r001"], types: ["compute"] } });
    const second = await world.run({ action: "force_power_off", target: { racks: ["r002"], types: ["compute"] } });
    await pass();

    const [problem] = (await status()).problems;
    expect(problem?.remedy).toMatch(new RegExp(`^For r001: .*${first.id}.* · For r002: .*${second.id}`));
  });

  it("is cleared by a retry of the failed components", async () => {
    const site = await afterFailedPowerOff(0, 1);

    await site.world.finished((await site.world.ok("POST", `/v1/operations/${site.failed.id}/retry`)).id);

    expect((await site.rack()).Degraded.status).toBe("False");
  });

  it("stands after a success of another action, or on other components", async () => {
    const { world, macs, rack: read } = await afterFailedPowerOff(0, 1);

    const other = await world.run({ action: "power_on", target: rack });
    const part = await world.run({
      action: "force_power_off",
      target: { components: [macs[0] as string, world.mac("compute", 2)] },
    });

    expect([other.state, part.state]).toEqual(["succeeded", "succeeded"]);
    expect((await read()).Degraded).toMatchObject({ ...FAILED, message: expect.stringContaining("on 1 component ") });
  });

  it("is cleared by a success that skips its component as held, or finds it replaced", async () => {
    const { world, macs, rack: read } = await afterFailedPowerOff(0, 1);
    await world.ok("PUT", `/v1/components/${macs[0]}/hold`, { reason: "broken" });
    const { components, ...manifest } = world.simulator.manifest("r001");
    const kept = components.filter(
      (component) =>
        !JSON.stringify(component)
          .toLowerCase()
          .includes(macs[1] as string),
    );
    await world.ok("PUT", "/v1/racks/r001", { ...manifest, components: kept });
    expect((await read()).Degraded).toMatchObject(FAILED);

    await world.run({ action: "force_power_off", target: { ...rack, types: ["compute"] } });

    expect((await read()).Degraded.status).toBe("False");
  });

  it("does not come back when its task's effects are repeated after the retry", async () => {
    const { world, failed } = await afterFailedPowerOff(0);
    const { store } = world.ports;
    const [{ id }] = (await world.ok("GET", `/v1/operations/${failed.id}/tasks`)).items;
    const task = await getTask(store, id);
    if (!task) throw new Error("no task");
    await world.finished((await world.ok("POST", `/v1/operations/${failed.id}/retry`)).id);

    for (const copy of [{}, { phase: "finishing" }, { state: "running" }] as const)
      await recordActivity(store, { ...task, ...copy });

    expect(await getRackActivity(store, "r001")).toMatchObject({ open: [], failures: [] });
  });

  it("can be dismissed", async () => {
    const { world, failed, rack: read } = await afterFailedPowerOff(0);

    const reply = await world.ok("DELETE", "/v1/racks/r001/failures?reason=known");

    expect(reply.dismissed).toEqual([{ operationId: failed.id, action: "force_power_off", componentCount: 1 }]);
    expect((await read()).Degraded.status).toBe("False");
    expect((await world.api("DELETE", "/v1/racks/r009/failures")).status).toBe(404);
  });

  it("is neither a refusal nor a cancel", async () => {
    const { world, rack: read } = await healthSite();
    world.fault("tenant", world.mac("compute"));
    const refused = await world.run({ action: "power_off", target: rack });
    world.fault("tenant", world.mac("compute"), false);
    const { id } = await world.submit({ action: "power_off", target: rack });
    await world.clock.advance(10 * SECOND);
    expect((await read()).Progressing).toMatchObject({ status: "True", message: expect.stringContaining(id) });

    await world.ok("POST", `/v1/operations/${id}/cancel`);

    expect([refused.state, (await world.finished(id)).state]).toEqual(["failed", "cancelled"]);
    expect(await read()).toMatchObject({ Degraded: { status: "False" }, Progressing: { status: "False" } });
  });
});

describe("a failed bring-up", () => {
  it("is not cleared by healthy trays, but by a later successful one", async () => {
    const { world, sync, pass, rack: read } = await healthSite({ state: "new" });
    expect(await read()).toMatchObject({
      Available: { status: "False", reason: "NotBroughtUp" },
      Degraded: { status: "False" },
    });
    const tray = world.mac("compute");
    world.fault("firmware_never_starts", tray);
    expect((await world.run({ action: "bring_up", target: rack })).state).toBe("failed");
    world.fault("firmware_never_starts", tray, false);

    await sync();
    await pass();
    const { items } = await world.ok("GET", "/v1/components?rack=r001&type=compute");
    expect(items.map(({ bringUp }: { bringUp: string }) => bringUp)).toEqual(["ready", "ready", "ready"]);
    expect(await read()).toMatchObject({ Available: { status: "False", reason: "BringUpFailed" }, Degraded: FAILED });

    expect((await world.run({ action: "bring_up", target: rack })).state).toBe("succeeded");
    expect(await read()).toMatchObject({ Available: { status: "True" }, Degraded: { status: "False" } });
  });
});

describe("the gate after a soak", () => {
  const rollout = {
    action: "restart",
    target: { all: true, types: ["compute"] },
    rollout: { waves: [1, "100%"], soak: "80s" },
  };

  async function soaking(site: Awaited<ReturnType<typeof healthSite>>) {
    const { id } = await site.world.ok("POST", "/v1/operations", rollout);
    await site.world.until(async () => (await site.world.operation(id)).waitingOn?.reason === "soak");
    return id;
  }

  it("does not pause for a Degraded condition that the wave itself has mended", async () => {
    const site = await healthSite({ racks: 2 });
    const { world } = site;
    world.fault("ignores_power", world.mac("compute"));
    await world.run({ action: "restart", target: { components: [world.mac("compute")] } });
    world.fault("ignores_power", world.mac("compute"), false);
    expect((await site.rack()).Degraded).toMatchObject(FAILED);

    const id = await soaking(site);

    expect((await world.finished(id, 30 * MINUTE)).state).toBe("succeeded");
  });

  it("does not pass on a healthy record from before the wave", async () => {
    const site = await healthSite({ racks: 2 });
    const id = await soaking(site);

    site.world.fault("leak", site.world.mac("compute"));
    await site.sync();
    await site.world.clock.advance(2 * MINUTE);

    expect(await site.world.operation(id)).toMatchObject({
      state: "paused",
      waitingOn: { message: expect.stringContaining("r001") },
    });
    expect(await site.status()).toMatchObject({ operations: [{ id, state: "paused" }] });
  });

  it("pauses for what only an assessment knows", async () => {
    const site = await healthSite({ racks: 2 });
    const id = await soaking(site);

    site.world.fault("leak_sensor_fault", site.world.mac("compute"));
    await site.watchLeaks();
    const { conditions } = await site.pass();
    await site.world.clock.advance(2 * MINUTE);

    expect(byType(conditions).Progressing.status).toBe("True");
    expect((await site.world.operation(id)).state).toBe("paused");
  });
});

it("gives notice of what a cancel left off, until it is restored", async () => {
  const { world, status } = await healthSite();
  const { id } = await world.submit({ action: "restart", target: rack });
  await world.until(() => world.truth({ power: "off" })[0]);
  await world.ok("POST", `/v1/operations/${id}/cancel`);
  await world.finished(id);
  expect((await status()).notices).toMatchObject([
    { reason: "PowerDrifted", racks: ["r001"], remedy: expect.stringContaining("ops restore") },
  ]);

  await world.finished((await world.ok("POST", `/v1/operations/${id}/restore`)).id);
  expect((await status()).notices).toEqual([]);
});
