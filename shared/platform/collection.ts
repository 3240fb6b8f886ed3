import type { z } from "zod";
import { pagesOf } from "./paging.ts";
import type { IndexEntry, Item, Key, Page, Range, Store, StoredItem } from "./ports.ts";
import { workEntry } from "./work-index.ts";

/** A value, and the revision at which it was read. */
export interface Stored<T> {
  value: T;
  revision: string;
}

export interface CollectionSpec<T> {
  /** Stored with each item, so it must never change. */
  kind: string;
  schemaVersion: number;
  schema: z.ZodType<T>;
  key(value: T): Key;
  /** Brings a value stored by an earlier release up to this `schemaVersion`. */
  migrate?(value: unknown, storedVersion: number): unknown;
  /** When the sweeper should next look at the item. Undefined once nothing is left to do. */
  dueAt?(value: T): number | undefined;
  listedUnder?(value: T): IndexEntry | undefined;
  expiresAt?(value: T): number | undefined;
}

// Every lost round is another writer's success, so this is reached only by a fault.
const MOST_WRITE_ROUNDS = 200;

/** One kind of item in the table: its key, its schema and its conditional writes. */
export class Collection<T> {
  constructor(private readonly spec: CollectionSpec<T>) {}

  get kind(): string {
    return this.spec.kind;
  }

  decode(item: StoredItem): Stored<T> {
    const { kind, schemaVersion, schema, migrate } = this.spec;
    if (item.schemaVersion > schemaVersion) {
      throw new Error(`The ${kind} at ${item.pk} ${item.sk} was written by a newer release. Upgrade the stack.`);
    }
    const value = item.schemaVersion < schemaVersion && migrate ? migrate(item.value, item.schemaVersion) : item.value;
    return { value: schema.parse(value), revision: item.revision };
  }

  /** The items of this kind among the mixed items of a partition. */
  pick(items: readonly StoredItem[]): Stored<T>[] {
    return items.filter((item) => item.kind === this.kind).map((item) => this.decode(item));
  }

  async read(store: Store, key: Key): Promise<Stored<T> | undefined> {
    const item = await store.get(key);
    return item && this.decode(item);
  }

  async get(store: Store, key: Key): Promise<T | undefined> {
    return (await this.read(store, key))?.value;
  }

  /** Writes over `previous`, or creates when there is none. Undefined means that another writer came first. */
  async write(store: Store, value: T, previous?: Stored<unknown>): Promise<Stored<T> | undefined> {
    const revision = await store.put(this.encode(value), previous?.revision);
    return revision === undefined ? undefined : { value, revision };
  }

  /**
   * Reads, applies `change` and writes, until no other writer interferes. `change` may run several times and must
   * not mutate its argument. Returning that argument, or undefined, writes nothing.
   */
  async update(
    store: Store,
    key: Key,
    change: (current: T | undefined) => T | undefined,
  ): Promise<Stored<T> | undefined> {
    for (let round = 0; round < MOST_WRITE_ROUNDS; round++) {
      const current = await this.read(store, key);
      const value = change(current?.value);
      if (value === undefined || value === current?.value) return current;
      const written = await this.write(store, value, current);
      if (written) return written;
    }
    throw new Error(`Too many writers are changing the ${this.kind} at ${key.pk} ${key.sk}`);
  }

  async page(store: Store, pk: string, range?: Range): Promise<Page<T>> {
    const { items, next } = await store.query(pk, range);
    return { items: this.pick(items).map(({ value }) => value), next };
  }

  async all(store: Store, pk: string, prefix?: string): Promise<T[]> {
    return this.pick(await queryAll(store, pk, prefix)).map(({ value }) => value);
  }

  private encode(value: T): Item {
    const { kind, schemaVersion, key, dueAt, listedUnder, expiresAt } = this.spec;
    const { pk, sk } = key(value);
    const due = dueAt?.(value);
    const work = due === undefined ? undefined : workEntry(pk, due);
    return { pk, sk, kind, schemaVersion, value, work, list: listedUnder?.(value), expiresAt: expiresAt?.(value) };
  }
}

export async function queryAll(store: Store, pk: string, prefix?: string): Promise<StoredItem[]> {
  const items: StoredItem[] = [];
  for await (const page of pagesOf((next) => store.query(pk, { prefix, next }))) items.push(...page.items);
  return items;
}
