// What NICo's health service makes of a device's leak detectors.
import type { Alert, Device, Report } from "./model.ts";
import type { SiteState } from "./state.ts";

export type SensorReport = Pick<Report, "source" | "alerts" | "successes">;

export const SUMMARY_SOURCE = "hardware-health.tray-leak-detection";
const BMC_SOURCE = "hardware-health.bmc-leak-detectors";
const NVUE_SOURCE = "hardware-health.nvue-leakage";
const BMC_PROBE = "BmcLeakDetection";
const NVUE_PROBE = "NvueLeakage";

/** The faults strike the first. A tray has a second, which stays dry. */
const DETECTORS = { compute: ["LeakDetector_ColdPlate", "LeakDetector_Manifold"], nvswitch: ["LeakDetector_Chassis"] };
const NVUE_SENSOR = "LEAKAGE-1";

export type SensedType = keyof typeof DETECTORS;
type Reading = "dry" | "wet" | "unreadable";

const alertOf = (id: string, target: string | undefined, message: string, classification: string): Alert => ({
  ...{ id, target, message },
  classifications: [classification, "Hardware"],
});

/** The one summary of a tray or a rack, which names no detector. */
export function summary(source: string, leak: string | undefined): SensorReport {
  return leak
    ? { source, alerts: [alertOf(BMC_PROBE, undefined, leak, "Leak")] }
    : { source, alerts: [], successes: [{ id: BMC_PROBE }] };
}

/** An unreadable detector is neither an alert nor a success, so a tray's summary turns clear. A switch gets none. */
export function bmcReports(type: SensedType, first: Reading): SensorReport[] {
  const targets = DETECTORS[type];
  const wet = first === "wet" ? targets.slice(0, 1) : [];
  const dry = first === "dry" ? targets : targets.slice(1);
  const alerts = wet.map((target) => alertOf(BMC_PROBE, target, `Leak detector '${target}' is wet`, "LeakDetector"));
  const raw = { source: BMC_SOURCE, alerts, successes: dry.map((target) => ({ id: BMC_PROBE, target })) };
  return [
    ...(wet.length + dry.length > 0 ? [raw] : []),
    ...(type === "compute" ? [summary(SUMMARY_SOURCE, wet[0] && `Leak detected: ${wet[0]}`)] : []),
  ];
}

/** A failed NVUE sensor is an alert of its own, and leaves the summary as it was. */
function nvueReports(reading: Reading): SensorReport[] {
  const alerting = (message: string, classification: string): SensorReport => ({
    source: NVUE_SOURCE,
    alerts: [alertOf(NVUE_PROBE, NVUE_SENSOR, message, classification)],
  });
  if (reading === "unreadable") return [alerting("The sensor's state is unknown", "SensorFailure")];
  if (reading === "wet")
    return [alerting("The sensor is wet", "Leak"), summary(SUMMARY_SOURCE, `Leak detected: ${NVUE_SENSOR}`)];
  const raw = { source: NVUE_SOURCE, alerts: [], successes: [{ id: NVUE_PROBE, target: NVUE_SENSOR }] };
  return [raw, summary(SUMMARY_SOURCE, undefined)];
}

export function readingOf({ flags }: Device): Reading {
  return flags.has("leak_detector_unreadable") ? "unreadable" : flags.has("leak") ? "wet" : "dry";
}

/** The reports that one poll writes. Any other stays as it was. */
export function pollDetectors({ config }: SiteState, device: Device): SensorReport[] {
  if (device.type === "powershelf") return [];
  const reading = readingOf(device);
  const hasNvue = device.type === "nvswitch" && config.core === "nested" && config.nvueCollector;
  return [...bmcReports(device.type, reading), ...(hasNvue ? nvueReports(reading) : [])];
}
