// What the CLI and the console both say of feeds and sheds.
import type { RackView } from "../shared/api/racks/views.ts";
import { drawsPower, traitsOf, typesThat } from "../shared/hardware/types.ts";
import type { Notice } from "../shared/health/conditions/views.ts";
import type { FeedView } from "../shared/inventory/feeds/views.ts";
import { listSome } from "../shared/operations/outcomes.ts";
import { messageOf } from "../shared/platform/errors.ts";
import { type Freshness, freshnessOf } from "../shared/platform/freshness.ts";
import type { ShedDryRunView, ShedView } from "../shared/sheds/views.ts";
import type { SitePower } from "./api-client.ts";
import { pairs, plural } from "./words.ts";

export const RATED = "All kW are rated, not measured.";
/** The sync counts the feeds, so a count goes stale when a sync would. */
export const COUNT_STALE_AFTER_MS = 15 * 60_000;

export const kw = (value: number): string => `${value.toLocaleString("en-US", { maximumFractionDigits: 3 })} kW`;

export const KW_EXPECTED = "expected kW, as in 1200 or 97.5";
/** A comma is refused, since "1,200" is a thousand times more in one country than in the next. */
export function readKw(text: string): number | undefined {
  const digits = /^(\d+(?:\.\d+)?) ?(?:kw)?$/i.exec(text.trim())?.[1];
  return digits === undefined ? undefined : Number(digits);
}

export const isOver = ({ committedKw, limitKw }: FeedView): boolean => committedKw > limitKw;

/** "20 kW free" or "3 kW over" */
export const marginText = (loadKw: number, limitKw: number): string =>
  `${kw(Math.abs(limitKw - loadKw))} ${loadKw > limitKw ? "over" : "free"}`;

export const limitText = ({ limitKw, ownLimitKw }: FeedView): string =>
  kw(limitKw) + (limitKw < ownLimitKw ? `, lowered from ${kw(ownLimitKw)}` : "");

export const rampText = ({ rampKwPerMinute }: Pick<FeedView, "rampKwPerMinute">): string =>
  rampKwPerMinute === undefined ? "none" : `${kw(rampKwPerMinute)} a minute`;

export const supplyText = ({ racks, labels = {} }: Pick<FeedView, "racks" | "labels">): string =>
  racks ? listSome(racks, 10) : `those labelled ${pairs(labels)}`;

export const countAge = ({ countedAt }: FeedView): Freshness =>
  freshnessOf(
    countedAt === null ? undefined : Date.parse(countedAt),
    COUNT_STALE_AFTER_MS,
    Date.now(),
    "What was switched outside Rackwright may be missing from its load.",
  );

export const suppliesRack = ({ racks, labels = {} }: FeedView, rack: Pick<RackView, "name" | "labels">): boolean =>
  racks?.includes(rack.name) ?? Object.entries(labels).every(([key, value]) => rack.labels[key] === value);

export function ratingsText({ ratedKw }: Pick<RackView, "ratedKw">): string {
  const each = typesThat(drawsPower).map((type) => `${type} ${kw(ratedKw?.[type] ?? traitsOf(type).ratedKw ?? 0)}`);
  return `${each.join(", ")} each (rated, not measured)`;
}

export const shedOrderText = ({ shedOrder = 0 }: Pick<RackView, "shedOrder">): string =>
  `${shedOrder} (lower goes first)`;

export const shedTitle = ({ feed, toKw }: Pick<ShedView, "feed" | "toKw">): string =>
  `shed of feed ${feed} to ${kw(toKw)}`;

/** Empty once nothing is left to shed. */
export const shedLeftText = ({ state, leftKw }: ShedView): string =>
  state === "shedding" || state === "short" ? kw(leftKw) : "";

export function shedScopeText({ components, racks, tenants }: ShedDryRunView): string {
  if (components === 0) return "nothing, as the load is low enough already";
  const ofTenants = tenants > 0 ? `, ${tenants} with a tenant` : "";
  return `${plural(components, "component")} in ${plural(racks, "rack")}${ofTenants}`;
}

/** A dry run's components, by rack. */
export function switchedOffByRack({ switchesOff }: ShedDryRunView): { rack: string; names: string; kw: number }[] {
  return [...new Set(switchesOff.map(({ rack }) => rack))].map((rack) => {
    const picks = switchesOff.filter((pick) => pick.rack === rack);
    const names = picks.map(({ name, tenant }) => (tenant ? `${name} (tenant)` : name));
    return { rack, names: listSome(names, 36), kw: picks.reduce((sum, pick) => sum + pick.kw, 0) };
  });
}

export interface PowerConcern extends Notice {
  /** Something is wrong, is not known, or is somebody's decision. */
  kind: "wrong" | "doubt" | "decision";
}

function shedConcern(shed: ShedView): PowerConcern {
  const { id, state, leftKw, message, reason } = shed;
  const subject = `The ${shedTitle(shed)} (rated)`;
  if (state !== "short") {
    const remedy = `When the power is back: rackwright sheds lift ${id} --restore`;
    return { kind: "decision", reason: "ShedInForce", racks: [], message: `${subject} is in force: ${reason}`, remedy };
  }
  return {
    ...{ kind: "wrong", reason: "ShedShort", racks: [] },
    message: `${subject} is ${kw(leftKw)} short. ${message ?? ""}`.trim(),
    remedy: `Free more load, or shed again with an override. See: rackwright sheds show ${id}`,
  };
}

/** What a site's status must say of its power. */
export function powerConcerns({ feeds, sheds }: SitePower): PowerConcern[] {
  const over = feeds.filter(isOver).map(
    ({ name, committedKw, limitKw }): PowerConcern => ({
      ...{ kind: "wrong", reason: "FeedOverLimit", racks: [] },
      message: `Feed ${name} has a rated load of ${kw(committedKw)}, over its limit of ${kw(limitKw)}.`,
      remedy: `Switch something off, shed load or raise the limit. See: rackwright feeds show ${name}`,
    }),
  );
  const stale = feeds.filter((feed) => countAge(feed).stale).map(({ name }) => name);
  const uncounted: PowerConcern = {
    ...{ kind: "doubt", reason: "FeedCountStale", racks: [] },
    message: `The load on ${listSome(stale)} has not been counted lately.`,
    remedy: "The sync counts it. Check the way to NICo with: rackwright doctor",
  };
  return [...over, ...sheds.map(shedConcern), ...(stale.length > 0 ? [uncounted] : [])];
}

export const unreadPower = (error: unknown): PowerConcern => ({
  ...{ kind: "doubt", reason: "FeedsUnread", racks: [] },
  message: `The feeds cannot be read, so one may be over its limit. ${messageOf(error)}`,
  remedy: "Try again with: rackwright feeds",
});
