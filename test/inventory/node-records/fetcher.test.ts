import { describe, expect, it, vi } from "vitest";
import {
  CachedResourceFetcher,
  FakeResourceFetcher,
  RecordingNotifier,
  type ResourceFetcherOptions,
  type ResourceRecord,
} from "../../../library/node-records.ts";
import { newComponent } from "../../../shared/inventory/components/components.ts";
import { toNodeRecord } from "../../../shared/inventory/node-records/record.ts";

const HOST = { rack: "r001", id: "02:00:00:00:00:01" };

function record({ row = "a", gpu = 4 } = {}): ResourceRecord {
  const made = toNodeRecord(newComponent({ ...HOST, type: "compute", name: "gpu1", serial: "S1" }, 0));
  made.spec.labels = { row };
  made.status.capacity.gpu = gpu;
  return made;
}

function cached(options: Partial<ResourceFetcherOptions> = {}) {
  const time = { now: 0 };
  const source = vi.fn(async (): Promise<ResourceRecord | undefined> => record());
  const fetcher = new CachedResourceFetcher({ source, clock: { now: () => time.now }, ...options });
  const readAt = (now: number) => {
    time.now = now;
    return fetcher.get(HOST);
  };
  return { fetcher, source, time, readAt };
}

describe("the cached fetcher", () => {
  it("fetches again only strictly after the TTL, counted from the start of the last fetch", async () => {
    const { source, time, readAt } = cached();
    source.mockImplementationOnce(async () => {
      time.now = 10_000;
      return record();
    });

    await readAt(0);
    await readAt(15_000);
    expect(source).toHaveBeenCalledTimes(1);

    await readAt(15_001);
    expect(source).toHaveBeenCalledTimes(2);
  });

  it.each([0, 15_000])("shares one fetch among concurrent readers, with a TTL of %i", async (ttl) => {
    const { source, readAt } = cached({ ttl });
    const readers = (now: number) => Promise.all(Array.from({ length: 20 }, () => readAt(now)));

    await readers(0);
    source.mockResolvedValue(record({ gpu: 3 }));
    const second = await readers(20_000);

    expect(source).toHaveBeenCalledTimes(2);
    expect(new Set(second.map(({ status }) => status.capacity.gpu))).toEqual(new Set([3]));
  });

  it.each([
    ["fails", () => Promise.reject(new Error("Throttled")), "Throttled"],
    ["finds nothing", async () => undefined, `Rack r001 has no host ${HOST.id}`],
  ])("gives the last good record with its age and the cause when a fetch %s", async (_, fetch, cause) => {
    const { source, readAt } = cached();
    const good = await readAt(0);
    source.mockImplementationOnce(fetch);

    expect(await readAt(20_000)).toEqual({ ...good, stale: { age: "20s", cause } });
    expect((await readAt(30_000)).stale).toEqual({ age: "30s", cause });
    expect(source).toHaveBeenCalledTimes(2);
    expect(await readAt(35_001)).toMatchObject({ stale: null, fetchedAt: "1970-01-01T00:00:35.001Z" });
  });

  it("rejects with the cause when no fetch has ever succeeded", async () => {
    const { source, readAt } = cached();
    const cause = new Error("Access denied");
    source.mockRejectedValueOnce(cause);

    await expect(readAt(0)).rejects.toMatchObject({ message: expect.stringContaining("Access denied"), cause });
    await expect(readAt(1)).rejects.toMatchObject({ cause });
    expect((await readAt(15_001)).stale).toBeNull();
  });

  it("gives each reader a copy of its own", async () => {
    const { readAt } = cached();

    (await readAt(0)).spec.labels.row = "spoilt";

    expect((await readAt(1)).spec.labels).toEqual({ row: "a" });
  });

  it("fetches at once for another version, even if an older fetch is under way", async () => {
    const { fetcher, source } = cached();
    source.mockResolvedValueOnce(record({ row: "old" }));

    const reads = await Promise.all([fetcher.get(HOST, { version: "1" }), fetcher.get(HOST, { version: "2" })]);

    expect(reads.map(({ spec }) => spec.labels.row)).toEqual(["old", "a"]);
  });

  it("answers readers of more hosts than it keeps", async () => {
    const { fetcher } = cached({ max: 2 });

    expect(await Promise.all(["a", "b", "c", "d"].map((id) => fetcher.get({ ...HOST, id })))).toHaveLength(4);
  });

  it("is not held up or broken by a notifier that reads from it, throws or rejects", async () => {
    const onNotifierError = vi.fn();
    const { fetcher, source, readAt } = cached({ onNotifierError });
    let reread: Promise<ResourceRecord> | undefined;
    fetcher.registerNotifier("throws", { onSpecChange: () => JSON.parse("{") });
    fetcher.registerNotifier("rejects", { onSpecChange: () => Promise.reject(new Error("No")) });
    fetcher.registerNotifier("reads", { onSpecChange: () => (reread = fetcher.get(HOST)) });
    await readAt(0);
    source.mockResolvedValue(record({ row: "b" }));

    expect(await readAt(20_000)).toMatchObject({ stale: null, spec: { labels: { row: "b" } } });

    expect((await reread).spec.labels).toEqual({ row: "b" });
    await vi.waitFor(() => expect(onNotifierError.mock.calls.map(([, name]) => name)).toEqual(["throws", "rejects"]));
    expect(source).toHaveBeenCalledTimes(2);
  });
});

