import { asIds, type RequestOf } from "../../nico/client.ts";
import { isClearRejection, NicoError } from "../../nico/errors.ts";
import type { Device, Endpoint } from "../../nico/records.ts";
import { forge } from "../../nico/wire.ts";
import type { Versions } from "../component.ts";
import type { Directory } from "../locator.ts";
import type { ExpectedList } from "../registration.ts";

export type DeviceType = "nvswitch" | "powershelf";

export function targetOf(
  type: DeviceType,
  ids: readonly string[],
): { case: "switchIds" | "powerShelfIds"; value: { ids: { id: string }[] } } {
  return { case: type === "nvswitch" ? "switchIds" : "powerShelfIds", value: { ids: asIds(ids) } };
}

/** Switches and shelves share NICo's Component calls. This is what sets one apart from the other. */
export interface DeviceKind {
  type: DeviceType;
  noun: string;
  /** The site setting without which NICo never gives this kind an id. */
  creationSetting: string;
  directory: Directory<Device>;
  expected: ExpectedList;
  /** Whether the request names some parts, and only those that can be updated and confirmed. */
  hasParts(versions: Versions): boolean;
  /** The one version to ask NSM or PSM for, or undefined if the request names several. */
  wantedVersion(versions: Versions): string | undefined;
  /** How to name versions, for a caller who did it wrongly. */
  usage: string;
  updateTarget(id: string, versions: Versions, manifest?: string): RequestOf<"updateComponentFirmware">["target"];
  installed(endpoint: Endpoint): Versions;
}

const Status = forge.ComponentManagerStatusCode;
export const UNRESOLVED = /not found in database|not available|credentials unavailable/i;
/** Of an id that NICo gave a moment ago, this means that it has replaced it. */
export const UNKNOWN_ID = /not found in database/i;
const NO_RACK = /could not resolve RMS identity|has no rack_profile_id|rack profile .* is not configured/i;
/** NSM's and PSM's words for an update that they did not queue. */
const NOT_QUEUED = /invalid bundle version|found in bundle|already in progress for switch|^cannot update /i;

/** A Component call answers OK whatever became of each device, and success is the zero of an enum. */
export function requireSuccess(results: readonly forge.ComponentResult[], id: string, rejectedCode: string): void {
  const own = results.filter(({ componentId }) => componentId === id);
  if (own.length === 0) throw new NicoError("unknown", "nico_error", `NICo's reply has no result for ${id}`);
  const failure = own.find(({ status, error }) => status !== Status.SUCCESS || error);
  if (!failure) return;
  const said = failure.error.slice(0, 600) || `status ${Status[failure.status]}`;
  if (UNRESOLVED.test(said) || failure.status === Status.NOT_FOUND) {
    const advice = /nvos/i.test(said) ? ". Its expected record in NICo needs its NVOS MACs and login" : "";
    throw new NicoError("permanent", "nico_rejected", `NICo cannot reach this device: ${said}${advice}`);
  }
  if (NO_RACK.test(said)) {
    const advice = "RMS needs it in a rack that NICo expects, with a rack profile";
    throw new NicoError("permanent", "nico_rejected", `NICo cannot reach this device: ${said}. ${advice}`);
  }
  if (NOT_QUEUED.test(said)) throw new NicoError("permanent", "nico_rejected", `NICo refused the update: ${said}`);
  if (failure.status === Status.INVALID_ARGUMENT || isClearRejection(said)) {
    throw new NicoError("permanent", rejectedCode, `The device refused: ${said}`);
  }
  throw new NicoError("unknown", "bmc_error", `The command ended in an error: ${said}`);
}

/** The BMC's firmware inventory under our names for the parts. A name that fits no entry, or entries that differ, is left out. */
export function installedParts({ inventory, versions }: Endpoint, parts: readonly string[]): Versions {
  const entries = Object.entries({ ...inventory, ...versions })
    .map(([id, version]) => [id.toLowerCase().split(/[^a-z]+/), version] as const)
    // A root of trust is named after the part that it guards, as in MGX_FW_ERoT_BMC_0.
    .filter(([words]) => !words.includes("erot"));
  return Object.fromEntries(
    parts.flatMap((part) => {
      // A switch lists its BIOS as MGX_FW_CPU_0.
      const fitting = entries.filter(([words]) => words.includes(part) || (part === "bios" && words.includes("cpu")));
      const [version, ...others] = new Set(fitting.map(([, each]) => each));
      return version && others.length === 0 ? [[part, version]] : [];
    }),
  );
}
