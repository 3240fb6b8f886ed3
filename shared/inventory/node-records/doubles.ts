// Stand-ins for the tests of code that reads node records.
import { toTimestamp } from "../../platform/clock.ts";
import type { FetchedNodeRecord, NodeRecord } from "../shapes/node-record.ts";
import type { HostAddress, NodeRecordFetcher } from "./fetcher.ts";
import { type NodeRecordNotifier, Notifiers } from "./notifiers.ts";

/** Gives the records that it was handed, with no cache and no clock. Its notifiers follow the real rules. */
export class FakeNodeRecordFetcher implements NodeRecordFetcher {
  /** Set it to have every record come back stale. */
  stale: FetchedNodeRecord["stale"] = null;
  readonly #records = new Map<string, NodeRecord>();
  readonly #notifiers = new Notifiers();

  constructor(records: readonly NodeRecord[] = []) {
    for (const record of records) this.set(record);
  }

  /** Adds or replaces a record, and tells the notifiers what has changed in it. */
  set(record: NodeRecord): void {
    const previous = this.#records.get(record.id);
    this.#records.set(record.id, structuredClone(record));
    if (previous) this.#notifiers.announce(previous, record);
  }

  async get({ rack, id }: HostAddress): Promise<FetchedNodeRecord> {
    const record = this.#records.get(id);
    if (record?.rack !== rack) throw new Error(`Rack ${rack} has no host ${id}`);
    return structuredClone({ ...record, fetchedAt: toTimestamp(0), stale: this.stale });
  }

  registerNotifier(name: string, notifier: NodeRecordNotifier): void {
    this.#notifiers.register(name, notifier);
  }

  unregisterNotifier(name: string): void {
    this.#notifiers.unregister(name);
  }
}

/** Keeps what it hears, in order. */
export class RecordingNotifier implements NodeRecordNotifier {
  readonly changes: { part: "spec" | "status"; record: NodeRecord; previous: NodeRecord }[] = [];

  onSpecChange(record: NodeRecord, previous: NodeRecord): void {
    this.changes.push({ part: "spec", record, previous });
  }

  onStatusChange(record: NodeRecord, previous: NodeRecord): void {
    this.changes.push({ part: "status", record, previous });
  }
}
