// The backends that flash switches and shelves. Like the real ones they take any version, and any repeat.
import { SHELF_PMC_VERSIONS, SWITCH_BUNDLES } from "./catalogue.ts";
import { bmcError, powerCycle } from "./hardware.ts";
import { flashFailure } from "./host-update.ts";
import type { Device } from "./model.ts";
import type { Site } from "./site.ts";

export interface ComponentUpdate {
  part: string;
  target: string;
  state: "QUEUED" | "IN_PROGRESS" | "VERIFYING" | "COMPLETED" | "FAILED" | "CANCELLED";
  error: string;
}

const VERIFY_SHARE = 0.1;

export function isPending({ state }: ComponentUpdate): boolean {
  return state === "QUEUED" || state === "IN_PROGRESS" || state === "VERIFYING";
}

/** Queues one record for each part. A device works through its records in order. */
export function queueUpdate(site: Site, device: Device, parts: string[], target: string): void {
  const idle = !device.updates.some(isPending);
  for (const part of parts) device.updates.push({ part, target, state: "QUEUED", error: "" });
  if (idle) startNext(site, device);
}

function startNext(site: Site, device: Device): void {
  const update = device.updates.find(isPending);
  device.flashing &&= update !== undefined;
  if (!update) return;
  const willing = (): boolean => !device.flags.has("firmware_never_starts");
  site.proceed(device, site.timings.machineLoop, willing, () => flash(site, device, update));
}

function flash(site: Site, device: Device, update: ComponentUpdate): void {
  const version = versionOf(device, update);
  const unreachable = bmcError(site, device) || (device.type === "nvswitch" && !device.on);
  if (!version || unreachable) {
    fail(site, device, update, version ? "The device is unreachable" : `Firmware ${update.target} was not found`);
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

function fail(site: Site, device: Device, update: ComponentUpdate, error: string): void {
  Object.assign(update, { state: "FAILED", error });
  for (const later of device.updates.filter(isPending)) later.state = "CANCELLED";
  startNext(site, device);
}

function versionOf(device: Device, { part, target }: ComponentUpdate): string | undefined {
  if (device.type === "nvswitch") return SWITCH_BUNDLES.get(target)?.[part];
  return part === "pmc" && SHELF_PMC_VERSIONS.includes(target) ? target : undefined;
}

/** Core keeps the ids of RMS's jobs only in its memory. The flashes themselves go on. */
export function forgetJobs(site: Site): void {
  if (site.config.backend !== "rms") return;
  for (const device of site.byMac.values()) device.updates = [];
}
