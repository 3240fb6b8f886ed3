import { describe, expect, test } from "vitest";
import { doBackgroundWork } from "../../shared/operations/admission/large.ts";
import { HOUR, MINUTE, SECOND, World } from "../simulation/world.ts";
import { callsDuring, offWorld, outcomesOf, RACK, smallWorld } from "./helpers.ts";

const ALL = { all: true } as const;
/** A breadth of two racks, or of three for their trays alone. */
const NARROW = { racks: 6, settings: { workerConcurrency: 2 } };
const tasksOf = async (world: World, id: string) => (await world.ok("GET", `/v1/operations/${id}/tasks`)).items;
const readsOf = (world: World) =>
  world.simulator.calls().filter(({ rpc, outcome }) => rpc === "RefreshEndpointReport" && outcome === "ok").length;

async function readsDuring(world: World, work: () => Promise<unknown>) {
  const before = readsOf(world);
  await work();
  return readsOf(world) - before;
}

describe("an operation wider than NICo has room for", () => {
  test("starts each further rack as an earlier one ends, with one execution a rack", async () => {
    const world = await smallWorld(NARROW);
    const { id } = await world.submit({ action: "force_power_off", target: ALL });
    await world.clock.advance(SECOND);
    const waits = (await tasksOf(world, id)).map(({ state, waitingOn }) =>
      state === "queued" ? waitingOn.reason : state,
    );
    expect(waits).toEqual(["running", "running", "queue", "queue", "queue", "queue"]);

    expect((await world.finished(id)).counts.done).toBe(30);
    const tasks = await tasksOf(world, id);
    const gaps = tasks.slice(2).map((task, index) => Date.parse(task.startedAt) - Date.parse(tasks[index].finishedAt));
    expect(gaps.filter((gap) => Math.abs(gap) > 3 * SECOND)).toEqual([]);
    expect(world.memory.executions.started).toHaveLength(6);
  });

  test("holds no rack that it has not begun, and goes past one that is busy", async () => {
    const world = await smallWorld(NARROW);
    await world.submit({ action: "firmware_update", target: RACK });
    const large = await world.submit({ action: "force_power_off", target: ALL });
    const small = await world.run({ action: "warm_reset", target: { components: [world.mac("compute", 0, "r006")] } });
    expect([small.state, (await tasksOf(world, large.id))[5].state]).toEqual(["succeeded", "queued"]);

    await world.until(async () => (await world.operation(large.id)).racks.succeeded === 5, 5 * MINUTE);
    expect((await tasksOf(world, large.id))[0].waitingOn.reason).toBe("turn");
  });

  test.each([200, 2])(
    "keeps its order with another as wide, where over %d racks are prepared apart",
    async (largeOperation) => {
      const world = await smallWorld({ ...NARROW, settings: { ...NARROW.settings, largeOperation } });
      const off = await world.submit({ action: "power_off", target: ALL });
      await world.clock.advance(1);
      const on = await world.run({ action: "power_on", target: ALL });
      expect([(await world.operation(off.id)).counts.done, on.counts.done]).toEqual([30, 30]);
      expect(world.truth({ power: "off" })).toEqual([]);
    },
  );

  test("starts every rack whose work is a long wait, in a rollout too", async () => {
    const world = await smallWorld(NARROW);
    const { id } = await world.submit({ action: "firmware_update", target: ALL, rollout: { maxRacks: 5 } });
    expect((await tasksOf(world, id)).filter(({ wave }) => wave === 1)).toHaveLength(3);
    await world.clock.advance(5 * MINUTE);
    expect((await world.operation(id)).racks).toMatchObject({ running: 5, queued: 1 });
  });

  test("is cancelled with at most two executions a rack, and an outcome for each component", async () => {
    const world = await smallWorld({ ...NARROW, racks: 12 });
    const { id } = await world.submit({ action: "power_off", target: ALL });
    await world.clock.advance(2 * SECOND);
    const starts = () => world.memory.executions.started.length;
    let tries = 0;
    const start = world.ports.executions.start.bind(world.memory.executions);
    world.ports.executions = { start: (...args) => start(...args).then(() => void tries++) };
    await world.ok("POST", `/v1/operations/${id}/cancel`);

    expect(await world.finished(id)).toMatchObject({ state: "cancelled", counts: { cancelled: 60 } });
    expect([starts(), tries]).toEqual([14, 12]);
  });

  test("gives up its place in a rack's line while it is paused", async () => {
    const world = await smallWorld();
    const first = await world.submit({ action: "force_power_off", target: RACK });
    const paused = await world.submit({ action: "power_on", target: RACK });
    await world.ok("POST", `/v1/operations/${paused.id}/pause`);
    const later = await world.run({ action: "force_power_off", target: RACK });
    expect([(await world.operation(first.id)).state, later.state]).toEqual(["succeeded", "succeeded"]);

    await world.ok("POST", `/v1/operations/${paused.id}/resume`);
    expect((await world.finished(paused.id, 2 * MINUTE)).counts.done).toBe(5);
  });
});

