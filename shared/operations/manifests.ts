// RMS's firmware manifests, as attachments of their operation.
import type { ManagedType } from "../hardware/types.ts";
import { ComponentError } from "../managers/errors.ts";
import { describeManifest, isJsonManifest, manifestText } from "../managers/firmware-manifest.ts";
import type { Store } from "../platform/ports.ts";
import { attach, type Owner, readAttachment } from "./attachments.ts";
import { getOperation, type Operation } from "./operation.ts";
import { type Manifests, manifestTypeSchema } from "./request.ts";

/** Call it before the operation is stored. Returns what the operation keeps of them. */
export async function storeManifests(
  store: Store,
  owner: Owner,
  manifests: Manifests = {},
): Promise<Operation["manifests"]> {
  let described: Operation["manifests"];
  for (const type of manifestTypeSchema.options) {
    const manifest = manifests[type];
    if (manifest === undefined) continue;
    await attach(store, owner, type, manifestText(manifest));
    described = { ...described, [type]: describeManifest(manifest) };
  }
  return described;
}

async function readText(store: Store, operation: Operation, type: keyof Manifests): Promise<string | undefined> {
  if (operation.manifests?.[type] === undefined) return undefined;
  const text = await readAttachment(store, operation, type);
  if (text !== undefined) return text;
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
