import { expect, test } from "vitest";
import { toTimestamp } from "../../shared/platform/clock.ts";
import { fireSchedules } from "../../shared/schedules/fire.ts";
import { dueAfter } from "../../shared/schedules/timing.ts";
import { RACK, smallWorld } from "../operations/helpers.ts";
import { CALLER, HOUR, MINUTE, type World } from "../simulation/world.ts";

const request = { action: "power_on", target: RACK };
const PATH = "/v1/schedules/nightly";

const tick = (world: World, times = 1) =>
  world.clock.run(Promise.all(Array.from({ length: times }, () => fireSchedules(world.ports))));
const tickAfter = (world: World, ms: number) => world.clock.advance(ms).then(() => tick(world));
const operations = async (world: World) => (await world.ok("GET", "/v1/operations")).items;
const results = async (world: World) =>
  (await world.ok("GET", PATH)).runs.map(({ result }: { result: string }) => result);

async function scheduled(body: object) {
  const world = await smallWorld();
  await world.ok("PUT", PATH, { request, ...body });
  return world;
}

test("a due time gives one operation, in its author's name, however many ticks see it", async () => {
  const world = await scheduled({ every: "1h" });
  await tickAfter(world, 59 * MINUTE);
  expect(await operations(world)).toEqual([]);

  await world.clock.advance(MINUTE);
  await tick(world, 3);
  await tickAfter(world, MINUTE);
  expect(await operations(world)).toMatchObject([{ requestedBy: `schedule:nightly by ${CALLER}`, state: "succeeded" }]);
  expect(await results(world)).toEqual(["started"]);
});

test("a tick that dies at any write is finished by the next, with one operation", async () => {
  for (let dyingWrite = 1; dyingWrite <= 8; dyingWrite++) {
    const world = await scheduled({ every: "1h" });
    await world.clock.advance(HOUR);
    let writes = 0;
    const store = Object.create(world.ports.store);
    store.put = (...args: Parameters<World["ports"]["store"]["put"]>) =>
      ++writes >= dyingWrite ? Promise.reject(new Error("died")) : world.ports.store.put(...args);
    await world.clock.run(fireSchedules({ ...world.ports, store }).catch(() => {}));
    await tickAfter(world, MINUTE);

    expect([await results(world), (await operations(world)).length]).toEqual([["started"], 1]);
  }
});

test("a run that one tick rejected shows as started if a slower tick then starts it", async () => {
  const world = await scheduled({ every: "1h", request: { ...request, onConflict: "reject" } });
  await world.clock.advance(HOUR);
  const store = Object.create(world.ports.store);
  store.put = async (...args: Parameters<World["ports"]["store"]["put"]>) => {
    if (args[0].kind === "operation") await world.clock.sleep(MINUTE);
    return world.ports.store.put(...args);
  };
  const slowTick = fireSchedules({ ...world.ports, store });
  await world.clock.advance(1000);
  await world.submit({ action: "force_restart", target: RACK });
  await tick(world);
  expect(await results(world)).toEqual(["rejected"]);

  await world.clock.run(slowTick);
  const [{ id }] = (await operations(world)).filter(({ action }: { action: string }) => action === "power_on");
  expect((await world.ok("GET", PATH)).runs).toMatchObject([{ result: "started", operationId: id }]);
});

test("a clock that goes back repeats nothing", async () => {
  const world = await scheduled({ cron: "0 * * * *" });
  await tickAfter(world, HOUR);
  const clock = Object.assign(Object.create(world.clock), { now: () => world.clock.now() - 10 * MINUTE });
  await world.clock.advance(10 * MINUTE);
  await world.clock.run(fireSchedules({ ...world.ports, clock }));
  expect(await operations(world)).toHaveLength(1);
});

test.each([
  ["skipped", "30 2 * * *", "2030-03-09T12:00:00Z", ["2030-03-10T07:00:00.000Z", "2030-03-11T06:30:00.000Z"]],
  ["repeated", "30 1 * * *", "2030-11-02T12:00:00Z", ["2030-11-03T05:30:00.000Z", "2030-11-04T06:30:00.000Z"]],
])("a local time that daylight saving has %s is due once", (_, cron, from, expected) => {
  const timing = { cron, timeZone: "America/New_York" };
  const first = dueAfter(timing, Date.parse(from)) ?? 0;
  expect([first, dueAfter(timing, first) ?? 0].map(toTimestamp)).toEqual(expected);
});

