// Whether a leak would reach us through NICo, and whether its end could be proven.
import { dryDetectors, hiddenBy, isWatched, wetDetectors } from "../../inventory/latches/leak-reports.ts";
import type { NicoClient } from "../../nico/client.ts";
import type { Machine } from "../../nico/records.ts";
import { count } from "../conditions/problem.ts";
import { type Check, check } from "./views.ts";

export function checkLeakDetection(sample: readonly Machine[]): Check {
  const id = "leak_detection";
  if (sample.length === 0) return check(id, "skipped", "NICo has no tray yet");
  const watched = sample.filter(isWatched);
  const share = `${watched.length} of ${count(sample.length, "sampled tray")}`;
  if (watched.length === 0) {
    const remedy = "Run NICo's hardware-health service, with collectors.leak_detector and sinks.health_report on.";
    return check(id, "warning", `Detectors report on ${share}, so a tray's leak would go unseen`, remedy);
  }
  const open = watched.filter((host) => !hiddenBy(host));
  if (open.length > 0 && open.every((host) => dryDetectors(host).length + wetDetectors(host).length === 0)) {
    const message = "NICo hides the detectors' readings, so a leak is seen but cannot be proven dry";
    return check(id, "warning", message, "Set host_health.hardware_health_reports to MonitorOnly or Enabled.");
  }
  return check(id, "ok", `Detectors report on ${share}`);
}

export async function checkRacks(nico: NicoClient, sample: readonly Machine[]): Promise<Check> {
  const id = "nico_racks";
  if (sample.length === 0) return check(id, "skipped", "NICo has no tray yet");
  const racks = new Set(await nico.rackIds());
  const strays = sample.filter(({ rackId }) => !rackId || !racks.has(rackId));
  if (strays.length === 0)
    return check(id, "ok", `Each of ${count(sample.length, "sampled tray")} is in a rack that NICo has`);
  const names = [...new Set(strays.map(({ rackId }) => rackId ?? "no rack id"))].slice(0, 5).join(", ");
  return check(
    id,
    "warning",
    `NICo has no rack for ${strays.length} of ${count(sample.length, "sampled tray")} (${names}), so it loses their racks' leak alerts`,
    "Core needs a profile in rack_profiles and an expected rack, and makes the rack when it next creates a member of it.",
  );
}
