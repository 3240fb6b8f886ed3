import { describe, expect, it } from "vitest";
import { createMemoryPorts, VirtualClock } from "../../../local/memory/index.ts";

// What needs a virtual clock. The rest is in test/platform/ports-contract.test.ts.
describe("the in-memory ports", () => {
  it("show a write in an index only after the lag", async () => {
    const clock = new VirtualClock({ seed: 1 });
    const { store } = createMemoryPorts({ clock, indexLag: 500 });
    const key = { pk: "a", sk: "b" };
    const nominated = async () => (await store.queryIndex("work", "w")).items;

    await store.put({ ...key, kind: "k", schemaVersion: 1, value: 1, work: { partition: "w", sort: "1" } }, undefined);
    expect(await nominated()).toEqual([]);
    await clock.advance(500);
    await store.delete(key);
    expect(await nominated()).toEqual([key]);
    await clock.advance(500);
    expect(await nominated()).toEqual([]);
  });

  it("forget a deduplication id after five minutes", async () => {
    const clock = new VirtualClock({ seed: 1 });
    const { commandQueue } = createMemoryPorts({ clock });
    for (const [body, wait] of [0, 299_999, 1].entries()) {
      await clock.advance(wait);
      await commandQueue.send([{ body, group: "l", deduplicationId: "d" }]);
    }
    expect(commandQueue.messages.map(({ body }) => body)).toEqual([0, 2]);
  });

  it("refuse a group that SQS would refuse", async () => {
    const { commandQueue } = createMemoryPorts({ clock: new VirtualClock({ seed: 1 }) });
    await expect(commandQueue.send([{ body: 1, group: "row 7", deduplicationId: "d" }])).rejects.toThrow(/row 7/);
  });
});
