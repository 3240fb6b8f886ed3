import { drawsPower, followsSiteFirmware } from "../shared/hardware/types.ts";
import type { Versions } from "../shared/managers/component.ts";
import { honoursWindow } from "../shared/managers/compute/firmware.ts";
import { startedUpdateOf } from "../shared/managers/devices/started-update.ts";
import { asComponentStep } from "../shared/managers/driver.ts";
import { ComponentError } from "../shared/managers/errors.ts";
import { type FirmwareManifest, firmwareManifestSchema, manifestText } from "../shared/managers/firmware-manifest.ts";
import { present } from "../shared/managers/locator.ts";
import type { FirmwareStatus, Observation, StartedUpdate } from "../shared/managers/observation.ts";
import type { FirmwareStart } from "../shared/managers/primitives.ts";
import type { Undo } from "../shared/managers/undo.ts";
import { toTimestamp } from "../shared/platform/clock.ts";
import {
  type Answer,
  batched,
  changeEach,
  cleanUp,
  type Loop,
  Refusal,
  type Result,
  readEach,
  type Target,
  type TargetInput,
  toResult,
  validTargets,
} from "./each.ts";
import { readFresh } from "./watch.ts";

export interface FirmwareOptions {
  /** For trays, the default is the site's desired versions. */
  versions?: Versions;
  /** For switches and shelves behind RMS: a JSON object, or a file name. `versions` are what it should install. */
  manifest?: FirmwareManifest;
  /** Both ends or neither, as dates or epoch milliseconds. The default is the next 24 hours. */
  window?: { start?: Date | number; end?: Date | number };
}

export interface FirmwareAnswer extends FirmwareStatus {
  actual?: Versions;
  startedUpdate?: StartedUpdate;
  /** Set when there were no versions to compare, and the state rests on a flag that may be stale. */
  basis?: "update_complete";
}

type Window = FirmwareStart["window"];

const DEFAULT_WINDOW_MS = 24 * 3_600_000;
/** How long an update that NICo has lost sight of counts as running. */
const LONGEST_FLASH_MS = 4 * 3_600_000;
const UNJUDGED: FirmwareStatus = { state: "unknown" };

/** Only trays have windows and the `update_complete` flag. */
const isTray = ({ manager }: Loop): boolean => followsSiteFirmware(manager.descriptor);

export async function firmwareControl(
  loop: Loop,
  inputs: readonly TargetInput[],
  { versions = {}, manifest, window }: FirmwareOptions = {},
): Promise<Result[]> {
  const order = {
    versions,
    manifest: resolveManifest(loop, manifest),
    window: resolveWindow(loop.clock.now(), window),
  };
  const locate = batched(inputs, loop.manager.locateAll);
  try {
    await loop.manager.checkFirmware(versions, validTargets(inputs), order.manifest);
  } catch (error) {
    if (error instanceof ComponentError && error.code === "unknown_firmware") throw error;
    return changeEach(inputs, () => Promise.reject(error));
  }
  return changeEach(inputs, async (target) => updateOne(loop, await locate(target), order));
}

function resolveManifest(loop: Loop, manifest: FirmwareManifest | undefined): string | undefined {
  if (manifest === undefined) return undefined;
  const mistake = isTray(loop)
    ? "is for switches and shelves only"
    : firmwareManifestSchema.safeParse(manifest).error?.issues[0]?.message;
  if (mistake) throw new ComponentError("permanent", "unknown_firmware", `manifest: ${mistake}`);
  return manifestText(manifest);
}

function resolveWindow(now: number, { start, end }: FirmwareOptions["window"] = {}): Window {
  if (start === undefined && end === undefined) return { start: now, end: now + DEFAULT_WINDOW_MS };
  const refuse = (cause: string): ComponentError =>
    new ComponentError("permanent", "invalid_window", `The window ${cause}`);
  if (start === undefined || end === undefined) throw refuse("needs both start and end, or neither");
  const window = { start: Number(start), end: Number(end) };
  if (Object.values(window).some((time) => Number.isNaN(new Date(time).getTime())))
    throw refuse("takes dates or epoch milliseconds");
  if (window.start >= window.end) throw refuse("must start before it ends");
  if (window.end <= now) throw refuse("has already ended");
  // NICo keeps whole seconds, and rounding down would open it early.
  return window.start > now ? { ...window, start: Math.ceil(window.start / 1000) * 1000 } : window;
}

