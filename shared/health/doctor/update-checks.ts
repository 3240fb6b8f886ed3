// The site's settings that decide whether a tray's firmware can be updated.
import { desiredEntries, judgeTray, SET_UPDATE_LIMIT } from "../../managers/compute/firmware-status.ts";
import { present } from "../../managers/locator.ts";
import { toReading } from "../../managers/readings.ts";
import type { NicoClient, SiteVersion } from "../../nico/client.ts";
import type { Machine } from "../../nico/records.ts";
import type { forge } from "../../nico/wire.ts";
import { formatDuration } from "../../platform/duration.ts";
import type { Settings } from "../../platform/settings.ts";
import { count } from "../conditions/problem.ts";
import { type Check, check } from "./views.ts";

export const UPDATE_SETTINGS = ["update_limit", "auto_update", "update_interval", "update_exclusions"] as const;
const DEFAULT_PASS_SECONDS = 300;

function checkLimit({ maxConcurrentMachineUpdates: slots }: forge.RuntimeConfig): Check {
  if (slots > 0) return check("update_limit", "ok", `NICo updates ${count(slots, "host")} at a time, across the site`);
  return check(
    "update_limit",
    "warning",
    "Core reports no update slot, so a tray's update is refused",
    `${SET_UPDATE_LIMIT}.`,
  );
}

function checkAutoUpdate({ autoHostFirmwareUpdate }: forge.RuntimeConfig): Check {
  if (!autoHostFirmwareUpdate) return check("auto_update", "ok", "Off: hosts update only when asked to");
  return check(
    "auto_update",
    "warning",
    "On: NICo may update hosts unasked, outside any wave or window",
    "Turn firmware_global.autoupdate off in Core's configuration, or set explicit_start_needed for each model.",
  );
}

function checkInterval({ machineUpdateRuntimeInterval }: forge.RuntimeConfig, { timeouts }: Settings): Check {
  const interval = (Number(machineUpdateRuntimeInterval) || DEFAULT_PASS_SECONDS) * 1000;
  const picks = `NICo picks hosts to update every ${formatDuration(interval)}`;
  if (interval < timeouts.updateStart) return check("update_interval", "ok", picks);
  return check(
    "update_interval",
    "warning",
    `${picks}, and an update that has not begun within ${formatDuration(timeouts.updateStart)} fails`,
    "Lower machine_update_run_interval in Core's configuration, or raise the stack's timeouts.updateStart.",
  );
}

function checkExclusions({ hostDisableAutoupdate: excluded }: forge.RuntimeConfig): Check {
  if (excluded.length === 0) return check("update_exclusions", "ok", "No host is excluded from updates");
  return check(
    "update_exclusions",
    "warning",
    `NICo never updates ${count(excluded.length, "host")}, such as ${excluded[0]}, and each outdated one can hold up the others`,
    "Take them out of firmware_global.host_disable_autoupdate in Core's configuration, or hold them here.",
  );
}

export function checkUpdateSettings({ config }: SiteVersion, settings: Settings): Check[] {
  if (config)
    return [checkLimit(config), checkAutoUpdate(config), checkInterval(config, settings), checkExclusions(config)];
  const remedy = "Look up machine_updater and firmware_global in Core's configuration.";
  return UPDATE_SETTINGS.map((id) => check(id, "warning", "Core withholds its settings", remedy));
}

/** By the same judgement as an update's own. */
export async function checkTrayFirmware(nico: NicoClient, sample: readonly Machine[]): Promise<Check> {
  const id = "tray_firmware";
  const endpoints = await nico.endpoints(present(sample.map(({ bmcIp }) => bmcIp)));
  if (endpoints.length === 0) return check(id, "skipped", "NICo has no tray yet");
  const entries = await desiredEntries(nico);
  const obstacle = endpoints
    .map((endpoint) => judgeTray({ reading: toReading(endpoint) }, entries, {}))
    .find(({ state }) => state === "unsupported");
  if (!obstacle)
    return check(id, "ok", `NICo has desired firmware for each of ${count(endpoints.length, "sampled tray")}`);
  const remedy = "Until the model is right in Core's host_models, such trays cannot be updated.";
  return check(id, "warning", obstacle.message ?? "NICo cannot update a tray", remedy);
}
