import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { createMemoryPorts } from "../../local/memory/index.ts";
import { createAwsPorts } from "../../shared/platform/aws/index.ts";
import { systemClock } from "../../shared/platform/clock.ts";
import { newEvent } from "../../shared/platform/outbox.ts";
import type { Item, Key, Page, Ports, Range } from "../../shared/platform/ports.ts";
import { settingsSchema } from "../../shared/platform/settings.ts";
import { startEmulators } from "./aws/emulators.ts";

/** The ports, and a view of what came out of their far ends. */
interface Subject extends Ports {
  takeMessages(): Promise<unknown[]>;
  published(): unknown[];
  started(): unknown[];
  close(): Promise<void>;
}

async function inMemory(): Promise<Subject> {
  const ports = createMemoryPorts({ clock: systemClock });
  return {
    ...ports,
    takeMessages: async () => ports.commandQueue.messages.splice(0).map(({ body }) => body),
    published: () => ports.bus.events,
    started: () => ports.executions.started,
    close: async () => {},
  };
}

async function onEmulators(): Promise<Subject> {
  const { cloud, addresses } = await startEmulators();
  const sqs = new SQSClient();
  const QueueUrl = addresses.commandQueue;
  return {
    ...createAwsPorts("test", settingsSchema.parse({ leakResponse: "alert" }), addresses),
    async takeMessages() {
      const bodies = [];
      for (;;) {
        const [message] = (await sqs.send(new ReceiveMessageCommand({ QueueUrl }))).Messages ?? [];
        if (!message) return bodies;
        bodies.push(JSON.parse(message.Body));
        await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: message.ReceiptHandle }));
      }
    },
    published: () =>
      cloud.journal.entries("event").map(({ body }) => ({ detailType: body["detail-type"], detail: body.detail })),
    started: () => cloud.stepFunctions.executions().map(({ name, input }) => ({ name, input: JSON.parse(input) })),
    close: () => cloud.close(),
  };
}

const item = (pk: string, sk: string, more: Partial<Item> = {}): Item => ({
  pk,
  sk,
  kind: "thing",
  schemaVersion: 1,
  value: {},
  ...more,
});

async function pagesOf(read: (next?: string) => Promise<Page<Key>>) {
  const pages: string[][] = [];
  let next: string | undefined;
  do {
    const page = await read(next);
    pages.push(page.items.map(({ sk }) => sk));
    next = page.next;
  } while (next);
  return pages;
}

