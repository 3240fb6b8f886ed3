// The flashing of switches and shelves, whichever backend asked for it.
import { bmcError, powerCycle } from "./hardware.ts";
import { flashFailure } from "./host-update.ts";
import type { ComponentUpdate, Device, Versions } from "./model.ts";
import type { SiteState } from "./state.ts";

const VERIFY_SHARE = 0.1;

export function isPending({ state }: ComponentUpdate): boolean {
  return state === "QUEUED" || state === "IN_PROGRESS" || state === "VERIFYING";
}

/** Queues one record for each part. A device works through its records in order. */
export function queueUpdate(
  site: SiteState,
  device: Device,
  parts: string[],
  release: Versions | undefined,
): ComponentUpdate["job"] {
  const idle = !device.updates.some(isPending);
  const job = { parts: parts.length, tracked: true };
  for (const part of parts) device.updates.push({ part, version: release?.[part], job, state: "QUEUED", error: "" });
  if (idle) startNext(site, device);
  return job;
}

function startNext(site: SiteState, device: Device): void {
  const update = device.updates.find(isPending);
  device.flashing &&= update !== undefined;
  if (!update) return;
  const willing = (): boolean => !device.flags.has("firmware_never_starts");
  site.proceed(device, site.timings.machineLoop, willing, () => flash(site, device, update));
}

function flash(site: SiteState, device: Device, update: ComponentUpdate): void {
  const { version } = update;
  const unreachable = bmcError(site, device) || (device.type === "nvswitch" && !device.on);
  if (!version || unreachable) {
    fail(site, device, update, version ? "The device is unreachable" : "The firmware was not found");
    return;
  }
  const { flashPart, powerTransition } = site.timings;
  const { interruptions } = device;
  update.state = "IN_PROGRESS";
  device.flashing = true;
  site.after(flashPart * (1 - VERIFY_SHARE), () => {
    const reason = flashFailure(site, device, interruptions);
    if (reason) {
      fail(site, device, update, reason);
      return;
    }
    update.state = "VERIFYING";
    // A switch reboots after its last part. A shelf keeps its output up.
    if (device.type === "nvswitch" && update === device.updates.at(-1)) powerCycle(site, device, "firmware");
    site.after(Math.max(flashPart * VERIFY_SHARE, powerTransition), () => {
      device.firmware = { ...device.firmware, [update.part]: version };
      update.state = "COMPLETED";
      site.changed(device);
      startNext(site, device);
    });
  });
}

function fail(site: SiteState, device: Device, update: ComponentUpdate, error: string): void {
  Object.assign(update, { state: "FAILED", error });
  for (const later of device.updates.filter((each) => each.job === update.job && isPending(each))) {
    Object.assign(later, { state: "CANCELLED", error: `cancelled: ${update.part.toUpperCase()} failed before it` });
  }
  startNext(site, device);
}

/** The sites whose Core could not reach its backend as it started. */
const startedAlone = new WeakSet<SiteState>();

export const hasNoManager = (site: SiteState): boolean =>
  site.flags.has("no_component_manager") || startedAlone.has(site);

/** What a restart of Core does. It keeps the ids of RMS's jobs only in memory, and connects to NSM and PSM only once. */
export function forgetJobs(site: SiteState): void {
  if (site.config.backend === "rms") for (const device of site.byMac.values()) untrack(device);
  else if (site.flags.has("component_manager_down")) startedAlone.add(site);
  else startedAlone.delete(site);
}

/** The flashes themselves go on. */
export function untrack(device: Device): void {
  for (const update of device.updates) update.job.tracked = false;
}
