// The large parts of a request. Each is stored once, apart from the operation and its tasks, which are rewritten often.
import { z } from "zod";
import { Collection } from "../platform/collection.ts";
import type { Key, Ports, Store } from "../platform/ports.ts";
import type { Sweep } from "../platform/sweeper.ts";
import { getOperation, type Operation } from "./operation.ts";

/** How often the sweeper checks that an attachment still has its operation. */
const CHECK_MS = 24 * 3_600_000;

const recordSchema = z.object({
  operationId: z.string(),
  admission: z.string(),
  /** Its name. */
  type: z.string(),
  text: z.string(),
  checkAt: z.number(),
});

const partitionOf = (admission: string): string => `MANIFEST#${admission}`;
const keyOf = (admission: string, name: string): Key => ({ pk: partitionOf(admission), sk: name });

// Firmware manifests were the first, and gave the stored names.
const records = new Collection<z.infer<typeof recordSchema>>({
  kind: "firmware-manifest",
  schemaVersion: 1,
  schema: recordSchema,
  key: ({ admission, type }) => keyOf(admission, type),
  dueAt: ({ checkAt }) => checkAt,
});

export type Owner = Pick<Operation, "id" | "admission" | "createdAt">;

/** Call it before the operation is stored. */
export async function attach(
  store: Store,
  { id: operationId, admission, createdAt }: Owner,
  name: string,
  text: string,
): Promise<void> {
  await records.write(store, { operationId, admission, type: name, text, checkAt: createdAt + CHECK_MS });
}

export async function readAttachment(store: Store, { admission }: Owner, name: string): Promise<string | undefined> {
  return (await records.get(store, keyOf(admission, name)))?.text;
}

/** The texts of those whose names start so, in the order of their names. */
export async function readAttachments(store: Store, { admission }: Owner, prefix: string): Promise<string[]> {
  return (await records.all(store, partitionOf(admission), prefix)).map(({ text }) => text);
}

/** Deletes an attachment whose operation has expired, or was never stored. */
export const attachmentSweep: Sweep<Ports> = {
  kind: records.kind,
  resume: async (item, { store, clock }) => {
    const stored = records.decode(item);
    const { operationId, admission, type, checkAt } = stored.value;
    if (checkAt > clock.now()) return;
    const isNeeded = (await getOperation(store, operationId))?.admission === admission;
    if (isNeeded) await records.write(store, { ...stored.value, checkAt: clock.now() + CHECK_MS }, stored);
    else await store.delete(keyOf(admission, type));
  },
};
