// What RMS is given in place of a version. Free of server code, so that clients can import it.
import { z } from "zod";
import { isTooDeep, TOO_DEEP } from "../platform/input.ts";

/** One manifest fits a table item, and two fit a request. */
const LARGEST_MANIFEST_BYTES = 256 * 1024;

export type FirmwareManifest = string | Record<string, unknown>;

/** As NICo takes it. */
export const manifestText = (manifest: FirmwareManifest): string =>
  typeof manifest === "string" ? manifest : JSON.stringify(manifest);

export const isJsonManifest = (text: string): boolean => text.trimStart().startsWith("{");

const FORMS = "expected a JSON object, or the name of a file that RMS has";

export const firmwareManifestSchema = z
  .union([z.string(), z.record(z.string(), z.unknown())], { error: FORMS })
  .refine((manifest) => typeof manifest !== "string" || /^[^\s{["][^\n]{0,255}$/.test(manifest), FORMS)
  .refine((manifest) => !isTooDeep(manifest), { error: TOO_DEEP, abort: true })
  .refine((manifest) => Object.keys(manifest).length > 0, "must not be empty")
  .refine(
    (manifest) => new TextEncoder().encode(manifestText(manifest)).length <= LARGEST_MANIFEST_BYTES,
    "is larger than the limit of 256 KB",
  );

/** For people. The content is never shown, as it may hold signed addresses. */
export function describeManifest(manifest: FirmwareManifest): string {
  if (typeof manifest === "string") return manifest;
  const name = typeof manifest.Id === "string" ? manifest.Id.slice(0, 100) : "a JSON object";
  return `${name} (${Math.ceil(manifestText(manifest).length / 1024)} KB)`;
}