test("runs missed by over 15 minutes are recorded as one entry and not fired late", async () => {
  const world = await scheduled({ every: "1h" });
  await tickAfter(world, 100 * HOUR + 16 * MINUTE);
  expect([await results(world), await operations(world)]).toEqual([["missed"], []]);

  await tickAfter(world, 58 * MINUTE);
  expect(await results(world)).toEqual(["started", "missed"]);
});

test("a run is skipped while the one before it has not ended, and so is run now", async () => {
  const world = await scheduled({ every: "5m", request: { action: "firmware_update", target: RACK } });
  await tickAfter(world, 5 * MINUTE);
  await tickAfter(world, 5 * MINUTE);

  expect(await results(world)).toEqual(["skipped", "started"]);
  expect((await world.api("POST", `${PATH}/run`)).status).toBe(409);
  expect(await operations(world)).toHaveLength(1);
});

test("a paused schedule starts nothing by itself, can be run by hand, and does not catch up when resumed", async () => {
  const world = await scheduled({ every: "10m" });
  expect(await world.ok("POST", `${PATH}/pause`, { reason: "freeze" })).toMatchObject({
    nextRuns: [],
    lastControl: { by: CALLER, reason: "freeze" },
  });
  await tickAfter(world, 25 * MINUTE);
  const key = { "idempotency-key": "once" };
  const { id } = await world.ok("POST", `${PATH}/run`, undefined, key);
  expect((await world.ok("POST", `${PATH}/run`, undefined, key)).id).toBe(id);

  const { nextRuns } = await world.ok("POST", `${PATH}/resume`);
  await tickAfter(world, MINUTE);
  expect(await operations(world)).toHaveLength(1);
  expect(nextRuns.slice(0, 2)).toEqual(["2030-01-01T00:30:00.000Z", "2030-01-01T00:40:00.000Z"]);
});

test("a schedule for one time runs once, even if it is written again, and records a request that has gone bad", async () => {
  const body = { at: "2030-01-01T03:00:00+02:00", request };
  const world = await scheduled(body);
  await world.ok("PUT", "/v1/schedules/other", { ...body, at: "2030-01-01T02:00:00Z" });
  await tickAfter(world, HOUR);
  expect((await world.ok("PUT", PATH, body)).nextRuns).toEqual([]);
  await tickAfter(world, MINUTE);
  expect(await operations(world)).toHaveLength(1);

  await world.ok("DELETE", "/v1/racks/r001");
  await tickAfter(world, HOUR);
  expect((await world.ok("GET", "/v1/schedules/other")).runs).toMatchObject([
    { result: "rejected", message: expect.stringContaining("r001") },
  ]);
});

test.each([
  [{}, "exactly one of"],
  [{ every: "1h", cron: "* * * * *" }, "exactly one of"],
  [{ every: "10s" }, "every"],
  [{ at: "2020-01-01T00:00:00Z" }, "at: is in the past"],
  [{ cron: "61 * * * *" }, "cron"],
  [{ cron: "* * * * * *" }, "cron"],
  [{ cron: "0 0 30 2 *" }, "matches no date"],
  [{ cron: "0 0 * * *", timeZone: "Mars/Olympus" }, "timeZone"],
  [{ every: "1h", request: { ...request, override: { reason: "x" } } }, "request.override"],
  [{ every: "1h", request: { ...request, target: { racks: ["r404"] } } }, "request.target.racks"],
])("bad schedule %# is a 400 that names the cause", async (body, named) => {
  const world = await smallWorld();
  const reply = await world.api("POST", "/v1/schedules", { name: "nightly", request, ...body });
  expect(reply).toMatchObject({ status: 400, body: { detail: expect.stringContaining(named) } });
  expect((await world.ok("GET", "/v1/schedules")).items).toEqual([]);
});

test("a schedule is refused if its firmware window will have closed by its time", async () => {
  const world = await smallWorld();
  const inHours = (hours: number) => toTimestamp(world.clock.now() + hours * HOUR);
  const flash = {
    action: "firmware_update",
    target: RACK,
    firmware: { window: { start: inHours(1), end: inHours(2) } },
  };

  expect(await world.api("PUT", PATH, { at: inHours(2), request: flash })).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining("request.firmware.window.end") },
  });
  expect((await world.api("PUT", PATH, { at: inHours(1), request: flash })).status).toBe(200);
});

test("run now refuses an empty Idempotency-Key, which would answer every later run with the first", async () => {
  const world = await scheduled({ every: "1h" });
  expect(await world.api("POST", `${PATH}/run`, undefined, { "idempotency-key": "" })).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining("Idempotency-Key") },
  });
});
