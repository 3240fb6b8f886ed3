import { crc32 } from "node:zlib";
import { indexedKeys } from "./paging.ts";
import type { IndexEntry, Key, Store } from "./ports.ts";

// A fleet-wide operation writes here from every rack at once, which one partition could not take.
// The number may grow but never shrink, since stored items stay in the shard that they were written to.
const SHARDS = 16;

const sortKey = (epochMs: number): string => String(Math.ceil(epochMs)).padStart(15, "0");

export function workEntry(pk: string, dueAt: number): IndexEntry {
  return { partition: `WORK#${crc32(pk) % SHARDS}`, sort: sortKey(dueAt) };
}

/** The keys of items that were due by `now`, as far as the index knows. */
export async function* dueWork(store: Store, now: number): AsyncGenerator<Key> {
  for (let shard = 0; shard < SHARDS; shard++)
    yield* indexedKeys(store, "work", `WORK#${shard}`, { upTo: sortKey(now) });
}