describe("a large operation", () => {
  const LARGE = { racks: 3, settings: { largeOperation: 2 } };

  test("is accepted before it has tasks, and takes the racks that it matched then", async () => {
    const world = await smallWorld({
      ...LARGE,
      racks: 4,
      manifest: (rack) => ({ labels: { row: rack === "r004" ? "b" : "a" } }),
    });
    world.memory.bus.listeners.clear();
    const accepted = await world.submit({ action: "force_power_off", target: { labels: { row: "a" } } });
    expect(accepted).toMatchObject({
      state: "queued",
      racks: { queued: 3 },
      waitingOn: { message: expect.stringContaining("Preparing") },
    });
    await world.ok("POST", "/v1/racks/r004/labels", { set: { row: "a" } });

    // Its event was lost, so the sweeper asks again.
    await world.sweep();
    const [, again] = world.events("Operation Work Due");
    await world.clock.run(doBackgroundWork({ detail: again }, world.ports));
    expect(await world.finished(accepted.id)).toMatchObject({ state: "succeeded", racks: { succeeded: 3 } });
    expect(world.truth({ rack: "r004", power: "off" })).toEqual([]);
  });

  test.each([
    [{ target: { racks: ["r001", "r002", "r003", "r009"] } }, /no rack "r009"/],
    [{ target: { all: true, exclude: ["nothing"] } }, /target.exclude/],
    [{ target: ALL, rule: "nothing" }, /no rule "nothing"/],
  ])("is still refused at once for %j", async (fields, detail) => {
    const world = await smallWorld(LARGE);
    const { status, body } = await world.api("POST", "/v1/operations", { action: "power_on", ...fields });
    expect([status, body.detail]).toEqual([400, expect.stringMatching(detail)]);
  });

  test("fails with the reason, and sends nothing, if only the whole shows that it cannot run", async () => {
    const world = await smallWorld(LARGE);
    const ended = await world.run({
      action: "force_power_off",
      target: { all: true, exclude: ["r001", "r002", "r003"] },
    });
    expect(ended).toMatchObject({
      state: "failed",
      error: { message: expect.stringContaining("matches no component") },
    });
    expect(world.events("Operation State Changed").at(-1)).toMatchObject({ state: "failed", error: ended.error });
    expect((await world.api("POST", `/v1/operations/${ended.id}/retry`)).body.detail).toMatch(/never began/);
    expect(world.powerCalls()).toEqual([]);
  });

  test("that cannot be prepared is given up in the end, with the reason", async () => {
    const world = await smallWorld(LARGE);
    world.memory.bus.listeners.clear();
    const { id } = await world.submit({ action: "force_power_off", target: ALL });
    const store = Object.create(world.ports.store, { query: { value: () => Promise.reject(new Error("no table")) } });
    const prepare = () => world.clock.run(doBackgroundWork({ detail: { operationId: id } }, { ...world.ports, store }));
    await world.clock.advance(HOUR);
    for (let tries = 1; tries < 100; tries++) await expect(prepare()).rejects.toThrow("no table");
    expect((await world.operation(id)).state).toBe("queued");

    await expect(prepare()).rejects.toThrow("no table");
    expect(await world.operation(id)).toMatchObject({
      state: "failed",
      error: { message: expect.stringContaining("no table") },
    });
  });

  test("can be cancelled while it is being prepared", async () => {
    const world = await smallWorld(LARGE);
    const accept = () => world.request("POST", "/v1/operations", { action: "force_power_off", target: ALL });
    const { body } = await world.clock.run(
      accept().then(({ body: { id } }) => world.request("POST", `/v1/operations/${id}/cancel`)),
    );
    expect(await world.finished(body.id)).toMatchObject({ state: "cancelled", counts: { cancelled: 15 } });
    expect(world.powerCalls()).toEqual([]);
  });
});

describe("a power-on", () => {
  test("of a rack that NICo reports off reads each component about once", async () => {
    const world = await World.create();
    await world.run({ action: "force_power_off", target: RACK });
    const reads = await readsDuring(world, () => world.run({ action: "power_on", target: RACK }));
    expect(reads).toBeGreaterThanOrEqual(35);
    expect(reads).toBeLessThanOrEqual(40);
  });

  test("never takes a report that says on for an outcome", async () => {
    const world = await smallWorld();
    await world.run({ action: "power_on", target: RACK });
    world.fault("powered_off_by_hand", world.mac("compute"));
    const ended = await world.run({ action: "power_on", target: RACK });
    expect(outcomesOf(ended, "compute").sort()).toEqual(["done", "unchanged", "unchanged"]);
  });

  test("says that there is no supply if the rack has gone dark since it was reported off", async () => {
    const world = await offWorld();
    for (const { mac } of world.truth({ type: "powershelf" })) world.fault("powered_off_by_hand", mac);
    const ended = await world.run({ action: "power_on", target: { ...RACK, types: ["compute"] } });
    expect(ended.results.map(({ outcome, error, left }) => [outcome, error?.code, left])).toEqual(
      Array(3).fill(["failed", "no_supply", undefined]),
    );
  });

  test("learns that the hardware is slower than expected, and then needs no second reads", async () => {
    const world = await smallWorld({ timings: { powerTransition: 11 * SECOND } });
    const cycle = async () => {
      await world.run({ action: "force_power_off", target: RACK });
      return readsDuring(world, () => world.run({ action: "power_on", target: RACK }));
    };
    const first = await cycle();
    await cycle();
    expect(first).toBeGreaterThan(9);
    expect(await cycle()).toBeLessThanOrEqual(9);
  });

  test("goes on past a dead switch only if it is asked to", async () => {
    const world = await offWorld();
    world.fault("bmc_down", world.mac("nvswitch"));
    const request = { action: "power_on", target: RACK } as const;
    expect(outcomesOf(await world.run(request), "compute")).toEqual(Array(3).fill("skipped"));

    const ended = await world.run({ ...request, onSwitchFailure: "continue" });
    expect([ended.state, outcomesOf(ended, "compute")]).toEqual(["failed", Array(3).fill("done")]);
    const refusal = await world.api("POST", "/v1/operations", {
      ...request,
      action: "power_off",
      onSwitchFailure: "continue",
    });
    expect(refusal.body.detail).toMatch(/^onSwitchFailure: applies only to power_on/);
  });
});

