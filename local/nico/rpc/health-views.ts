// Aggregate health, as NICo shows it on each kind of record.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { forge, type health } from "../../../shared/nico/wire.ts";
import { type DatedAlert, hostAlerts, mergeAlerts } from "../site/health.ts";
import type { Device, NicoRecord, Report } from "../site/model.ts";
import type { Site } from "../site/site.ts";
import { timestamp } from "./views.ts";

type HealthView = MessageInitShape<typeof health.HealthReportSchema>;

export function hostHealth(site: Site, host: Device): HealthView {
  return healthView(site, "aggregate-host-health", hostAlerts(site, host));
}

export function switchHealth(site: Site, record: NicoRecord): HealthView {
  return healthView(site, "aggregate-switch-health", mergeAlerts(record.reports.values()));
}

export function shelfHealth(site: Site): HealthView {
  return healthView(site, "aggregate-power-shelf-health", []);
}

export function rackHealth(site: Site, reports: Iterable<Report>): HealthView {
  return healthView(site, "aggregate-rack-health", mergeAlerts(reports));
}

function healthView(site: Site, source: string, alerts: DatedAlert[]): HealthView {
  return {
    source,
    observedAt: timestamp(site.now),
    alerts: alerts.map(({ since, ...alert }) => ({ ...alert, inAlertSince: timestamp(since) })),
  };
}

export function healthSources(record: NicoRecord): MessageInitShape<typeof forge.HealthSourceOriginSchema>[] {
  return [...record.reports.values()].map(({ source, mode }) => ({ source, mode: forge.HealthReportApplyMode[mode] }));
}
