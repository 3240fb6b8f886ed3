import { describe, expect, it } from "vitest";
import { Cloud } from "./cloud.ts";
import { FAIR_WEATHER } from "./hooks.ts";
import { Lambda } from "./lambda.ts";
import { SimulatedQueue } from "./queue.ts";

const KEY = { pk: "a", sk: "b" };
const ITEM = { ...KEY, kind: "test", schemaVersion: 1, value: "x".repeat(2500) };
const lambdaOf = (cloud: Cloud, handle: Lambda["spec"]["handle"]) =>
  new Lambda(cloud, { name: "worker", timeout: 10_000, handle });

describe("a function", () => {
  it.each([
    ["crash_before", false],
    ["crash_after", true],
  ] as const)("that suffers %s runs neither its catch nor its finally", async (kind, written) => {
    const cloud = new Cloud();
    cloud.weather = { ...FAIR_WEATHER, mishap: (_, { name }) => (name === "worker" ? { kind } : undefined) };
    const reached: string[] = [];
    const lambda = lambdaOf(cloud, (_, { store }) =>
      store
        .put(ITEM, undefined)
        .catch(() => reached.push("catch"))
        .finally(() => reached.push("finally")),
    );

    expect(await cloud.clock.run(lambda.invoke({}))).toEqual({ how: "died" });
    await cloud.clock.advance(60_000);

    expect(reached).toEqual([]);
    expect((await cloud.memory.store.get(KEY)) !== undefined).toBe(written);
  });

  it("is stopped at its timeout", async () => {
    const cloud = new Cloud();
    const lambda = lambdaOf(cloud, (_, { clock, store }) => clock.sleep(11_000).then(() => store.put(ITEM, undefined)));

    expect(await cloud.clock.run(lambda.invoke({}))).toEqual({ how: "died" });
    await cloud.clock.advance(60_000);

    expect(cloud.meter.usage.lambdaMs.worker).toBe(10_000);
    expect(await cloud.memory.store.get(KEY)).toBeUndefined();
  });

  it("has what it left running frozen until its next invocation", async () => {
    const cloud = new Cloud();
    const lambda = lambdaOf(cloud, async (isFirst, { clock, store }) => {
      if (isFirst) void clock.sleep(100).then(() => store.put(ITEM, undefined));
      else await clock.sleep(500);
    });

    await cloud.clock.run(lambda.invoke(true));
    await cloud.clock.advance(5000);
    expect(await cloud.memory.store.get(KEY)).toBeUndefined();
    await cloud.clock.run(lambda.invoke(false));
    expect(await cloud.memory.store.get(KEY)).toBeDefined();
  });

  it("is charged by the size of what it writes and reads, also when its condition fails", async () => {
    const cloud = new Cloud();
    const lambda = lambdaOf(cloud, async (_, { store }) => {
      await store.put(ITEM, undefined);
      await store.put(ITEM, undefined);
      await store.get(KEY);
    });

    await cloud.clock.run(lambda.invoke({}));

    expect(cloud.meter.usage).toMatchObject({ writeUnits: 6, readUnits: 1, requests: { "store.put": 2 } });
  });
});

describe("a queue", () => {
  it("holds a group behind a failing message until that is dead, and delivers it again on a redrive", async () => {
    const cloud = new Cloud();
    const seen: unknown[] = [];
    const consumer = lambdaOf(cloud, async (body) => {
      if (seen.push(body) < 9 && body === "bad") throw new Error("no");
    });
    const queue = new SimulatedQueue(cloud, consumer, 5);

    queue.add({ body: "bad", group: "one" });
    queue.add({ body: "next", group: "one" });
    await cloud.clock.advance(500);
    queue.add({ body: "other", group: "two" });
    await cloud.clock.advance(120_000);
    expect(seen).toEqual(["bad", "other", "bad", "bad", "bad", "bad", "bad", "next"]);

    expect(queue.redrive()).toBe(1);
    await cloud.clock.advance(1000);
    expect([seen.at(-1), queue.pending, queue.deadLetters]).toEqual(["bad", 0, []]);
  });
});

it("powers a rack off with no more calls to NICo in flight than there are workers", async () => {
  const cloud = new Cloud({ settings: { workerConcurrency: 4 } });
  await cloud.clock.run(cloud.importRacks());

  const request = { action: "force_power_off", target: { racks: ["r001"] } };
  const { body } = await cloud.clock.run(cloud.request("POST", "/v1/operations", request));
  await cloud.clock.advance(10 * 60_000);

  expect((await cloud.clock.run(cloud.request("GET", `/v1/operations/${body.id}`))).body.state).toBe("succeeded");
  expect(cloud.simulator.truth().filter(({ power }) => power === "off")).toHaveLength(27);
  expect(cloud.meter.usage.mostNicoCallsInFlight.worker).toBe(4);
});
