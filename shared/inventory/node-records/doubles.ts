// Stand-ins for the tests of code that reads resource records.
import { toTimestamp } from "../../platform/clock.ts";
import type { HostAddress, ResourceFetcher } from "./fetcher.ts";
import { Notifiers, type ResourceNotifier } from "./notifiers.ts";
import type { FetchedResources, ResourceRecord } from "./schemas.ts";

/** Gives the records that it was handed, with no cache and no clock. Its notifiers follow the real rules. */
export class FakeResourceFetcher implements ResourceFetcher {
  /** Set it to have every record come back stale. */
  stale: FetchedResources["stale"] = null;
  readonly #records = new Map<string, ResourceRecord>();
  readonly #notifiers = new Notifiers();

  constructor(records: readonly ResourceRecord[] = []) {
    for (const record of records) this.set(record);
  }

  /** Adds or replaces a record, and tells the notifiers what has changed in it. */
  set(record: ResourceRecord): void {
    const previous = this.#records.get(record.id);
    this.#records.set(record.id, structuredClone(record));
    if (previous) this.#notifiers.announce(previous, record);
  }

  async get({ rack, id }: HostAddress): Promise<FetchedResources> {
    const record = this.#records.get(id);
    if (record?.rack !== rack) throw new Error(`Rack ${rack} has no host ${id}`);
    return structuredClone({ ...record, fetchedAt: toTimestamp(0), stale: this.stale });
  }

  registerNotifier(name: string, notifier: ResourceNotifier): void {
    this.#notifiers.register(name, notifier);
  }

  unregisterNotifier(name: string): void {
    this.#notifiers.unregister(name);
  }
}

/** Keeps what it hears, in order. */
export class RecordingNotifier implements ResourceNotifier {
  readonly changes: { part: "spec" | "status"; record: ResourceRecord; previous: ResourceRecord }[] = [];

  onSpecChange(record: ResourceRecord, previous: ResourceRecord): void {
    this.changes.push({ part: "spec", record, previous });
  }

  onStatusChange(record: ResourceRecord, previous: ResourceRecord): void {
    this.changes.push({ part: "status", record, previous });
  }
}
