// What the sender of an update must remember, and when that counts for more than NICo's own rows.
import { isJsonManifest } from "../firmware-manifest.ts";
import type { StartedUpdate } from "../observation.ts";
import type { FirmwareStart } from "../primitives.ts";
import { isFailed, type Updates } from "./updates.ts";

export function startedUpdateOf(
  { versions, manifest }: Pick<FirmwareStart, "versions" | "manifest">,
  times: Pick<StartedUpdate, "sentBy" | "until">,
  accepted: boolean,
): StartedUpdate {
  if (manifest === undefined) return { versions, ...times };
  // The July 2026 Core, which is the one that takes JSON, asks RMS for a switch's NVOS apart from its other parts.
  const hasNvosAndMore = "bundle" in versions || ("nvos" in versions && Object.keys(versions).length > 1);
  return { versions, ...times, unaccepted: !accepted, twoJobs: hasNvosAndMore && isJsonManifest(manifest) };
}

/** NSM and PSM keep their records, so where they answer, no record means no update. */
export function mayRunUnseen({ unaccepted, twoJobs }: StartedUpdate, updates: Updates): boolean {
  const { rows, backend, blind, unresolved } = updates;
  if (unaccepted || (twoJobs && rows.some(isFailed))) return true;
  return rows.length === 0 && (backend === "rms" || (blind ?? unresolved) !== undefined);
}
