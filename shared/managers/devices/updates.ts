// What NICo shows of the updates of switches and shelves, and how one update's records are told from an earlier one's.
import { Code } from "@connectrpc/connect";
import type { NicoClient } from "../../nico/client.ts";
import { NicoError } from "../../nico/errors.ts";
import { isLinkFault } from "../../nico/link-fault.ts";
import { forge } from "../../nico/wire.ts";
import { derivedId } from "../../platform/ids.ts";
import { groupBy } from "../locator.ts";
import { type DeviceType, targetOf, UNRESOLVED } from "./kind.ts";

const State = forge.FirmwareUpdateState;

export type Backend = "nsm" | "psm" | "rms" | "not_configured" | "down" | "unknown";

/** One of NICo's records of an update. They have no id and no time, and stay until a later update replaces them. */
export type UpdateRow = forge.FirmwareUpdateStatus;

export interface Updates {
  rows: UpdateRow[];
  backend: Backend;
  /** Why NICo cannot say whether an update is running. */
  blind?: string;
  /** The question got no answer, which says nothing against the backend. */
  unanswered?: true;
  /** Why NICo cannot address the device at all. */
  unresolved?: string;
  /** Why the backend can run no update, though it serves power. */
  incapable?: string;
}

export const isQueued = ({ state }: UpdateRow): boolean => state === State.FW_STATE_QUEUED;
export const isCancelled = ({ state }: UpdateRow): boolean => state === State.FW_STATE_CANCELLED;
export const isActive = (row: UpdateRow): boolean =>
  isQueued(row) || row.state === State.FW_STATE_IN_PROGRESS || row.state === State.FW_STATE_VERIFYING;
export const isCompleted = ({ state, result }: UpdateRow): boolean =>
  state === State.FW_STATE_COMPLETED && result?.status === forge.ComponentManagerStatusCode.SUCCESS && !result.error;
export const isFailed = (row: UpdateRow): boolean => !isActive(row) && !isCompleted(row);

// "No job" comes as an error, in each backend's own words.
const NO_RMS_JOB = /no firmware job tracked|\bjob\b.* not found/i;
const NO_PSM_JOB = /firmware update not found/i;
/** It comes as UNAVAILABLE, like an outage, but lasts until NSM is set up anew. */
const NO_BUNDLES = /firmware manager not initialized/i;
/** Core's words for a backend that it cannot reach. They too come as UNAVAILABLE. */
export const NO_CONNECTION = /tcp connect error|transport error/i;

/** NSM names the version of each part and RMS never does. PSM gives no reasons, and has no state IN_PROGRESS. */
function backendBehind(type: DeviceType, rows: readonly UpdateRow[]): Backend {
  if (type === "nvswitch") return rows.every(({ targetVersion }) => targetVersion) ? "nsm" : "rms";
  return rows.some(({ state, result }) => state === State.FW_STATE_IN_PROGRESS || result?.error) ? "rms" : "unknown";
}

function toUpdates(type: DeviceType, all: readonly UpdateRow[]): Updates {
  const rows = all.filter(({ state }) => state !== State.FW_STATE_UNKNOWN);
  const remark = all.find(({ state }) => state === State.FW_STATE_UNKNOWN);
  if (!remark) return { rows, backend: backendBehind(type, rows) };
  const said = remark.result?.error.slice(0, 300) ?? "";
  if (NO_RMS_JOB.test(said)) return { rows, backend: "rms" };
  if (NO_PSM_JOB.test(said)) return { rows, backend: "psm" };
  if (UNRESOLVED.test(said)) return { rows, backend: "unknown", unresolved: said };
  return { rows, backend: "unknown", blind: said || "it gives an update no state" };
}

/**
 * Never fails for NICo's sake. Presence and power can be read without the component manager, and an error just after an
 * update has been sent would have it sent again.
 */
export async function readUpdates(
  nico: NicoClient,
  type: DeviceType,
  ids: readonly string[],
): Promise<(id: string) => Updates> {
  try {
    const { statuses } = await nico.call("getComponentFirmwareStatus", { target: targetOf(type, [...new Set(ids)]) });
    const byId = groupBy(statuses, (row) => row.result?.componentId);
    return (id) => toUpdates(type, byId.get(id) ?? []);
  } catch (error) {
    if (!(error instanceof NicoError)) throw error;
    if (NO_BUNDLES.test(error.message)) {
      return () => ({
        rows: [],
        backend: "nsm",
        incapable: "NSM has no firmware bundles: start it with fw_bundles_dir",
      });
    }
    if (error.status !== Code.Unimplemented) {
      const backend = error.errorClass === "permanent" ? "unknown" : "down";
      const unanswered = (isLinkFault(error) && !NO_CONNECTION.test(error.message)) || undefined;
      return () => ({ rows: [], backend, blind: error.message, unanswered });
    }
    const blind = "the site has no component_manager configured, or its backend was down when Core started";
    return () => ({ rows: [], backend: "not_configured", blind });
  }
}

// A receipt is a word and some counted rows. A new update's rows can end up just like those that they replaced.
//   before: the rows that stood before the request. While they are all that stands, nothing shows that it arrived.
//   beside: the update has been accepted or seen running, and these rows are left over from others.
const fingerprint = (row: UpdateRow): string => derivedId(String(row.state), row.result?.error ?? "").slice(0, 8);

export function receiptOf(word: "before" | "beside", rows: readonly UpdateRow[]): string {
  const counts = [...groupBy(rows, fingerprint)].map(([print, same]) => `${print}:${same.length}`);
  return [word, ...counts.sort()].join(" ");
}

function rowsBeyond(receipt: string, rows: readonly UpdateRow[]): UpdateRow[] {
  const counts = new Map(receipt.split(" ").map((word) => [word.split(":")[0], Number(word.split(":")[1])]));
  return [...groupBy(rows, fingerprint)].flatMap(([print, same]) => same.slice(counts.get(print) ?? 0));
}

/** The receipt to keep from now on. Only rows that stand beside a running update are proven not to be its own. */
export function renewReceipt(receipt: string, rows: readonly UpdateRow[]): string {
  if (!rows.some(isActive)) return receipt;
  const own = rowsBeyond(receipt, rows);
  const leftOver = rows.filter((row) => !own.includes(row));
  return receiptOf("beside", leftOver);
}

/** A job that RMS runs after an error from Core can be half of the update, so seeing it run settles nothing. */
export const isUnaccepted = (receipt: string, { backend }: Pick<Updates, "backend">): boolean =>
  backend === "rms" && receipt.startsWith("before");

export function ownRows(receipt: string, rows: readonly UpdateRow[]): UpdateRow[] {
  const renewed = renewReceipt(receipt, rows);
  if (renewed.startsWith("beside")) return rowsBeyond(renewed, rows);
  return receiptOf("before", rows) === receipt ? [] : [...rows];
}
