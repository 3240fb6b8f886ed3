// Judges the firmware of a switch or shelf by NICo's update records and the BMC's report.
import type { Versions } from "../component.ts";
import { describeVersions } from "../compute/firmware-status.ts";
import type { FirmwareStatus } from "../observation.ts";
import type { FirmwareQuery } from "../primitives.ts";
import type { Reading } from "../readings.ts";
import type { DeviceKind } from "./kind.ts";
import {
  isActive,
  isCancelled,
  isCompleted,
  isFailed,
  isQueued,
  isUnaccepted,
  ownRows,
  type Updates,
} from "./updates.ts";

export interface Evidence extends Updates {
  reading: Reading;
  fresh: boolean;
  /** An update was started that NICo no longer shows, and nothing says that it is over. */
  unseen: boolean;
}

export function showsVersions(kind: DeviceKind, { endpoint }: Reading, versions: Versions): boolean {
  const installed = endpoint ? kind.installed(endpoint) : {};
  return Object.entries(versions).every(([part, version]) => installed[part] === version);
}

/** The reported parts that contradict the request. To NSM, the value for a part is the name of a bundle. */
function contradictions(kind: DeviceKind, { reading, backend }: Evidence, versions: Versions): Versions {
  const installed = Object.entries(reading.endpoint ? kind.installed(reading.endpoint) : {});
  const comparable = installed.filter(([part]) => part in versions && (backend !== "nsm" || part === "bundle"));
  return Object.fromEntries(comparable.filter(([part, version]) => versions[part] !== version));
}

export function judgeDevice(kind: DeviceKind, evidence: Evidence, query: FirmwareQuery): FirmwareStatus {
  const { rows, backend, blind, unresolved, reading, fresh, unseen } = evidence;
  const { versions, receipt } = query;
  const status = (state: FirmwareStatus["state"], message?: string): FirmwareStatus => ({
    state,
    desired: versions,
    message,
  });
  const active = rows.filter(isActive);
  const underWay = active.every(isQueued) ? "queued" : "flashing";
  const ours = receipt === undefined ? [] : ownRows(receipt, rows);
  // The parts after a failed one are cancelled.
  const failure = ours.find((row) => isFailed(row) && !isCancelled(row)) ?? ours.find(isFailed);
  if (unseen && !failure) return status("flashing", "NICo no longer shows the update, which may still be running");
  if (Object.keys(versions).length === 0) {
    return active.length > 0 ? status(underWay) : status("unknown", `NICo has no desired firmware for a ${kind.noun}`);
  }
  const isWellFormed = backend === "nsm" ? kind.wantedVersion(versions) : kind.hasParts(versions);
  if (!isWellFormed) return status("unsupported", kind.usage);
  const wanted = describeVersions(versions);

  if (failure) {
    const reason = failure.result?.error || (isCancelled(failure) ? "it was cancelled" : "NICo gives no reason");
    return status("failed", `The update to ${wanted} failed: ${reason.slice(0, 600)}. NICo does not retry it`);
  }
  if (active.length > 0) return status(ours.some(isCompleted) ? "flashing" : underWay);

  if (showsVersions(kind, reading, versions)) {
    return reading.sound ? status("current") : status("unknown", "The version matches, but only in an older report");
  }
  const differing = describeVersions(contradictions(kind, evidence, versions));
  if (ours.some(isCompleted)) {
    if (!differing && receipt !== undefined && isUnaccepted(receipt, evidence)) {
      return status(
        "unknown",
        `NICo did not accept all of the update to ${wanted}, and the BMC cannot show what is missing`,
      );
    }
    // For what the BMC does not report, such as a bundle's name, NICo's word is all there is.
    if (!differing) return status("current");
    const mismatch = `NICo calls the update to ${wanted} complete, but the ${kind.noun} reports ${differing}`;
    return fresh && reading.sound
      ? status("failed", `${mismatch}. NICo does not retry it`)
      : status("flashing", mismatch);
  }
  if (backend === "not_configured") return status("unsupported", `NICo cannot update it: ${blind}`);
  if (blind) return status("unknown", `NICo cannot show its updates: ${blind}`);
  if (unresolved) return status("unsupported", `NICo cannot update it: ${unresolved}`);
  if (!reading.endpoint?.explored) return status("unknown", "NICo has never read this BMC");
  const old = rows.find((row) => isFailed(row) && !isCancelled(row));
  if (old) {
    const reason = old.result?.error.slice(0, 600) || "it gives no reason";
    return status("outdated", `NICo holds a failed update, which may be an older one: ${reason}`);
  }
  return status("outdated", differing ? undefined : `Nothing shows that this ${kind.noun} runs ${wanted}`);
}
