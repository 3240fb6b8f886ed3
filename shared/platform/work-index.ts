import { indexedKeys } from "./paging.ts";
import type { IndexEntry, Key, Store } from "./ports.ts";

// A fleet-wide operation writes here from every rack at once, which one partition could not take.
const SHARDS = 4;

const sortKey = (epochMs: number): string => String(Math.ceil(epochMs)).padStart(15, "0");

export function workEntry(pk: string, dueAt: number): IndexEntry {
  let sum = 0;
  for (let index = 0; index < pk.length; index++) sum += pk.charCodeAt(index);
  return { partition: `WORK#${sum % SHARDS}`, sort: sortKey(dueAt) };
}

/** The keys of items that were due by `now`, as far as the index knows. */
export async function* dueWork(store: Store, now: number): AsyncGenerator<Key> {
  for (let shard = 0; shard < SHARDS; shard++)
    yield* indexedKeys(store, "work", `WORK#${shard}`, { upTo: sortKey(now) });
}
