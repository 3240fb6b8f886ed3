import { bmcAnswers } from "./hardware.ts";
import { bmcReports, pollDetectors, readingOf, type SensorReport, SUMMARY_SOURCE, summary } from "./leak-detectors.ts";
import type { Alert, Device, NicoRecord, Rack, Report } from "./model.ts";
import type { SiteState } from "./state.ts";

type Holder = { reports: Map<string, Report> } | undefined;

const LEAKING_TRAYS_FOR_RACK_ALERT = 2;
const RACK_SOURCE = "hardware-health.rack-leak-detection";
const BUILDING_SOURCE = "dsx-exchange-consumer";
export const EXPLORER_SOURCE = "site-explorer";
const AGENT_SOURCE = "forge-dpu-agent";
const QUIET_AGENT: Alert = {
  id: "HeartbeatTimeout",
  message: "The DPU agent has gone quiet",
  classifications: ["PreventAllocations"],
};

/** Records whose detectors have had trouble. The dry reports of all others are implied, and not stored. */
const troubled = new WeakSet<NicoRecord>();
const awaitingBmc = new WeakSet<Device>();

/** An upsert by source. There is one slot for a Replace report, whoever filled it. */
export function putReport(
  site: SiteState,
  holder: Holder,
  source: string,
  mode: Report["mode"],
  alerts: Alert[],
): void {
  const replaced = mode === "Replace" ? replaceReportOf(holder) : undefined;
  if (replaced) holder?.reports.delete(replaced.source);
  holder?.reports.set(source, { source, mode, at: site.now, alerts });
}

function replaceReportOf(holder: Holder): Report | undefined {
  for (const report of holder?.reports.values() ?? []) if (report.mode === "Replace") return report;
  return undefined;
}

/** Every report that NICo has for a tray or a switch. */
export function reportsOf(record: NicoRecord): Report[] {
  const implied = troubled.has(record) ? [] : bmcReports(record.id.startsWith("sw") ? "nvswitch" : "compute", "dry");
  const standing = implied.filter(({ source }) => !record.reports.has(source));
  return [
    ...record.reports.values(),
    ...standing.map((report): Report => ({ ...report, mode: "Merge", at: record.stateAt })),
  ];
}

function putSensorReport(site: SiteState, holder: Holder, report: SensorReport): void {
  holder?.reports.set(report.source, { ...report, mode: "Merge", at: site.now });
}

/** A silent BMC leaves its last reports standing. A new leak gets through, as if it had been read just before. */
function syncDetectors(site: SiteState, device: Device): void {
  const { record } = device;
  const reading = readingOf(device);
  if (!record || (reading === "dry" && !troubled.has(record))) return;
  if (reading === "wet" || bmcAnswers(site, device)) {
    troubled.add(record);
    for (const report of pollDetectors(site, device)) putSensorReport(site, record, report);
  } else if (!awaitingBmc.has(device)) {
    awaitingBmc.add(device);
    site.after(site.timings.explorerPass, () => {
      awaitingBmc.delete(device);
      syncSensorReports(site, device);
    });
  }
}

/** A sensor's report stays, without alerts, when its trouble is over. */
export function syncSensorReports(site: SiteState, device: Device): void {
  const { record, rack, flags } = device;
  const alerts = flags.has("unhealthy_host") ? [QUIET_AGENT] : [];
  if (alerts.length > 0 || record?.reports.has(AGENT_SOURCE)) putReport(site, record, AGENT_SOURCE, "Merge", alerts);

  syncDetectors(site, device);
  const wet = rack.devices.filter((member) => alertsFrom(member, SUMMARY_SOURCE)).length;
  const leak = wet >= LEAKING_TRAYS_FOR_RACK_ALERT ? `Leak detected in ${wet} trays` : undefined;
  if (leak || rack.reports.has(RACK_SOURCE)) putSensorReport(site, rack, summary(RACK_SOURCE, leak));
}

/** The explorer bars tenants from a host that its last report shows off or unread. Its report with no alert is left out. */
export function auditHost(site: SiteState, { record, endpoint, ip }: Device): void {
  const alert = (id: string, message: string): Alert[] => [
    { id, target: ip, message, classifications: ["PreventAllocations"] },
  ];
  const alerts = [
    ...(endpoint?.error ? alert("BmcExplorationFailure", `The BMC could not be read: ${endpoint.error}`) : []),
    ...(endpoint?.reading?.power === "Off" ? alert("PoweredOff", "The system is off") : []),
  ];
  if (alerts.length > 0) putReport(site, record, EXPLORER_SOURCE, "Merge", alerts);
  else record?.reports.delete(EXPLORER_SOURCE);
}

/** Raises or clears an alert of the building management system. */
export function setBuildingAlert(site: SiteState, rack: Rack, id: string, message: string, active: boolean): void {
  const alerts = rack.reports.get(BUILDING_SOURCE)?.alerts.filter((alert) => alert.id !== id) ?? [];
  if (active) alerts.push({ id, message, classifications: ["PreventAllocations", "SensorCritical", "Hardware"] });
  putReport(site, rack, BUILDING_SOURCE, "Merge", alerts);
}

export function hasBuildingAlert(rack: Rack, id: string): boolean {
  return rack.reports.get(BUILDING_SOURCE)?.alerts.some((alert) => alert.id === id) ?? false;
}

/** The `only_with_health_alert` filter, which reads the device's own stored reports and not the aggregate. */
export function alertsFrom(device: Device, source: string): boolean {
  const report = device.record?.reports.get(source);
  return report?.mode === "Merge" && report.alerts.length > 0;
}

export type DatedAlert = Alert & { since: number };

/** The union of the reports, in which alerts with one id and target fuse. */
export function mergeAlerts(reports: Iterable<Report>): DatedAlert[] {
  const merged = new Map<string, DatedAlert>();
  for (const report of reports) {
    for (const alert of report.alerts) {
      const key = JSON.stringify([alert.id, alert.target]);
      const first = merged.get(key) ?? { ...alert, since: report.at };
      merged.set(key, {
        ...first,
        classifications: [...new Set([...first.classifications, ...alert.classifications])],
      });
    }
  }
  return [...merged.values()];
}

/** What a host's aggregate is made of. The site's policy applies to its own reports, and not to its rack's. */
export function hostReports(site: SiteState, { record, rack }: Device): Report[] {
  const replacement = replaceReportOf(record);
  if (replacement) return [replacement];
  const policy = site.config.hardwareHealthReports;
  const own = (record ? reportsOf(record) : []).flatMap((report) => {
    if (policy === "enabled" || !report.source.startsWith("hardware-health.")) return report;
    if (policy === "disabled") return [];
    return { ...report, alerts: report.alerts.map((alert) => ({ ...alert, classifications: [] })) };
  });
  return site.createdRacks.has(record?.rackId ?? "") ? [...own, ...rack.reports.values()] : own;
}

export function hostAlerts(site: SiteState, device: Device): DatedAlert[] {
  return mergeAlerts(hostReports(site, device));
}
