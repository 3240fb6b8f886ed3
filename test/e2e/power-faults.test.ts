// The contract's power faults and the power failures that operators report, through the real stack. Each test has a
// tray of its own.
import { afterAll, beforeAll, expect, test } from "vitest";
import type { SiteFault } from "../../local/site/control.ts";
import type { Action, AdminRequest } from "../../shared/operations/request.ts";
import { TestSite, until } from "./harness.ts";

let site: TestSite;
beforeAll(async () => {
  site = await TestSite.start();
});
afterAll(() => site.close());

async function tray(number: number, fault?: SiteFault["fault"]) {
  const name = `gpu${number}-r001`;
  const truth = async () => (await site.truth({ name }))[0];
  const mac = (await truth())?.mac ?? "";
  if (fault) await site.fault(fault, mac);
  const request = (action: Action, more = {}) => ({ action, target: { components: [name] }, ...more });
  return {
    mac,
    truth,
    request,
    run: async (action: Action, more = {}) => (await site.run(request(action, more))).results[0],
    signals: async () =>
      (await site.calls("AdminPowerControl")).filter(({ macs }) => macs.includes(mac)).map(({ action }) => action),
  };
}

async function during<T>(fault: SiteFault["fault"], work: () => Promise<T>) {
  await site.fault(fault);
  return work().finally(() => site.fault(fault, undefined, false));
}

test("bmc_down: the tray fails, although NICo's last report says that it is on", async () => {
  const { run, mac } = await tray(1, "bmc_down");
  expect(await run("power_on")).toMatchObject({ outcome: "failed", error: { code: "bmc_unreachable" } });
  await site.fault("bmc_down", mac, false);
});

test("ignores_graceful: the shutdown fails, and is forced only with forceAfter", async () => {
  const { run, truth, signals } = await tray(2, "ignores_graceful");
  expect((await run("power_off"))?.outcome).toBe("failed");
  expect(await truth()).toMatchObject({ power: "on", desiredPower: "on" });

  expect((await run("power_off", { forceAfter: "1s" }))?.outcome).toBe("done");
  expect(await signals()).toEqual(["GracefulShutdown", "GracefulShutdown", "ForceOff"]);
});

test("reply_lost: a reset is unconfirmed and a power-off is settled by a reading, each sent once", async () => {
  const { run, signals } = await tray(3, "reply_lost");
  expect((await run("cold_reset"))?.outcome).toBe("unconfirmed");
  expect((await run("force_power_off"))?.outcome).toBe("done");
  expect(await signals()).toEqual(["ACPowercycle", "ForceOff"]);
});

test("tenant: the host is refused until an administrator overrides", async () => {
  const { run, truth, signals, mac } = await tray(4, "tenant");
  expect(await run("force_power_off")).toMatchObject({ outcome: "refused", error: { code: "tenant_assigned" } });
  expect(await signals()).toEqual([]);

  expect((await run("force_power_off", { override: { reason: "INC-1" } }))?.outcome).toBe("done");
  expect((await truth())?.power).toBe("off");
  await site.fault("tenant", mac, false);
});

test("a host in a state that says nothing of tenants is refused, and so is a switch under it", async () => {
  const { run, truth, signals } = await tray(16);
  const id = (await truth())?.nicoId;
  site.onReply("FindMachinesByIds", ({ machines }) => ({
    machines: machines.map((machine) => (machine.id.id === id ? { ...machine, state: "Quarantined" } : machine)),
  }));
  const refused = { outcome: "refused", error: { code: "tenant_unknown", message: expect.stringContaining("gpu16") } };

  expect(await run("force_power_off")).toMatchObject(refused);
  expect((await site.run({ action: "restart", target: { components: ["switch1-r001"] } })).results).toMatchObject([
    refused,
  ]);
  expect(await signals()).toEqual([]);
  expect(await site.calls("ComponentPowerControl")).toEqual([]);
});

test("one read gives the desired and the actual power, the reading's age and the pending task", async () => {
  const { run, request, mac } = await tray(17);
  await run("force_power_off");
  await site.fault("ignores_power", mac);
  const sentAt = Date.now();
  const { id } = await site.submit(request("power_on"));
  const view = await until(async () => {
    const component = await site.get(`/v1/components/${mac}`);
    return component.power.desired === "on" && Date.parse(component.power.observedAt) >= sentAt && component;
  });

  expect(view).toMatchObject({
    power: { observed: "off" },
    pendingTask: { operationId: id, action: "power_on", state: "running" },
  });
  await site.api("POST", `/v1/operations/${id}/cancel`);
  await site.finished(id);
  expect((await site.get(`/v1/components/${mac}`)).pendingTask).toBeNull();
});

test("new_id: the tray is found again by its MAC", async () => {
  const { run, truth, mac } = await tray(5);
  await run("power_on");
  await site.fault("new_id", mac);
  expect((await run("force_power_off"))?.outcome).toBe("done");
  expect((await site.get(`/v1/components/${(await truth())?.nicoId}`)).id).toBe(mac);
});

