// RMS's firmware manifests. Each is stored once, apart from the operation and its tasks, which are rewritten often.
import { z } from "zod";
import type { ManagedType } from "../hardware/types.ts";
import { ComponentError } from "../managers/errors.ts";
import { describeManifest, isJsonManifest, manifestText } from "../managers/firmware-manifest.ts";
import { Collection } from "../platform/collection.ts";
import type { Key, Ports, Store } from "../platform/ports.ts";
import type { Sweep } from "../platform/sweeper.ts";
import { getOperation, type Operation } from "./operation.ts";
import { type Manifests, manifestTypeSchema } from "./request.ts";

/** How often the sweeper checks that a manifest still has its operation. */
const CHECK_MS = 24 * 3_600_000;

const recordSchema = z.object({
  operationId: z.string(),
  admission: z.string(),
  type: manifestTypeSchema,
  text: z.string(),
  checkAt: z.number(),
});

const manifestKey = (admission: string, type: string): Key => ({ pk: `MANIFEST#${admission}`, sk: type });

const records = new Collection<z.infer<typeof recordSchema>>({
  kind: "firmware-manifest",
  schemaVersion: 1,
  schema: recordSchema,
  key: ({ admission, type }) => manifestKey(admission, type),
  dueAt: ({ checkAt }) => checkAt,
});

/** Call it before the operation is stored. Returns what the operation keeps of them. */
export async function storeManifests(
  store: Store,
  { id: operationId, admission, createdAt }: Pick<Operation, "id" | "admission" | "createdAt">,
  manifests: Manifests = {},
): Promise<Operation["manifests"]> {
  let described: Operation["manifests"];
  for (const type of manifestTypeSchema.options) {
    const manifest = manifests[type];
    if (manifest === undefined) continue;
    const text = manifestText(manifest);
    await records.write(store, { operationId, admission, type, text, checkAt: createdAt + CHECK_MS });
    described = { ...described, [type]: describeManifest(manifest) };
  }
  return described;
}

async function readText(store: Store, operation: Operation, type: keyof Manifests): Promise<string | undefined> {
  if (operation.manifests?.[type] === undefined) return undefined;
  const record = await records.get(store, manifestKey(operation.admission, type));
  if (record) return record.text;
  throw new ComponentError("permanent", "unknown_firmware", `The ${type} manifest is no longer stored.`);
}

/** The text to send to NICo, if the request gave a manifest for this type. */
export async function getManifest(store: Store, operationId: string, given: ManagedType): Promise<string | undefined> {
  const type = manifestTypeSchema.safeParse(given).data;
  if (!type) return undefined;
  const operation = await getOperation(store, operationId);
  return operation && readText(store, operation, type);
}

/** As the request gave them. */
export async function getManifests(store: Store, operation: Operation): Promise<Manifests> {
  const manifests: Manifests = {};
  for (const type of manifestTypeSchema.options) {
    const text = await readText(store, operation, type);
    if (text !== undefined) manifests[type] = isJsonManifest(text) ? JSON.parse(text) : text;
  }
  return manifests;
}

/** Deletes a manifest whose operation has expired, or was never stored. */
export const manifestSweep: Sweep<Ports> = {
  kind: records.kind,
  resume: async (item, { store, clock }) => {
    const stored = records.decode(item);
    const { operationId, admission, type, checkAt } = stored.value;
    if (checkAt > clock.now()) return;
    const isNeeded = (await getOperation(store, operationId))?.admission === admission;
    if (isNeeded) await records.write(store, { ...stored.value, checkAt: clock.now() + CHECK_MS }, stored);
    else await store.delete(manifestKey(admission, type));
  },
};