describe("an urgent operation", () => {
  const forceOff = { action: "force_power_off", priority: "urgent" } as const;
  const override = { reason: "smoke" };

  test("goes to the front of the rack's line, but without an override stops nothing", async () => {
    const world = await smallWorld();
    const running = await world.submit({ action: "restart", target: RACK });
    const waiting = await world.submit({ action: "power_on", target: RACK });
    const urgent = await world.run({ ...forceOff, target: RACK });

    expect(urgent).toMatchObject({ state: "succeeded", priority: "urgent" });
    expect((await world.operation(running.id)).state).toBe("succeeded");
    expect((await world.finished(waiting.id)).counts.done).toBe(5);
  });

  test("with an override stops the task in its way, and forces the trays off unpaced", async () => {
    const world = await smallWorld();
    const running = await world.submit({ action: "restart", target: RACK });
    await world.until(() => world.powerCalls().length > 0);
    const calls = await callsDuring(world, () =>
      world.run({ ...forceOff, target: { ...RACK, types: ["compute"] }, override }),
    );

    const stopped = await world.finished(running.id);
    expect([stopped.state, stopped.results[0]?.error?.code]).toEqual(["cancelled", "preempted"]);
    const times = calls.filter(({ action }) => action === "ForceOff").map(({ startedAt }) => startedAt);
    expect([times.length, Math.max(...times) - Math.min(...times) < SECOND]).toEqual([3, true]);
    expect(world.truth({ type: "compute", power: "on" })).toEqual([]);
  });

  test("is refused for a tenant, and with an override for a flash", async () => {
    const world = await smallWorld();
    const [occupied, flashing] = [world.mac("compute", 0), world.mac("compute", 1)];
    await world.run({ action: "power_on", target: RACK });
    world.fault("tenant", occupied);
    const refusalOf = async (mac: string, more = {}) =>
      (await world.run({ ...forceOff, target: { components: [mac] }, ...more })).results[0];
    expect(await refusalOf(occupied)).toMatchObject({ outcome: "refused", error: { code: "tenant_assigned" } });

    await world.submit({ action: "firmware_update", target: { components: [flashing] } });
    await world.until(() => world.truth({ mac: flashing })[0]?.flashing, HOUR);
    expect(await refusalOf(flashing, { override })).toMatchObject({ outcome: "refused", error: { code: "flashing" } });
    expect(world.powerCalls()).toEqual([]);
  });

  test("takes a shared lane ahead of the racks that are in it, and keeps the pace", async () => {
    const world = await World.create({
      racks: 4,
      rackShape: { compute: 8, nvswitch: 1, powershelf: 1 },
      manifest: () => ({ powerDomain: "a" }),
    });
    await world.run({ action: "force_power_off", target: ALL });
    const calls = await callsDuring(world, async () => {
      const { id } = await world.submit({ action: "power_on", target: { all: true, exclude: ["r004"] } });
      await world.clock.advance(22 * SECOND);
      await world.run({
        action: "power_on",
        priority: "urgent",
        target: { components: [world.mac("compute", 0, "r004")] },
      });
      expect((await world.finished(id)).state).toBe("succeeded");
    });
    const trays = calls.filter(({ rpc }) => rpc === "AdminPowerControl");
    expect(trays.findIndex(({ macs }) => macs.includes(world.mac("compute", 0, "r004")))).toBeLessThan(8);
    expect(trays.slice(1).filter(({ startedAt }, index) => startedAt - trays[index].endedAt < 2 * SECOND)).toEqual([]);
  });
});

test("a powerDelay that is longer than a worker can wait is kept all the same", async () => {
  const world = await smallWorld({ settings: { powerDelay: "1m" } });
  const ended = await world.run({ action: "force_power_off", target: { ...RACK, types: ["compute"] } });
  const calls = world.powerCalls();
  const gaps = calls.slice(1).map(({ startedAt }, index) => Math.round((startedAt - calls[index].endedAt) / SECOND));
  expect([ended.counts.done, gaps]).toEqual([3, [60, 60]]);
});
