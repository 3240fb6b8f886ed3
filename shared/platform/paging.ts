// What every Store shares: the order of keys, the meaning of a range, page tokens, and the walk over pages.
import { z } from "zod";
import { invalid } from "./errors.ts";
import type { IndexName, Key, Page, Range, Store } from "./ports.ts";

const MOST_PARTITION_BYTES = 2048;
const MOST_SORT_BYTES = 1024;
const SURROGATE = /[\ud800-\udfff]/;

/** The last item of a page. `sort` is its sort key in whatever was queried: the table or an index. */
export interface Position extends Key {
  sort: string;
}

export interface Scope {
  index?: IndexName;
  partition: string;
}

const tokenSchema = z.tuple([z.string(), z.string(), z.string(), z.string(), z.string()]);

export const isPartitionKey = (text: string): boolean => text !== "" && Buffer.byteLength(text) <= MOST_PARTITION_BYTES;
const isSortKey = (text: string): boolean => text !== "" && Buffer.byteLength(text) <= MOST_SORT_BYTES;

/** DynamoDB refuses other keys, so nothing is stored under one. */
export const isKey = ({ pk, sk }: Key): boolean => isPartitionKey(pk) && isSortKey(sk);

/** DynamoDB orders by UTF-8 bytes, which differs from JavaScript's order only around surrogates. */
export function compareKeys(a: string, b: string): number {
  if (SURROGATE.test(a) || SURROGATE.test(b)) return Buffer.compare(Buffer.from(a), Buffer.from(b));
  return a < b ? -1 : Number(a > b);
}

export function inRange(sort: string, { prefix, from, upTo }: Range): boolean {
  return (
    (!prefix || sort.startsWith(prefix)) &&
    (!from || compareKeys(sort, from) >= 0) &&
    (upTo === undefined || compareKeys(sort, upTo) <= 0)
  );
}

export function pageToken({ index, partition }: Scope, { pk, sk, sort }: Position): string {
  return Buffer.from(JSON.stringify([index ?? "", partition, pk, sk, sort])).toString("base64url");
}

/** Where `range` continues from. Its token comes from a caller, so it may be anything. */
export function startOf(scope: Scope, range: Range): Position | undefined {
  if ([range.prefix, range.from, range.upTo].filter((bound) => bound !== undefined).length > 1) {
    throw new Error("A range takes only one of prefix, from and upTo");
  }
  if (range.next === undefined) return undefined;
  const position = readToken(range.next, scope);
  if (position && isKey(position) && isSortKey(position.sort) && inRange(position.sort, range)) return position;
  throw invalid("next: does not continue this list. Pass the value from its previous page, unchanged.");
}

function readToken(token: string, scope: Scope): Position | undefined {
  try {
    const [index, partition, pk, sk, sort] = tokenSchema.parse(JSON.parse(Buffer.from(token, "base64url").toString()));
    if (index !== (scope.index ?? "") || partition !== scope.partition) return undefined;
    return scope.index || (pk === partition && sk === sort) ? { pk, sk, sort } : undefined;
  } catch {
    return undefined;
  }
}

/** Reads page after page, from `start`, for as long as the caller asks for more. */
export async function* pagesOf<T>(read: (next?: string) => Promise<Page<T>>, start?: string): AsyncGenerator<Page<T>> {
  let next = start;
  do {
    const page = await read(next);
    yield page;
    next = page.next;
  } while (next);
}

/** The keys in one partition of an index, as far as the index knows. */
export async function* indexedKeys(
  store: Store,
  index: IndexName,
  partition: string,
  range?: Range,
): AsyncGenerator<Key> {
  for await (const page of pagesOf((next) => store.queryIndex(index, partition, { ...range, next }))) yield* page.items;
}
