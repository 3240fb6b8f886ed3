// Aggregate health, as NICo shows it on each kind of record.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { forge, type health } from "../../../shared/nico/wire.ts";
import { hostReports, mergeAlerts, reportsOf } from "../site/health.ts";
import type { Device, NicoRecord, Report } from "../site/model.ts";
import type { Site } from "../site/site.ts";
import { timestamp } from "./views.ts";

type HealthView = MessageInitShape<typeof health.HealthReportSchema>;

export function hostHealth(site: Site, host: Device): HealthView {
  return healthView(site, "aggregate-host-health", hostReports(site, host));
}

export function switchHealth(site: Site, record: NicoRecord): HealthView {
  return healthView(site, "switch-aggregate-health", reportsOf(record));
}

export function shelfHealth(site: Site): HealthView {
  return healthView(site, "aggregate-power-shelf-health", []);
}

export function rackHealth(site: Site, reports: Iterable<Report>): HealthView {
  return healthView(site, "aggregate-rack-health", [...reports]);
}

function healthView(site: Site, source: string, reports: Report[]): HealthView {
  const alerts = mergeAlerts(reports);
  const successes = reports
    .flatMap((report) => report.successes ?? [])
    .filter(({ id, target }) => !alerts.some((alert) => alert.id === id && alert.target === target));
  return {
    source,
    observedAt: timestamp(site.now),
    successes,
    alerts: alerts.map(({ since, ...alert }) => ({ ...alert, inAlertSince: timestamp(since) })),
  };
}

export function healthSources(record: NicoRecord): MessageInitShape<typeof forge.HealthSourceOriginSchema>[] {
  return reportsOf(record).map(({ source, mode }) => ({ source, mode: forge.HealthReportApplyMode[mode] }));
}
