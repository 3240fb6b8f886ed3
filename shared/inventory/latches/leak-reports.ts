// The health reports in which NICo tells of leaks, and what each can be trusted to say.

import { canLeak, type ManagedType, typesThat } from "../../hardware/types.ts";
import { listsOf } from "../../managers/registry.ts";
import type { NicoClient } from "../../nico/client.ts";
import type { NicoRecord } from "../../nico/records.ts";
import type { Detector } from "./latches.ts";

export const SENSOR_TYPES = typesThat(canLeak);

export const TRAY_ALERT = "BmcLeakDetection";
export const RACK_LEAK_ALERTS = [TRAY_ALERT, "BmsLeakDetectRack", "BmsLeakDetectRackTray"];
const NVUE_ALERT = "NvueLeakage";

/** One entry, which is clear also when no detector can be read. A switch has it only from its NVUE sensors. */
const SUMMARY_SOURCE = "hardware-health.tray-leak-detection";
/** An entry for each detector that the BMC can read. */
const BMC_SOURCE = "hardware-health.bmc-leak-detectors";
/** Every alert of these is a leak. NVUE's own source is not among them, since it alerts on failed sensors too. */
export const LEAK_SOURCES = [SUMMARY_SOURCE, BMC_SOURCE];

/**
 * The sources that report a leak, by NICo id. The filter reads the stored reports, which a site's settings or a
 * Replace report can hide from `health`.
 */
export async function findWet(nico: NicoClient, type: ManagedType): Promise<Map<string, string[]>> {
  const wet = new Map<string, string[]>();
  const ask = (onlyWithHealthAlert: string): Promise<string[]> => listsOf(nico, type).ids({ onlyWithHealthAlert });
  const answers = await Promise.all(LEAK_SOURCES.map(async (source) => ({ source, ids: await ask(source) })));
  for (const { source, ids } of answers) for (const id of ids) wet.set(id, [...(wet.get(id) ?? []), source]);
  return wet;
}

export const hasSource = (record: NicoRecord | undefined, wanted: string): boolean =>
  record?.healthSources.some(({ source }) => source === wanted) ?? false;

/** The source of a Replace report, which `health` then shows in place of all others. */
export const hiddenBy = (record: NicoRecord | undefined): string | undefined =>
  record?.healthSources.find(({ mode }) => mode === "replace")?.source;

/** Summaries and a rack's alerts have the same id, and no target. */
function detectorsIn(record: NicoRecord | undefined, entries: readonly { id: string; target?: string }[]): Detector[] {
  if (hiddenBy(record)) return [];
  return entries.flatMap(({ id, target }) => (target && [TRAY_ALERT, NVUE_ALERT].includes(id) ? { id, target } : []));
}

/** Empty where `health` hides them. A site can strip a tray's classifications, but never a switch's. */
export function wetDetectors(record: NicoRecord | undefined): Detector[] {
  const alerts = record?.health?.alerts ?? [];
  const leaks = alerts.filter(({ id, classifications }) => id !== NVUE_ALERT || classifications.includes("Leak"));
  return detectorsIn(record, leaks);
}

export const dryDetectors = (record: NicoRecord | undefined): Detector[] =>
  detectorsIn(record, record?.health?.successes ?? []);

export const isSameDetector = (one: Detector, other: Detector): boolean =>
  one.id === other.id && one.target === other.target;

/** Whether a detector reports on it. NICo writes the BMC's source only once it has read one. */
export const isWatched = (record: NicoRecord): boolean =>
  hasSource(record, BMC_SOURCE) || dryDetectors(record).length + wetDetectors(record).length > 0;
