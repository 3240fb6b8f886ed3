// Hardware that NICo has and the inventory does not. The sync keeps one item for each piece.
import pMap from "p-map";
import { z } from "zod";
import { managedTypeSchema } from "../../hardware/types.ts";
import { Collection } from "../../platform/collection.ts";
import type { Key, Page, Range, Store } from "../../platform/ports.ts";
import { storedAlike } from "../keys.ts";
import { type Drift, driftSourceSchema } from "./views.ts";

const strangerSchema = z.object({
  /** The BMC MAC, or else the NICo id. */
  id: z.string(),
  /** The part of the sync that found it, and alone may drop it. */
  source: driftSourceSchema,
  type: managedTypeSchema.optional(),
  nicoId: z.string().optional(),
  bmcIp: z.string().optional(),
  rack: z.string().optional(),
  slot: z.number().optional(),
});
export type Stranger = z.infer<typeof strangerSchema>;

const PARTITION = "UNEXPECTED";
const WRITES_AT_ONCE = 16;

/** Starts the keys of one rack's strangers. NICo's rack ids are free text. */
export const strangersOf = (rack = ""): string => `${encodeURIComponent(rack)} `;
const strangerKey = ({ rack, id, source }: Stranger): Key => ({
  pk: PARTITION,
  sk: `${strangersOf(rack)}${id} ${source}`,
});

const strangers = new Collection<Stranger>({
  kind: "unexpected-hardware",
  schemaVersion: 1,
  schema: strangerSchema,
  key: strangerKey,
});

export function pageStrangers(store: Store, range: Range): Promise<Page<Stranger>> {
  return strangers.page(store, PARTITION, range);
}

/** Makes the stored findings of each source in `found` those given. The findings of other sources stay. */
export async function storeStrangers(store: Store, found: ReadonlyMap<Stranger["source"], Stranger[]>): Promise<void> {
  const byKey = (all: Stranger[]): Map<string, Stranger> => new Map(all.map((one) => [strangerKey(one).sk, one]));
  const stored = byKey(await strangers.all(store, PARTITION));
  const wanted = byKey([...found.values()].flat());
  const fresh = [...wanted].filter(([key, one]) => !storedAlike(one, stored.get(key)));
  const gone = [...stored].filter(([key, { source }]) => found.has(source) && !wanted.has(key));
  const limit = { concurrency: WRITES_AT_ONCE };
  await pMap(fresh, ([, one]) => strangers.update(store, strangerKey(one), () => one), limit);
  await pMap(gone, ([, one]) => store.delete(strangerKey(one)), limit);
}

export function toDrift({ id, type, nicoId, bmcIp, rack, slot }: Stranger): Drift {
  const where = slot === undefined ? "" : ` in slot ${slot}`;
  const what = nicoId ? `NICo has it${where}` : `A BMC has the address ${bmcIp ?? "that NICo leased it"}`;
  return {
    kind: "unexpected",
    component: id,
    rack: rack ?? null,
    type: type ?? null,
    name: null,
    expected: null,
    actual: { rack, slot, nicoId, bmcIp },
    message: `${what}, and no imported rack lists it`,
  };
}
