import type { Clock } from "./clock.ts";
import type { Settings } from "./settings.ts";

export interface Key {
  pk: string;
  sk: string;
}

/** Where an item stands in one of the two indexes. */
export interface IndexEntry {
  partition: string;
  sort: string;
}

/** `work` is sparse and holds what the sweeper must look at. `list` orders items for people. */
export type IndexName = "work" | "list";

export interface Item extends Key {
  kind: string;
  schemaVersion: number;
  /** Plain JSON. */
  value: unknown;
  work?: IndexEntry;
  list?: IndexEntry;
  /** Epoch milliseconds after which the table may delete the item. Nothing may rest on that happening. */
  expiresAt?: number;
}

export interface StoredItem extends Item {
  /** New at every write, and never reused. */
  revision: string;
}

export interface Range {
  /** Only sort keys that start with this. */
  prefix?: string;
  /** Continue from a page's `next`. */
  next?: string;
  /** Only sort keys at or after this. Not with `prefix` or `upTo`. */
  from?: string;
  /** Only sort keys at or before this. Not with `prefix` or `from`. */
  upTo?: string;
  limit?: number;
  descending?: boolean;
}

export interface Page<T> {
  items: T[];
  /** Opaque and URL-safe. Set when there may be more; a page can be short, or empty, and still have one. */
  next?: string;
}

/** Single-item conditional writes and consistent reads. There are no transactions. */
export interface Store {
  get(key: Key): Promise<StoredItem | undefined>;
  /** Writes only if the item has the `expected` revision, or with `undefined` is absent. Returns the new revision. */
  put(item: Item, expected: string | undefined): Promise<string | undefined>;
  /** Returns false if `expected` is given and the item has another revision. An absent item counts as deleted. */
  delete(key: Key, expected?: string): Promise<boolean>;
  /** A `next` that this store did not issue for this partition is a `RequestError`. */
  query(pk: string, range?: Range): Promise<Page<StoredItem>>;
  /** Eventually consistent, and keys only: it nominates, and `get` decides. */
  queryIndex(index: IndexName, partition: string, range?: Range): Promise<Page<Key>>;
}

export interface QueueMessage {
  /** Ids only. The table holds the truth. */
  body: unknown;
  /** The FIFO message group. Its messages are delivered one at a time, in order. */
  group: string;
  deduplicationId: string;
}

export interface Queue {
  /** Takes any number. Throws if one is still unsent after retries; others may have gone. */
  send(messages: readonly QueueMessage[]): Promise<void>;
}

export interface OutgoingEvent {
  detailType: string;
  detail: { eventId: string; schemaVersion: number } & Record<string, unknown>;
}

export interface Bus {
  /** Takes any number, and publishes with source `rackwright`. Throws if one is still unpublished after retries. */
  publish(events: readonly OutgoingEvent[]): Promise<void>;
}

export interface Executions {
  /** Starts the task state machine. Starting a name again does nothing. */
  start(name: string, input: unknown): Promise<void>;
}

/** Secrets under the stack's own prefix, by a name such as `racks/r001`. */
export interface Secrets {
  get(name: string): Promise<string | undefined>;
  /** Creates or overwrites. */
  put(name: string, value: string): Promise<void>;
  /** Deletes with no recovery window. An absent secret counts as deleted. */
  delete(name: string): Promise<void>;
}

export type LogFields = Record<string, unknown>;

export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
  /** Records one value of a CloudWatch metric. */
  metric(name: string, value: number): void;
}

/** Everything outside the process. A function asks for the part it needs with `Pick`. */
export interface Ports {
  settings: Settings;
  clock: Clock;
  log: Log;
  store: Store;
  bus: Bus;
  secrets: Secrets;
  executions: Executions;
  commandQueue: Queue;
  readQueue: Queue;
  urgentQueue: Queue;
  emergencyQueue: Queue;
}
