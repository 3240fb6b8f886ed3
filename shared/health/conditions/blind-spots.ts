// What the site does not know. Each background job that learns something has an age, and is a problem once it is too
// old, whether it fails, has stopped or has never run. Pure.
import { STALE_AFTER_MS, type SyncStatus, syncFreshness } from "../../inventory/sync/status.ts";
import type { LeakDetection } from "../../leaks/views.ts";
import { type Freshness, freshnessOf } from "../../platform/freshness.ts";
import { type Link, NOTE_CHECK_EVERY_MS } from "./link.ts";
import { type Problem, sentence } from "./problem.ts";

/** Time for the first run of a job that runs each minute. */
const FIRST_RUN_MS = 2 * 60_000;
const PASS_STALE_AFTER_MS = 3 * NOTE_CHECK_EVERY_MS;

export interface Knowledge {
  link: Link | undefined;
  sync: SyncStatus | undefined;
  leakDetection: LeakDetection;
}

export function siteFreshness({ link, sync }: Knowledge, now: number): Record<"sync" | "health", Freshness> {
  return {
    sync: syncFreshness(sync, now),
    health: freshnessOf(link?.checkedAt, PASS_STALE_AFTER_MS, now, "The health pass is not running."),
  };
}

/** `since` is when there was first a rack to know of. One failed pass is no problem yet, so only ages count. */
export function blindSpots(knowledge: Knowledge, since: number, now: number): Problem[] {
  const { sync, health } = siteFreshness(knowledge, now);
  const { leakDetection, link } = knowledge;
  const spot = (freshness: Freshness, after: number, what: string, problem: Omit<Problem, "message">): Problem[] => {
    const { at, stale, cause } = freshness;
    if (!stale || now - (at ? Date.parse(at) : since) <= after) return [];
    return [{ ...problem, message: `${what} ${at ? `since ${at}` : "yet"}: ${sentence(cause ?? "")}` }];
  };
  const check = (job: string): string => `Check the ${job} function's alarms and log, and run: rackwright doctor`;
  return [
    // An outage is a problem of its own, and says why.
    ...(link?.fault
      ? []
      : spot(leakDetection, leakDetection.at ? 0 : FIRST_RUN_MS, "NICo has not been asked for leaks", {
          level: "SiteConfiguration",
          reason: "LeakDetectionBlind",
          remedy: `Tell the site's staff that only the racks' own protection is in force. ${check("leak-watch")}`,
        })),
    ...spot(sync, STALE_AFTER_MS, "The health of some components has not been read", {
      level: "ComponentUnhealthy",
      reason: "SyncStale",
      remedy: check("sync"),
    }),
    ...spot(health, PASS_STALE_AFTER_MS, "The link to NICo and hung work have not been checked", {
      level: "ComponentUnhealthy",
      reason: "HealthStale",
      remedy: check("health"),
    }),
  ];
}
