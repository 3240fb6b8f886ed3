// The trays and switches in which NICo would miss a leak, as of the last sync. One small item for the whole site.

import { z } from "zod";
import { canLeak, type ManagedType } from "../../hardware/types.ts";
import { Collection } from "../../platform/collection.ts";
import type { Key, Store } from "../../platform/ports.ts";
import type { Component } from "../components/components.ts";
import { storedAlike } from "../keys.ts";
import { isWatched, SENSOR_TYPES } from "../latches/leak-reports.ts";
import type { Report } from "./apply.ts";

/** Of each type. A model without detectors would otherwise list the whole fleet. */
const MOST_LISTED = 50;
const KEY: Key = { pk: "LEAK-WATCH", sk: "UNWATCHED" };

const entrySchema = z.object({ id: z.string(), name: z.string(), type: z.string(), rack: z.string() });
export type Unwatched = z.infer<typeof entrySchema>;

const listSchema = z.object({ total: z.number(), items: z.array(entrySchema) });
type UnwatchedList = z.infer<typeof listSchema>;

export const unwatchedListsSchema = z.partialRecord(z.enum(SENSOR_TYPES), listSchema);
type UnwatchedLists = z.infer<typeof unwatchedListsSchema>;

const lists = new Collection({
  kind: "unwatched",
  schemaVersion: 1,
  schema: unwatchedListsSchema,
  key: () => KEY,
});

/** A report hangs on NICo's record, which some sites never create for a switch. One being ingested has had no time. */
export function findUnwatched(components: readonly Component[], reports: ReadonlyMap<string, Report>): Unwatched[] {
  return components.filter(canLeak).flatMap(({ id, name, type, rack }) => {
    const { seen, record } = reports.get(id) ?? {};
    const isUnwatched = record ? seen?.bringUp !== "ingesting" && !isWatched(record) : seen?.power.state === "on";
    return isUnwatched ? { id, name, type, rack } : [];
  });
}

export function addUnwatched(before: UnwatchedLists, found: readonly Unwatched[]): UnwatchedLists {
  const next = { ...before };
  for (const type of SENSOR_TYPES) {
    const more = found.filter((each) => each.type === type);
    const { total = 0, items = [] } = before[type] ?? {};
    if (more.length > 0) next[type] = { total: total + more.length, items: [...items, ...more].slice(0, MOST_LISTED) };
  }
  return next;
}

/** Drops those listed in other racks. Any that were only counted stay in the total until the next round. */
export function withinRacks(before: UnwatchedLists, racks: ReadonlySet<string>): UnwatchedLists {
  const next: UnwatchedLists = {};
  for (const type of SENSOR_TYPES) {
    const { total = 0, items = [] } = before[type] ?? {};
    const kept = items.filter(({ rack }) => racks.has(rack));
    if (kept.length > 0) next[type] = { total: total - items.length + kept.length, items: kept };
    else if (total > items.length) next[type] = { total: total - items.length, items: [] };
  }
  return next;
}

/** A type that is not among `read` keeps its last list. */
export async function storeUnwatched(store: Store, found: UnwatchedLists, read: readonly ManagedType[]): Promise<void> {
  await lists.update(store, KEY, (current) => {
    const next = { ...current };
    for (const type of read) {
      if (found[type]) next[type] = found[type];
      else delete next[type];
    }
    return storedAlike(next, current ?? {}) ? current : next;
  });
}

export async function getUnwatched(store: Store): Promise<UnwatchedList> {
  const stored = await lists.get(store, KEY);
  const found = SENSOR_TYPES.flatMap((type) => stored?.[type] ?? []);
  return { total: found.reduce((sum, { total }) => sum + total, 0), items: found.flatMap(({ items }) => items) };
}