test("powered_on_by_hand: our own record of off is not believed", async () => {
  const { run, truth, mac } = await tray(6);
  await run("force_power_off");
  await site.fault("powered_on_by_hand", mac);
  await until(async () => (await truth())?.power === "on");
  expect((await run("force_power_off"))?.outcome).toBe("done");
  expect((await truth())?.power).toBe("off");
});

test("power_manager: a tray that we switch off stays off, while NICo revives one switched off by hand", async () => {
  const [ours, byHand] = [await tray(7), await tray(8)];
  await during("power_manager", async () => {
    await ours.run("force_power_off");
    await site.fault("powered_off_by_hand", byHand.mac);
    await until(() => site.local.simulator?.powerHistory().some(({ mac }) => mac === byHand.mac));
    await until(async () => (await byHand.truth())?.power === "on");
  });
  expect((await ours.truth())?.power).toBe("off");
});

test("no_refresh_rpc: power is confirmed by a newer explorer report, and a tray that ignores it still fails", async () => {
  const [good, bad] = [await tray(9), await tray(10, "ignores_power")];
  const results = await during("no_refresh_rpc", () =>
    Promise.all([good.run("force_power_off"), bad.run("force_power_off")]),
  );
  expect(results.map((result) => result?.outcome)).toEqual(["done", "failed"]);
});

test("duplicate_delivery: every message and event comes twice, and each reset goes once", async () => {
  const trays = [await tray(11), await tray(12)];
  await during("duplicate_delivery", async () => {
    await site.putEvent("Operation Requested", {
      action: "warm_reset",
      target: { components: trays.map(({ mac }) => mac) },
    });
    await until(() =>
      site
        .events("Operation State Changed")
        .some(({ action, state }) => action === "warm_reset" && state === "succeeded"),
    );
  });
  expect(await site.list("/v1/operations?component=gpu11-r001")).toHaveLength(1);
  expect(await Promise.all(trays.map(({ signals }) => signals()))).toEqual([["GracefulRestart"], ["GracefulRestart"]]);
});

test("nico_down: a task says what it waits on and goes on afterwards, or fails at its deadline", async () => {
  const { request, run, truth } = await tray(13);
  const id = await during("nico_down", async () => {
    expect(await run("force_power_off")).toMatchObject({ outcome: "failed", error: { code: "nico_unreachable" } });
    const { id } = await site.submit(request("force_power_off"));
    await until(async () => (await site.get(`/v1/operations/${id}`)).waitingOn?.reason === "nico_unreachable");
    return id;
  });
  expect((await site.finished(id)).state).toBe("succeeded");
  expect((await truth())?.power).toBe("off");
});

test("a tray that refuses an AC cycle says so and points to restart", async () => {
  const { run } = await tray(14, "refuses_ac_cycle");
  expect(await run("cold_reset")).toMatchObject({
    outcome: "failed",
    error: { message: expect.stringContaining("restart") },
  });
  expect((await run("restart"))?.outcome).toBe("done");
});

test("a killed execution is restarted by the sweeper, and its reset goes once", async () => {
  const { request, signals } = await tray(15);
  const { id } = await site.submit(request("warm_reset"));
  await until(() => site.killExecutions());
  await until(async () => {
    await site.tick();
    return (await site.get(`/v1/operations/${id}`)).state === "succeeded";
  });
  expect(await signals()).toEqual(["GracefulRestart"]);
});

test("a redrive of every message so far, long after its time, changes nothing", async () => {
  const state = async () => ({
    commands: await site.calls("AdminPowerControl", "UpdatePowerOption", "InsertMachineHealthReport"),
    operations: await site.list("/v1/operations"),
  });
  await until(
    async () =>
      (await site.tick()) &&
      (await site.truth()).every(({ healthSources }) => !`${healthSources}`.includes("rackwright")),
  );
  const before = await state();

  expect(await site.redriveAll()).toBeGreaterThan(20);
  expect(await state()).toEqual(before);
});

test("shelves go off only where management power is external, and the dark rack comes back", async () => {
  for (const { mac } of await site.truth({ type: "compute" })) {
    for (const fault of ["ignores_power", "reply_lost"] as const) await site.fault(fault, mac, false);
  }
  const off: AdminRequest = {
    action: "force_power_off",
    target: { racks: ["r001"], types: ["compute", "nvswitch", "powershelf"] },
  };
  const refused = await site.run(off);
  expect(refused.results.filter(({ error }) => error?.code === "management_power")).toHaveLength(8);

  await site.api("PUT", "/v1/racks/r001", { ...(await site.manifest("r001")), managementPower: "external" });
  expect((await site.run(off)).state).toBe("succeeded");
  expect(await site.truth({ power: "on" })).toEqual([]);
  expect((await site.run({ action: "power_on", target: { racks: ["r001"] } })).counts.done).toBe(35);
  expect(await site.truth({ power: "off" })).toEqual([]);
});
