import { expect, test, vi } from "vitest";
import { ComponentError } from "../../shared/managers/errors.ts";
import { HAND_OVER_AFTER_ROUNDS } from "../../shared/operations/tasks/advance-task.ts";
import { CALLER, HOUR, MINUTE, SECOND } from "../simulation/world.ts";
import { offWorld, outcomesOf, RACK, smallWorld } from "./helpers.ts";

test("a cancel stops the trays that have not been sent, undoes its marks, and a retry does only the rest", async () => {
  const world = await smallWorld();
  const { id } = await world.submit({ action: "force_power_off", target: RACK });
  await world.until(() => world.powerCalls().length > 0);
  await world.ok("POST", `/v1/operations/${id}/cancel`, { reason: "wrong rack" });
  const cancelled = await world.finished(id, 20 * SECOND);
  await world.clock.advance(MINUTE);

  expect(cancelled).toMatchObject({
    state: "cancelled",
    controls: [{ kind: "cancel", by: CALLER, reason: "wrong rack" }],
  });
  expect(cancelled.results.filter(({ error }) => error?.message.includes("had been switched off"))).toHaveLength(1);
  expect(world.powerCalls()).toHaveLength(1);
  expect(world.truth({ type: "compute" }).map(({ desiredPower }) => desiredPower)).toEqual(["off", "on", "on"]);
  expect(world.leftovers()).toEqual([]);

  const retry = await world.ok("POST", `/v1/operations/${id}/retry`);
  expect((await world.ok("POST", `/v1/operations/${id}/retry`)).id).toBe(retry.id);
  expect(outcomesOf(await world.finished(retry.id), "compute")).toEqual(["unchanged", "done", "done"]);
});

test("an operation that has ended cannot be cancelled, and one that runs cannot be retried", async () => {
  const world = await smallWorld();
  const { id } = await world.submit({ action: "power_on", target: RACK });
  expect((await world.api("POST", `/v1/operations/${id}/retry`)).status).toBe(409);
  await world.finished(id);
  expect((await world.api("POST", `/v1/operations/${id}/cancel`)).status).toBe(409);
  expect((await world.api("POST", "/v1/operations/nothing/cancel")).status).toBe(404);
});

test("the sweeper restarts a dead execution, and no reset goes twice", async () => {
  const world = await smallWorld();
  const { id } = await world.submit({ action: "warm_reset", target: RACK });
  await world.until(() => world.powerCalls().length > 2);
  world.killExecutions();
  await world.clock.advance(5 * MINUTE);
  expect((await world.operation(id)).state).toBe("running");

  await world.sweep();
  expect((await world.finished(id)).state).toBe("succeeded");
  expect(world.powerCalls()).toHaveLength(5);
});

test("a long task hands over to a new execution before its history fills", async () => {
  const settings = { intervals: { statusPoll: "5m", idlePoll: "2s" } };
  const world = await smallWorld({ rackShape: { compute: 2, nvswitch: 0, powershelf: 0 }, updateSlots: 1, settings });
  await world.submit({ action: "firmware_update", target: RACK });
  const { id } = await world.submit({ action: "power_on", target: RACK, queueTimeout: "3h" });

  await world.clock.advance((HAND_OVER_AFTER_ROUNDS - 10) * 2 * SECOND);
  expect(world.memory.executions.started).toHaveLength(2);
  await world.clock.advance(2 * MINUTE);
  expect(world.memory.executions.started[2]?.input).toMatchObject({ operationId: id, generation: 2 });
  expect((await world.finished(id)).state).toBe("succeeded");
});

test("while NICo is down a task says so, and goes on when it is back", async () => {
  const world = await offWorld();
  world.fault("nico_down");
  const { id } = await world.submit({ action: "power_on", target: RACK });
  await world.clock.advance(10 * MINUTE);
  expect((await world.operation(id)).waitingOn?.reason).toBe("nico_unreachable");

  world.fault("nico_down", undefined, false);
  expect((await world.finished(id)).state).toBe("succeeded");
});

test.each([
  ["certificate_refused", "nico_unreachable"],
  ["nico_error", "reading"],
])("a task that meets %s says so while it tries again", async (code, reason) => {
  const world = await offWorld();
  const error = new ComponentError("passing", code, "NICo's own words");
  const observe = vi.spyOn(world.ports.managers.get("compute"), "observe").mockRejectedValue(error);
  const { id } = await world.submit({ action: "power_on", target: RACK });
  await world.clock.advance(10 * SECOND);
  expect((await world.operation(id)).waitingOn).toMatchObject({
    reason,
    message: expect.stringContaining(error.message),
  });

  observe.mockRestore();
  expect((await world.finished(id)).state).toBe("succeeded");
});

test("a task fails at its deadline when NICo stays down, and keeps the rack until it has cleaned up", async () => {
  const world = await smallWorld();
  const { id } = await world.submit({ action: "power_off", target: RACK });
  await world.until(() => world.powerCalls().length === 3);
  await world.clock.advance(SECOND);
  world.fault("nico_down");
  const failed = await world.finished(id);

  expect(failed).toMatchObject({ state: "failed", waitingOn: { reason: "clean_up" } });
  expect(failed.took).toBeLessThan(17 * MINUTE);
  expect(outcomesOf(failed, "compute")).toEqual(["unconfirmed", "unconfirmed", "unconfirmed"]);
  expect(
    (await world.api("POST", "/v1/operations", { action: "power_on", target: RACK, onConflict: "reject" })).status,
  ).toBe(409);

  await world.clock.advance(HOUR);
  world.fault("nico_down", undefined, false);
  await world.until(() => world.leftovers().length === 0, 2 * MINUTE);
  expect((await world.run({ action: "power_on", target: RACK })).state).toBe("succeeded");
});

test("history is deleted when it expires, and not before", async () => {
  const world = await smallWorld({ settings: { historyRetention: "1d" } });
  const { id } = await world.run({ action: "force_power_off", target: RACK });
  const kinds = () => new Set(world.memory.store.items.map(({ kind }) => kind));
  await world.clock.advance(23 * HOUR);
  await world.sweep();
  expect(await world.results(id)).toHaveLength(5);

  await world.clock.advance(2 * HOUR);
  await world.sweep();
  expect((await world.api("GET", `/v1/operations/${id}`)).status).toBe(404);
  expect(["operation", "task", "task-summary", "command"].filter((kind) => kinds().has(kind))).toEqual([]);
});
