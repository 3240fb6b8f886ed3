import { z } from "zod";
import { byType, MANAGED_TYPES, type ManagedType, managedTypeSchema } from "../../hardware/types.ts";
import { Collection } from "../../platform/collection.ts";
import { type Freshness, freshnessOf } from "../../platform/freshness.ts";
import type { Key, Store } from "../../platform/ports.ts";

export const SYNC_EVERY_MS = 5 * 60_000;
/** Ends before the next pass begins, which goes on from what this one stored. */
export const SYNC_TIMEOUT_MS = SYNC_EVERY_MS - 10_000;
/** Two missed passes, and time for the third to run. */
export const STALE_AFTER_MS = 3 * SYNC_EVERY_MS;

/** Times are epoch milliseconds, and those at which a pass began. */
const sourceStatusSchema = z.object({
  /** Every rack has been read since. */
  lastSuccessAt: z.number().optional(),
  /** Absent once a whole round has succeeded. `code` is the `NicoError`'s, or `sync_failed`. */
  lastError: z.object({ code: z.string(), message: z.string(), at: z.number(), since: z.number() }).optional(),
});
export type SourceStatus = z.infer<typeof sourceStatusSchema>;

const syncStatusSchema = z.object({
  /** When the latest finished pass began. */
  attemptedAt: z.number(),
  /** It ran out of time, and left the rest of its round to the next. */
  unfinished: z.literal(true).optional(),
  types: z.partialRecord(managedTypeSchema, sourceStatusSchema),
  /** The search for BMCs that have an address and no record in NICo. */
  unknownBmcs: sourceStatusSchema,
});
export type SyncStatus = z.infer<typeof syncStatusSchema>;

const KEY: Key = { pk: "SYNC", sk: "STATUS" };

const statuses = new Collection<SyncStatus>({
  kind: "sync-status",
  schemaVersion: 1,
  schema: syncStatusSchema,
  key: () => KEY,
});

/** Undefined until one pass has finished. */
export function getSyncStatus(store: Store): Promise<SyncStatus | undefined> {
  return statuses.get(store, KEY);
}

/** Whether the latest pass failed for this source, or none has succeeded lately. */
export function isStale(status: SourceStatus | undefined, now: number): boolean {
  return status?.lastSuccessAt === undefined || !!status.lastError || now - status.lastSuccessAt > STALE_AFTER_MS;
}

/** How old the records of these types are, by the one that is furthest behind. A sync before `since` does not count. */
export function syncFreshness(
  status: SyncStatus | undefined,
  now: number,
  types: readonly ManagedType[] = MANAGED_TYPES,
  since = 0,
): Freshness {
  const sources = types.map((type) => status?.types[type]);
  const oldest = Math.min(now, ...sources.map((source) => source?.lastSuccessAt ?? -1));
  const at = oldest >= since ? oldest : undefined;
  const error = sources.find((source) => source?.lastError)?.lastError?.message;
  const isUnderWay = status?.unfinished && now - status.attemptedAt <= STALE_AFTER_MS;
  const idle = at === undefined ? "It has not been synced with NICo yet." : "The sync is not running.";
  const cause = error ?? (isUnderWay ? "The sync needs several passes, and has not reached every rack yet." : idle);
  return freshnessOf(at, error ? -1 : STALE_AFTER_MS, now, cause);
}

export type Source = keyof SyncStatus["types"] | "unknownBmcs";
export type Failures = Map<Source, { code: string; message: string }>;

/**
 * A failure counts at once, and a success only from a pass that finished a round, as of `wholeSince`, when that round
 * began. A pass that began before the stored one changes nothing.
 */
export async function recordPass(store: Store, at: number, failures: Failures, wholeSince?: number): Promise<void> {
  const after = (source: Source, before: SourceStatus = {}): SourceStatus => {
    const failure = failures.get(source);
    if (!failure) return wholeSince === undefined ? before : { lastSuccessAt: wholeSince };
    return { ...before, lastError: { ...failure, at, since: before.lastError?.since ?? at } };
  };
  await statuses.update(store, KEY, (current) =>
    current && current.attemptedAt > at
      ? current
      : {
          attemptedAt: at,
          unfinished: wholeSince === undefined || undefined,
          types: byType(MANAGED_TYPES, (type) => after(type, current?.types[type])),
          unknownBmcs: after("unknownBmcs", current?.unknownBmcs),
        },
  );
}
