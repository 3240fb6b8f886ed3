import { afterAll, beforeAll, expect, test } from "vitest";
import { TestSite, until } from "./harness.ts";

let site: TestSite;

beforeAll(async () => {
  site = await TestSite.start({ racks: 2, settings: { largeOperation: 1, readsPerWorker: 2 } });
});
afterAll(() => site.close());

test("a shed by event, and a large power-on that its feed bounds, run on the stack's own rules, queues and roles", async () => {
  const feed = { limitKw: 300, rampKwPerMinute: 1000, racks: ["r001", "r002"] };
  expect((await site.api("PUT", "/v1/admin/feeds/hall", feed)).body.committedKw).toBe(261);
  await site.putEvent("Load Shed Requested", { feed: "hall", toKw: 250, reason: "grid event" });
  const shed = await until(async () => (await site.list("/v1/sheds")).find(({ operationId }) => operationId));
  expect((await site.finished(shed.operationId)).counts.done).toBe(2);
  expect(await site.truth({ power: "off" })).toHaveLength(2);

  const request = { action: "power_on", target: { all: true, types: ["compute"] } } as const;
  expect((await site.run(request)).racks).toMatchObject({ succeeded: 1, refused: 1 });
  const lifted = await site.api("DELETE", `/v1/admin/sheds/${shed.id}?restore=true`);
  expect((await site.finished(lifted.body.operationId)).counts.done).toBe(2);
  expect(await site.truth({ power: "off" })).toEqual([]);
  expect(await site.problems()).toEqual([]);
});
