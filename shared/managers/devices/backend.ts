// Which service stands behind NICo's Component calls. NICo does not say, so it is told from the answers to reads.
import { Code } from "@connectrpc/connect";
import type { NicoClient } from "../../nico/client.ts";
import { failedWith, NicoError } from "../../nico/errors.ts";
import { type DeviceType, targetOf } from "./kind.ts";
import { type Backend, NO_CONNECTION, readUpdates } from "./updates.ts";

export type { Backend } from "./updates.ts";

export interface BackendFinding {
  backend: Backend;
  /** For `not_configured`, `down` and `unknown`: why. */
  message?: string;
  /** Why it can run no update, though it serves power. */
  incapable?: string;
}

/** A shelf that has been updated can look the same under PSM and RMS, so several are asked about. */
const SAMPLE_SIZE = 16;

/** What NICo lists for these devices. Undefined where it has no list, as under the state controller. */
export async function listVersions(
  nico: NicoClient,
  type: DeviceType,
  ids: readonly string[],
): Promise<{ versions: string[]; error?: string }[] | undefined> {
  try {
    const { devices } = await nico.call("listComponentFirmwareVersions", { target: targetOf(type, ids) });
    return devices.map(({ versions, result }) => ({ versions, error: result?.error || undefined }));
  } catch (error) {
    if (failedWith(error, Code.Unimplemented)) return undefined;
    throw error;
  }
}

/** Core answers for a device with no job by itself, so only the list shows whether it can reach RMS. */
export async function rmsOutage(nico: NicoClient, type: DeviceType, id: string): Promise<string | undefined> {
  const said = await listVersions(nico, type, [id]).then(
    (listed) => listed?.[0]?.error,
    (error: unknown) => {
      if (!(error instanceof NicoError)) throw error;
      return error.message;
    },
  );
  return said && NO_CONNECTION.test(said) ? `NICo cannot reach RMS: ${said}` : undefined;
}

/** Only reads. It asks about `ids`, or else some of the site's devices, and throws `NicoError` if it cannot list those. */
export async function findBackend(
  nico: NicoClient,
  type: DeviceType,
  ids?: readonly string[],
): Promise<BackendFinding> {
  const sample = (ids ?? (await (type === "nvswitch" ? nico.switchIds() : nico.shelfIds()))).slice(0, SAMPLE_SIZE);
  const updatesOf = await readUpdates(nico, type, sample);
  const [first] = sample;
  if (first === undefined) {
    const { backend, blind } = updatesOf("");
    if (backend === "not_configured") return { backend, message: blind };
    return { backend: "unknown", message: "NICo has no such device to ask about" };
  }
  const all = sample.map(updatesOf);
  const { backend, blind, unresolved, incapable } = all.find((each) => each.backend !== "unknown") ?? updatesOf(first);
  const outage = backend === "rms" || backend === "unknown" ? await rmsOutage(nico, type, first) : undefined;
  if (outage) return { backend: "down", message: outage };
  if (backend !== "unknown") return { backend, message: blind, incapable };
  return { backend, message: blind ?? unresolved ?? "Their update records fit both PSM and RMS" };
}
