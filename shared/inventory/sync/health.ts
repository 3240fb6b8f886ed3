import type { Device, Machine } from "../../nico/records.ts";
import type { Component } from "../shapes/component-record.ts";

const ALERTS_KEPT = 5;
const LONGEST_MESSAGE = 200;
const MAINTENANCE = "Maintenance";
const UPDATING = "HostUpdateInProgress";
const POWERED_OFF = "PoweredOff";
const UNREAD = "BmcExplorationFailure";
const OWN_SOURCE = /^rackwright-/;
const OWN_MESSAGE = /^Rackwright /;

/** What NICo's aggregate report says of a component. No report is `unknown`, never healthy. */
export function healthOf(record: Machine | Device | undefined): Pick<Component, "health" | "blockedBy"> {
  if (!record?.health) return { health: { state: "unknown", alerts: [] }, blockedBy: undefined };
  const sources = record.healthSources;
  const reported = record.health.alerts;

  // Power and a silent BMC are shown from our own readings, which are newer and know what was switched off on purpose.
  // A host's DPUs go quiet with it, so theirs count only while its own BMC answers.
  const isUnread = reported.some(({ id, target }) => id === UNREAD && target === record.bmcIp);
  const noFault = [MAINTENANCE, UPDATING, POWERED_OFF, ...(isUnread ? [UNREAD] : [])];
  const alerts = reported
    .filter(({ id }) => !noFault.includes(id))
    .map(({ id, target, message }) => ({
      id,
      message: (target ? `${target}: ${message}` : message).slice(0, LONGEST_MESSAGE),
    }))
    .sort((a, b) => (`${a.id} ${a.message}` < `${b.id} ${b.message}` ? -1 : 1))
    .slice(0, ALERTS_KEPT);
  // A Replace report hides every other, so its silence shows nothing.
  const quiet = sources.some(({ mode }) => mode === "replace") ? "unknown" : "healthy";

  // A mark of ours lasts seconds or comes with a hold. As a taint it would outlive its removal by up to a sync.
  const isOurs = ({ id, message }: { id: string; message: string }): boolean =>
    id === MAINTENANCE && OWN_MESSAGE.test(message) && sources.some(({ source }) => OWN_SOURCE.test(source));
  const blocking = reported.filter((alert) => alert.classifications.includes("PreventAllocations") && !isOurs(alert));
  const blockedBy = [...new Set(blocking.map(({ id }) => id))].sort().slice(0, ALERTS_KEPT);
  return {
    health: { state: alerts.length > 0 ? "unhealthy" : quiet, alerts },
    blockedBy: blockedBy.length > 0 ? blockedBy : undefined,
  };
}
