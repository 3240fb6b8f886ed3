// Checks and sends the update of a switch or shelf. NSM and PSM take a version. RMS takes a manifest in its place.
import { Code } from "@connectrpc/connect";
import type { NicoClient } from "../../nico/client.ts";
import { failedWith } from "../../nico/errors.ts";
import type { Versions } from "../component.ts";
import { ComponentError } from "../errors.ts";
import type { FirmwareStart } from "../primitives.ts";
import { findBackend, listVersions, rmsOutage } from "./backend.ts";
import { type DeviceKind, requireSuccess, UNKNOWN_ID } from "./kind.ts";
import { type Backend, isActive, readUpdates, receiptOf, renewReceipt } from "./updates.ts";

const MANIFEST_FORMS = "a JSON object on the July 2026 Core, a file name on that of May 2026";

const unknownFirmware = (message: string): ComponentError =>
  new ComponentError("permanent", "unknown_firmware", message);

/** What NICo must be sent as the target version. */
function targetVersionFor(kind: DeviceKind, backend: Backend, versions: Versions, manifest?: string): string {
  if (manifest !== undefined && (backend === "nsm" || backend === "psm")) {
    throw unknownFirmware(`This site updates a ${kind.noun} through ${backend.toUpperCase()}, which takes no manifest`);
  }
  if (manifest === undefined && backend === "rms") {
    const need = `which needs a firmware manifest beside the version: ${MANIFEST_FORMS}`;
    throw unknownFirmware(`This site updates a ${kind.noun} through RMS, ${need}`);
  }
  const target = manifest ?? kind.wantedVersion(versions);
  if (!target || !kind.hasParts(versions)) throw unknownFirmware(kind.usage);
  return target;
}

/** With no device to ask about, or no list, only the request's form is checked. Nothing can check a manifest. */
export async function checkFirmware(
  nico: NicoClient,
  kind: DeviceKind,
  { versions, manifest }: Pick<FirmwareStart, "versions" | "manifest">,
  findIds: () => Promise<string[]>,
): Promise<void> {
  if (!kind.hasParts(versions)) throw unknownFirmware(kind.usage);
  const ids = await findIds();
  const { backend = "unknown", incapable } = ids.length > 0 ? await findBackend(nico, kind.type, ids) : {};
  if (incapable) throw unknownFirmware(incapable);
  const wanted = targetVersionFor(kind, backend, versions, manifest);
  if (manifest !== undefined || ids.length === 0 || backend === "down") return;
  const answered = (await listVersions(nico, kind.type, ids))?.filter(({ error }) => !error);
  const offered = new Set(answered?.flatMap((device) => device.versions));
  if (!answered?.length || offered.has(wanted)) return;
  const offer = `It offers ${[...offered].join(", ") || "nothing"}`;
  const doubt = backend === "unknown" ? ". If the site uses RMS, give a firmware manifest beside the version" : "";
  throw unknownFirmware(`NICo cannot install ${wanted} on a ${kind.noun}. ${offer}${doubt}`);
}

export async function startFirmware(
  nico: NicoClient,
  kind: DeviceKind,
  id: string,
  { versions, manifest, beforeSend, afterSend }: FirmwareStart,
): Promise<void> {
  const { rows, backend, blind, incapable } = (await readUpdates(nico, kind.type, [id]))(id);
  if (incapable) throw unknownFirmware(incapable);
  if (backend === "not_configured") throw new ComponentError("permanent", "firmware_unsupported", blind ?? "");
  const targetVersion = targetVersionFor(kind, backend, versions, manifest);
  // An error from RMS leaves an update in doubt for hours, so one that is sure to come is not risked.
  const outage = blind ?? (manifest === undefined ? undefined : await rmsOutage(nico, kind.type, id));
  if (outage) throw new ComponentError("passing", "backend_unreachable", `No update can be sent: ${outage}`);
  // RMS may not notice a repeat.
  if (rows.some(isActive)) {
    throw new ComponentError("passing", "firmware_in_progress", `This ${kind.noun} is already being updated`);
  }

  const before = receiptOf("before", rows);
  await beforeSend({}, before);
  const { results } = await nico
    .call("updateComponentFirmware", {
      target: kind.updateTarget(id, versions, manifest),
      targetVersion,
      bypassStateController: true,
    })
    .catch((error: unknown) => {
      if (!failedWith(error, Code.InvalidArgument, /SOT JSON/i)) throw error;
      throw unknownFirmware(`This site needs the firmware manifest as a JSON object. ${error.message}`);
    });
  if (results.some(({ componentId, error }) => componentId === id && UNKNOWN_ID.test(error))) {
    throw new ComponentError("passing", "component_moved", `The ${kind.noun}'s id in NICo has just changed`);
  }
  requireSuccess(results, id, "nico_rejected");
  const after = (await readUpdates(nico, kind.type, [id]))(id).rows;
  afterSend?.(after.some(isActive) ? renewReceipt(before, after) : receiptOf("beside", []));
}