describe.each([
  ["in memory", inMemory],
  ["on AWS's APIs", onEmulators],
])("the ports %s", (_name, open) => {
  let ports: Subject;
  beforeAll(async () => {
    ports = await open();
  });
  afterAll(() => ports.close());

  describe("store", () => {
    it("returns what was put, as JSON would", async () => {
      const places = { work: { partition: "w", sort: "1" }, list: { partition: "l", sort: "2" }, expiresAt: 4e12 + 1 };
      const value = { text: "", big: 1e300, gone: undefined, date: new Date(0), list: [null, "é🔥"] };
      const revision = await ports.store.put(item("whole", "a", { value, ...places }), undefined);
      expect(await ports.store.get({ pk: "whole", sk: "a" })).toStrictEqual({
        ...item("whole", "a", { value: JSON.parse(JSON.stringify(value)), ...places }),
        revision,
      });
    });

    it("writes only over the expected revision, and never reuses one", async () => {
      const { store } = ports;
      const thing = item("revisions", "a");
      expect(await store.put(thing, "invented")).toBeUndefined();
      const first = await store.put(thing, undefined);
      expect(await store.put(thing, undefined)).toBeUndefined();
      const second = await store.put(thing, first);
      expect(await store.put(thing, first)).toBeUndefined();
      await store.delete(thing);
      const third = await store.put(thing, undefined);
      expect(new Set([first, second, third, undefined]).size).toBe(4);
    });

    it("lets one of many racing writers win", async () => {
      const race = Array.from({ length: 20 }, (_, value) => ports.store.put(item("race", "a", { value }), undefined));
      const revisions = await Promise.all(race);
      expect(revisions.filter(Boolean)).toHaveLength(1);
      expect((await ports.store.get({ pk: "race", sk: "a" }))?.value).toBe(revisions.findIndex(Boolean));
    });

    it("deletes only the expected revision, and counts an absent item as deleted", async () => {
      const thing = item("delete", "a");
      const revision = await ports.store.put(thing, undefined);
      expect(await ports.store.delete(thing, "another")).toBe(false);
      expect(await ports.store.delete(thing, revision)).toBe(true);
      expect(await ports.store.get(thing)).toBeUndefined();
      expect(await ports.store.delete(thing, revision)).toBe(true);
    });

    it("refuses an item over 400 KB", async () => {
      const large = item("large", "a", { value: "x".repeat(410_000) });
      await expect(ports.store.put(large, undefined)).rejects.toThrow(/Item size has exceeded/);
    });

    it("finds nothing under a key that could not be stored", async () => {
      const long = "x".repeat(3000);
      expect(await ports.store.get({ pk: "a", sk: long })).toBeUndefined();
      expect(await ports.store.get({ pk: "", sk: "a" })).toBeUndefined();
      expect(await ports.store.query(long)).toEqual({ items: [] });
      await expect(ports.store.put(item(long, "a"), undefined)).rejects.toThrow();
    });

    describe("ranges", () => {
      beforeAll(async () => {
        for (const sk of ["b#2", "c", "a", "b#1", "B"]) {
          await ports.store.put(item("range", sk, { list: { partition: "ranged", sort: sk } }), undefined);
        }
      });

      it.each<[Range, string]>([
        [{}, "B a b#1 b#2 c"],
        [{ prefix: "" }, "B a b#1 b#2 c"],
        [{ prefix: "b#" }, "b#1 b#2"],
        [{ from: "b#2" }, "b#2 c"],
        [{ upTo: "b#1" }, "B a b#1"],
        [{ descending: true, limit: 2 }, "c b#2 b#1 a B"],
        [{ prefix: "b#", limit: 1 }, "b#1 b#2"],
      ])("%j gives %s, from the table and from an index", async (range, expected) => {
        const fromTable = await pagesOf((next) => ports.store.query("range", { ...range, next }));
        const fromIndex = await pagesOf((next) => ports.store.queryIndex("list", "ranged", { ...range, next }));
        expect(fromTable.flat().join(" ")).toBe(expected);
        expect(fromIndex.flat().join(" ")).toBe(expected);
        expect(fromTable[0]?.length).toBeLessThanOrEqual(range.limit ?? 5);
      });

      it("refuses a token from elsewhere as the caller's mistake", async () => {
        const { store } = ports;
        const { next } = await store.query("range", { limit: 1 });
        expect(next).toMatch(/^[\w-]+$/);
        for (const read of [
          () => store.query("range", { next: "nonsense" }),
          () => store.query("other", { next }),
          () => store.query("range", { next, prefix: "c" }),
          () => store.queryIndex("list", "range", { next }),
        ]) {
          await expect(read()).rejects.toMatchObject({ status: 400, message: expect.stringMatching(/^next:/) });
        }
      });
    });

    it("ends a page at about 1 MB", async () => {
      for (const sk of "abcdef") await ports.store.put(item("pages", sk, { value: "x".repeat(300_000) }), undefined);
      const pages = await pagesOf((next) => ports.store.query("pages", { next }));
      expect(pages.flat().join("")).toBe("abcdef");
      expect(pages[0]?.length).toBeLessThanOrEqual(4);
    });

    it("pages through index entries that share a sort key", async () => {
      const work = { partition: "tied", sort: "0" };
      for (const sk of "abcde") await ports.store.put(item(`tie-${sk}`, sk, { work }), undefined);
      const pages = await pagesOf((next) => ports.store.queryIndex("work", "tied", { next, limit: 2 }));
      expect(pages.flat().sort().join("")).toBe("abcde");
    });

    it("keeps only keys in an index, and drops an item that leaves it", async () => {
      const { store } = ports;
      const revision = await store.put(item("sparse", "a", { work: { partition: "due", sort: "1" } }), undefined);
      expect((await store.queryIndex("work", "due")).items).toStrictEqual([{ pk: "sparse", sk: "a" }]);
      await store.put(item("sparse", "a"), revision);
      expect((await store.queryIndex("work", "due")).items).toEqual([]);
    });
  });

  it("queues any number of messages in order, once each", async () => {
    const messages = Array.from({ length: 25 }, (_, n) => ({ body: { n }, group: "r1", deduplicationId: `d${n}` }));
    await ports.commandQueue.send([]);
    await ports.commandQueue.send(messages);
    await ports.commandQueue.send(messages.slice(0, 3));
    expect(await ports.takeMessages()).toEqual(messages.map(({ body }) => body));
  });

  it("publishes any number of events in order", async () => {
    const events = Array.from({ length: 25 }, (_, n) => newEvent("Component Result", `e${n}`, { n }));
    await ports.bus.publish(events);
    expect(ports.published()).toEqual(events);
  });

  it("starts an execution once for each name", async () => {
    await ports.executions.start("task-1", { try: 1 });
    await ports.executions.start("task-1", { try: 2 });
    await expect(ports.executions.start("task:1", {})).rejects.toThrow(/name/);
    expect(ports.started()).toEqual([{ name: "task-1", input: { try: 1 } }]);
  });

  it("creates, overwrites and deletes a secret, and can then use its name again", async () => {
    const { secrets } = ports;
    const name = "racks/r001";
    await secrets.delete(name);
    await secrets.put(name, "one");
    await secrets.put(name, "two");
    expect(await secrets.get(name)).toBe("two");
    await secrets.delete(name);
    expect(await secrets.get(name)).toBeUndefined();
    await secrets.put(name, "three");
    expect(await secrets.get(name)).toBe("three");
  });
});
