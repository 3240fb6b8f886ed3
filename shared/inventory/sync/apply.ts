// What one pass makes of one component's record. Pure.
import { followsSiteFirmware } from "../../hardware/types.ts";
import type { Sighting } from "../../managers/primitives.ts";
import type { Component } from "../components/components.ts";
import { applyObservation } from "../components/observations.ts";
import { storedAlike } from "../keys.ts";
import { hasVersions } from "../node-records/conditions.ts";
import { hardwareOf } from "../node-records/hardware.ts";
import { healthOf } from "./health.ts";

export interface Report extends Sighting {
  /** When NICo was asked. */
  askedAt: number;
  /** The rack that NICo has it in, by our name where we have one. */
  rack?: string;
}

/** The slot is kept also where it agrees, since a move shows only in the order of a whole rack. */
function foundAt({ rack }: Component, report: Report): Component["foundAt"] {
  const found = { rack: report.rack === rack ? undefined : report.rack, slot: report.record?.slot };
  return found.rack === undefined && found.slot === undefined ? undefined : found;
}

/** A silent BMC in a rack whose shelves were all off at `at` is off, unless it has been read since. */
function withoutSupply(component: Component, at: number | undefined): Component {
  const { power } = component;
  if (at === undefined || !power.silent || power.source === "no_supply" || at < (power.observedAt ?? 0))
    return component;
  return { ...component, power: { ...power, observed: "off", observedAt: at, source: "no_supply" } };
}

export function applyReport(component: Component, report: Report, unsuppliedAt?: number): Component {
  const { seen, record, askedAt } = report;
  const observed = withoutSupply(
    applyObservation(component, seen, { observedAt: askedAt, source: "explorer" }),
    unsuppliedAt,
  );
  if (askedAt < (component.locatedAt ?? 0)) return observed;
  const desired = followsSiteFirmware(component) ? seen.firmware?.desired : undefined;
  return {
    ...observed,
    ...healthOf(record),
    desiredFirmware: hasVersions(desired) ? desired : undefined,
    foundAt: foundAt(component, report),
    hardware: record && "kind" in record ? hardwareOf(record) : undefined,
  };
}

/** Whether `next` is worth a write. A reading that only repeats the stored one is, once it is `repeatAfter` newer. */
export function isWorthWriting(stored: Component, next: Component, repeatAfter: number): boolean {
  const { observedAt, source } = stored.power;
  const isSupplyNews = (source === "no_supply") !== (next.power.source === "no_supply");
  const isRepeat = !isSupplyNews && (next.power.observedAt ?? 0) - (observedAt ?? 0) < repeatAfter;
  return !storedAlike(isRepeat ? { ...next, power: { ...next.power, observedAt, source } } : next, stored);
}