describe.each(
  Object.entries({
    cached() {
      const { fetcher, source, time, readAt } = cached();
      return { fetcher, put: (next: ResourceRecord) => source.mockResolvedValue(next) && readAt(time.now + 20_000) };
    },
    fake() {
      const fetcher = new FakeResourceFetcher();
      return { fetcher, put: async (next: ResourceRecord) => fetcher.set(next) };
    },
  }),
)("the notifiers of the %s fetcher", (_, create) => {
  it("hear of the spec and the status separately, and only when one has changed", async () => {
    const { fetcher, put } = create();
    const notifier = new RecordingNotifier();
    fetcher.registerNotifier("test", notifier);

    for (const next of [{}, {}, { row: "b" }, { row: "b", gpu: 3 }, { row: "b", gpu: 3 }]) await put(record(next));

    expect(notifier.changes).toEqual([
      { part: "spec", previous: record(), record: record({ row: "b" }) },
      { part: "status", previous: record({ row: "b" }), record: record({ row: "b", gpu: 3 }) },
    ]);
    expect(await fetcher.get(HOST)).toMatchObject(record({ row: "b", gpu: 3 }));
  });

  it("all hear of the spec before any hears of the status", async () => {
    const { fetcher, put } = create();
    const heard: string[] = [];
    await put(record());
    for (const name of ["a", "b"]) {
      fetcher.registerNotifier(name, {
        onSpecChange: () => heard.push("spec"),
        onStatusChange: () => heard.push("status"),
      });
    }

    await put(record({ row: "b", gpu: 3 }));

    expect(heard).toEqual(["spec", "spec", "status", "status"]);
  });

  it("refuse a taken or unknown name, and free one that is unregistered", async () => {
    const { fetcher, put } = create();
    const [first, second] = [new RecordingNotifier(), new RecordingNotifier()];
    await put(record());
    fetcher.registerNotifier("x", first);

    expect(() => fetcher.registerNotifier("x", second)).toThrow('"x" is already registered');
    expect(() => fetcher.unregisterNotifier("y")).toThrow('No notifier is named "y"');
    await put(record({ row: "b" }));
    fetcher.unregisterNotifier("x");
    fetcher.registerNotifier("x", second);
    await put(record({ gpu: 1, row: "b" }));

    expect([first, second].map(({ changes }) => changes.map(({ part }) => part))).toEqual([["spec"], ["status"]]);
  });
});