async function updateOne(loop: Loop, target: Target, order: Omit<FirmwareStart, "beforeSend">): Promise<Result> {
  const { versions, window } = order;
  const { id } = target;
  const seen = await readFresh(loop, target, { versions });
  const { state, message = "" } = seen.firmware ?? UNJUDGED;
  if (state === "current") return { id, outcome: "unchanged" };
  if (seen.power.state === "unknown" && seen.power.reason !== "not_reported") {
    throw new ComponentError("passing", seen.power.reason, seen.power.message);
  }
  if (state === "unsupported") throw new Refusal("firmware_unsupported", message);
  if (state === "failed") throw new ComponentError("permanent", "firmware_failed", message);
  if (seen.flashing) throw new Refusal("firmware_in_progress", "Its firmware is already being updated");
  requirePickable(loop, seen);
  if (
    window.start > loop.clock.now() &&
    !(isTray(loop) && (await asComponentStep(() => honoursWindow(loop.nico, seen))))
  ) {
    const advice = `Nothing was scheduled; ask again at ${toTimestamp(window.start)}`;
    throw new Refusal("window_not_honoured", `NICo ignores windows for this model, and would start early. ${advice}`);
  }

  let undo: Undo = {};
  let receipt: string | undefined;
  const beforeSend = async (toUndo: Undo, given?: string): Promise<void> => {
    undo = toUndo;
    receipt = given;
  };
  const afterSend = (given: string): void => {
    receipt = given;
  };
  const sent = (accepted: boolean): Pick<Result, "receipt" | "startedUpdate"> => {
    const sentBy = loop.clock.now();
    return receipt
      ? { receipt, startedUpdate: startedUpdateOf(order, { sentBy, until: sentBy + LONGEST_FLASH_MS }, accepted) }
      : {};
  };
  try {
    await loop.manager.startFirmware(seen, { ...order, beforeSend, afterSend });
  } catch (error) {
    const result = toResult(id, error);
    return cleanUp(loop, seen, undo, { ...result, ...(result.outcome === "unconfirmed" ? sent(false) : { receipt }) });
  }
  if (!undo.window) return { id, outcome: "accepted", ...sent(true) };
  const note =
    "NICo picks the host when it has a free slot. Afterwards, pass `undo` to the manager to close the window";
  return { id, outcome: "accepted", undo, note };
}

/** NICo takes a request for these, and then never acts on it. */
function requirePickable({ manager }: Loop, { tenant, power, desiredPower, state }: Observation): void {
  if (tenant !== "none") throw new Refusal(`tenant_${tenant}`, `NICo does not update a tenant's host (${state})`);
  if (drawsPower(manager.descriptor) && (power.state === "off" || desiredPower === "off")) {
    throw new Refusal("powered_off", "It is off, or NICo is told to keep it off. Power it on first");
  }
}

/** So that an answer can be the next call's target, as a result can. */
const stillOpen = ({ startedUpdate }: Target, seen: Observation): StartedUpdate | undefined =>
  seen.flashing || seen.flashingUnknown ? startedUpdate : undefined;

export function getFirmwareStatus(
  loop: Loop,
  inputs: readonly TargetInput[],
  { versions = {} }: { versions?: Versions } = {},
): Promise<Answer<FirmwareAnswer>[]> {
  const survey = batched(inputs, (targets) => loop.manager.survey(targets, { versions }));
  return readEach<FirmwareAnswer>(inputs, async (target) => {
    const { id, receipt } = target;
    const seen = await (receipt
      ? loop.manager.observe(target, { fresh: false, firmware: { versions, receipt } })
      : survey(target));
    const status = seen.firmware ?? UNJUDGED;
    const answer = { id, ...status, actual: seen.versions, startedUpdate: stillOpen(target, seen) };
    const hasVersions = Object.keys(seen.versions ?? {}).length > 0;
    // The flag cannot vouch for versions that the site does not install.
    const unjudged =
      status.state === "unknown" || (status.state === "unsupported" && Object.keys(versions).length === 0);
    if (hasVersions || !unjudged || !isTray(loop)) return answer;
    const [machine] = await asComponentStep(() => loop.nico.machines(present([seen.nicoId])));
    if (!machine?.updateComplete) return answer;
    const message = "There are no versions to compare. NICo's last update of this host completed, and none is running";
    return { ...answer, state: "current", basis: "update_complete", message };
  });
}
