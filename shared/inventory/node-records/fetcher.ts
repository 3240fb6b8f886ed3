import { LRUCache } from "lru-cache";
import { type Clock, systemClock, toTimestamp } from "../../platform/clock.ts";
import { formatDuration } from "../../platform/duration.ts";
import { messageOf } from "../../platform/errors.ts";
import type { FetchedNodeRecord, NodeRecord } from "../shapes/node-record.ts";
import { type NodeRecordNotifier, Notifiers } from "./notifiers.ts";

export interface HostAddress {
  rack: string;
  /** The BMC MAC, lower case with colons. */
  id: string;
}

/** Where records come from. No record counts as a failed fetch. */
export type NodeRecordSource = (host: HostAddress) => Promise<NodeRecord | null | undefined>;

export interface FetchOptions {
  /** For a caller who can tell that a record has changed: one cached under another version is fetched again. */
  version?: string;
  /** Takes the place of the fetcher's own source, if this read needs a fetch. */
  source?: NodeRecordSource;
}

export interface NodeRecordFetcher {
  /** Rejects only if no fetch of this host has succeeded yet, and then names the cause. The result is the caller's own copy. */
  get(host: HostAddress, options?: FetchOptions): Promise<FetchedNodeRecord>;
  /** Throws if the name is taken. The current record is not replayed. */
  registerNotifier(name: string, notifier: NodeRecordNotifier): void;
  /** Throws if the name is unknown. */
  unregisterNotifier(name: string): void;
}

export interface NodeRecordFetcherOptions {
  source: NodeRecordSource;
  /** In milliseconds from the start of a fetch, failed or not, so that a broken source is not hammered. Default 15 s. */
  ttl?: number;
  /** How many hosts to keep. The least recently read go first. Default 10,000. */
  max?: number;
  clock?: Pick<Clock, "now">;
  /** Hears what a notifier threw or rejected with. By default it becomes a process warning. */
  onNotifierError?: (error: unknown, name: string) => void;
}

/** The outcome of a host's latest fetch. */
interface Attempt {
  startedAt: number;
  version?: string;
  good?: { record: NodeRecord; fetchedAt: number };
  failure?: { error: unknown };
}

/** Node records for readers that can bear them a little old. It fetches only inside a read. No guard may use it. */
export class CachedNodeRecordFetcher implements NodeRecordFetcher {
  readonly #notifiers: Notifiers;
  readonly #clock: Pick<Clock, "now">;
  readonly #ttl: number;
  readonly #attempts: LRUCache<string, Attempt, FetchOptions & { host: HostAddress }>;

  constructor({ source, ttl = 15_000, max = 10_000, clock = systemClock, onNotifierError }: NodeRecordFetcherOptions) {
    if (!(ttl >= 0)) throw new RangeError("ttl must be 0 or more milliseconds");
    this.#notifiers = new Notifiers(onNotifierError);
    this.#clock = clock;
    this.#ttl = ttl;
    // The cache's own TTL would count from the end of a fetch, so `get` judges age.
    this.#attempts = new LRUCache({
      max,
      // Readers who wait for a host that is evicted meanwhile still get their answer.
      ignoreFetchAbort: true,
      fetchMethod: (_key, last, { context }) => this.#attempt(context.source ?? source, context, last),
    });
  }

  async get({ rack, id }: HostAddress, options: FetchOptions = {}): Promise<FetchedNodeRecord> {
    const key = `${rack} ${id}`;
    const context = { ...options, host: { rack, id } };
    const isOutdated = ({ version }: Attempt): boolean => options.version !== undefined && version !== options.version;
    const last = this.#attempts.peek(key);
    const forceRefresh = last && (isOutdated(last) || this.#clock.now() > last.startedAt + this.#ttl);
    let attempt = await this.#attempts.forceFetch(key, { context, forceRefresh });
    // The fetch that this read joined may have begun before the change.
    if (isOutdated(attempt)) attempt = await this.#attempts.forceFetch(key, { context, forceRefresh: true });

    const { good, failure } = attempt;
    const cause = messageOf(failure?.error);
    if (!good) throw new Error(`The resources of ${id} could not be fetched: ${cause}`, { cause: failure?.error });
    return {
      ...structuredClone(good.record),
      fetchedAt: toTimestamp(good.fetchedAt),
      stale: failure ? { age: formatDuration(this.#clock.now() - good.fetchedAt), cause } : null,
    };
  }

  registerNotifier(name: string, notifier: NodeRecordNotifier): void {
    this.#notifiers.register(name, notifier);
  }

  unregisterNotifier(name: string): void {
    this.#notifiers.unregister(name);
  }

  async #attempt(
    source: NodeRecordSource,
    { host, version }: FetchOptions & { host: HostAddress },
    last?: Attempt,
  ): Promise<Attempt> {
    const startedAt = this.#clock.now();
    try {
      const found = await source(host);
      if (!found) throw new Error(`Rack ${host.rack} has no host ${host.id}`);
      const { id, rack, name, spec, status } = structuredClone(found);
      const record = { id, rack, name, spec, status };
      if (last?.good) this.#notifiers.announce(last.good.record, record);
      return { startedAt, version, good: { record, fetchedAt: startedAt } };
    } catch (error) {
      return { startedAt, version, good: last?.good, failure: { error } };
    }
  }
}
