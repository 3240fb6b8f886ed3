// A round visits every rack once, by name. It is stored only while it takes more than one pass, or a long one.

import { z } from "zod";
import { Collection } from "../../platform/collection.ts";
import type { Key, Store } from "../../platform/ports.ts";
import { driftSourceSchema } from "../drift/views.ts";
import { unwatchedListsSchema } from "./unwatched.ts";

/** Keeps the item under 400 KB. Hardware in a rack beyond these is shown under NICo's id for the rack. */
const MOST_ALIASES = 2_500;
const KEY: Key = { pk: "SYNC", sk: "ROUND" };

const roundSchema = z.object({
  startedAt: z.number(),
  /** Every rack up to this name has had its turn. It need not exist any more. */
  after: z.string(),
  /** The sources that some of those racks went without. */
  failures: z.array(z.tuple([driftSourceSchema, z.object({ code: z.string(), message: z.string() })])),
  unwatched: unwatchedListsSchema,
  /** NICo's id and our name, for each rack that NICo calls neither by its name nor by its uuid. */
  aliases: z.array(z.tuple([z.string(), z.string()])),
});
export type Round = z.infer<typeof roundSchema>;

const rounds = new Collection<Round>({ kind: "sync-round", schemaVersion: 1, schema: roundSchema, key: () => KEY });

export const newRound = (startedAt: number): Round => ({
  startedAt,
  after: "",
  failures: [],
  unwatched: {},
  aliases: [],
});

export const getRound = (store: Store): Promise<Round | undefined> => rounds.get(store, KEY);

/** Of two passes at once the last wins. What either stores is true by itself, so at worst racks are visited twice. */
export async function storeRound(store: Store, round: Round): Promise<void> {
  await rounds.update(store, KEY, () => ({ ...round, aliases: round.aliases.slice(0, MOST_ALIASES) }));
}

export async function endRound(store: Store): Promise<void> {
  await store.delete(KEY);
}
