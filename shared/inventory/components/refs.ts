// Two look-ups that lead to a component. Both only nominate: they are written before the component and removed after
// it, so the component's own record decides.
import { z } from "zod";
import { Collection } from "../../platform/collection.ts";
import type { Key, Store } from "../../platform/ports.ts";

const addressSchema = z.object({ rack: z.string(), id: z.string() });
export type ComponentAddress = z.infer<typeof addressSchema>;

export const claimKey = (id: string): Key => ({ pk: `ID#${id}`, sk: "CLAIM" });

const claimSchema = addressSchema.extend({
  /** The rack that the component is moving from. Until the move is through, either may have its record. */
  from: z.string().optional(),
});
export type Claim = z.infer<typeof claimSchema>;

/** One item per id. Its conditional write is what keeps a MAC out of two racks. */
export const claims = new Collection<Claim>({
  kind: "component-claim",
  schemaVersion: 1,
  schema: claimSchema,
  key: ({ id }) => claimKey(id),
});

export const claimants = (claim?: Claim): string[] => [claim?.rack, claim?.from].filter((rack) => rack !== undefined);

/** Takes `rack` off the claim on an id, and deletes a claim that no rack is left on. */
export async function releaseClaim(store: Store, { rack, id }: ComponentAddress): Promise<void> {
  for (;;) {
    const claim = await claims.read(store, claimKey(id));
    if (!claim || !claimants(claim.value).includes(rack)) return;
    const other = claimants(claim.value).find((claimant) => claimant !== rack);
    const done = other ? claims.write(store, { rack: other, id }, claim) : store.delete(claimKey(id), claim.revision);
    if (await done) return;
  }
}

/** Names, serials and NICo ids match whatever their case or Unicode form. */
export const foldRef = (ref: string): string => ref.trim().normalize("NFC").toLowerCase();

const refPartition = (ref: string): string => `REF#${foldRef(ref)}`;
const refKey = (ref: string, { rack, id }: ComponentAddress): Key => ({ pk: refPartition(ref), sk: `${rack}#${id}` });

const refs = new Collection({
  kind: "component-ref",
  schemaVersion: 1,
  schema: addressSchema.extend({ ref: z.string() }),
  key: (value) => refKey(value.ref, value),
});

export async function addRef(store: Store, ref: string, { rack, id }: ComponentAddress): Promise<void> {
  // A refused write means that it is there already.
  await refs.write(store, { ref: foldRef(ref), rack, id });
}

export async function removeRef(store: Store, ref: string, address: ComponentAddress): Promise<void> {
  await store.delete(refKey(ref, address));
}

export function findRef(store: Store, ref: string): Promise<ComponentAddress[]> {
  return refs.all(store, refPartition(ref));
}
