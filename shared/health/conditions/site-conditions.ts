// The site's problems and conditions, from its own facts and those of its racks. Pure.

import { conditionOf, holds, type Verdict } from "../../inventory/shapes/condition.ts";
import type { LeakAlert } from "../../leaks/alerts.ts";
import { groupBy } from "../../managers/locator.ts";
import type { Operation } from "../../operations/operation.ts";
import { listSome } from "../../operations/outcomes.ts";
import { toTimestamp } from "../../platform/clock.ts";
import type { FailedRun } from "../../schedules/runs.ts";
import type { Assessment } from "./assess-racks.ts";
import { blindSpots, type Knowledge } from "./blind-spots.ts";
import { expiryProblem, linkProblem } from "./link.ts";
import { byLevel, count, degradedBy, type Problem, sentence, verdict } from "./problem.ts";
import { alertProblem } from "./rack-problems.ts";
import type { ProblemView, StatusView } from "./views.ts";

export interface SiteFacts extends Knowledge {
  failedRuns: FailedRun[];
  alerts: LeakAlert[];
  racks: Assessment[];
  /** Those that have not ended. A rollout that soaks or is paused has no open task on any rack. */
  operations: Operation[];
}

function scheduleProblem({ schedule, dueAt, result, operationId, message }: FailedRun): Problem {
  const what = operationId ? `failed as operation ${operationId}.` : `was ${result}: ${sentence(message ?? "")}`;
  const again = operationId
    ? `Fix the cause that "rackwright ops show ${operationId}" gives, then: rackwright ops retry ${operationId}`
    : `Fix the cause, then: rackwright schedules run ${schedule}`;
  return {
    level: "OperationFailed",
    reason: "ScheduledRunFailed",
    message: `The run of schedule ${schedule} at ${toTimestamp(dueAt)} ${what}`,
    remedy: `${again} (or pause, replace or delete the schedule)`,
  };
}

/** The first stands for them all. */
function asOne([first, ...more]: readonly Problem[]): Problem | undefined {
  return first && more.length > 0 ? { ...first, message: `${first.message} And ${more.length} more.` } : first;
}

const MOST_REMEDIES = 5;

/** The site's own problems, and one entry for each reason that racks have. */
export function siteProblems(facts: SiteFacts, now: number): ProblemView[] {
  const { link, alerts, racks, failedRuns } = facts;
  const view = ({ level, reason, message, remedy }: Problem, names: string[] = []): ProblemView => ({
    ...{ level, reason, message, remedy },
    racks: [...new Set(names)],
  });
  const own = (...problems: (Problem | undefined)[]): ProblemView[] =>
    problems.flatMap((each) => (each ? [view(each)] : []));
  const found = racks.flatMap(({ rack, problems }) => problems.map((problem) => ({ rack: rack.name, problem })));
  const ofRacks = [...groupBy(found, ({ problem }) => problem.reason).values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    // Advice that names the first rack's hardware would leave the others out.
    const advice = [...groupBy([first, ...others], ({ problem }) => problem.remedy).values()].flatMap(
      ([one]) => one ?? [],
    );
    const each = advice.slice(0, MOST_REMEDIES).map(({ rack, problem }) => `For ${rack}: ${problem.remedy}`);
    const rest = advice.slice(MOST_REMEDIES).map(({ rack }) => rack);
    const likewise = rest.length > 0 ? [`Likewise for ${listSome(rest)}.`] : [];
    const remedy = advice.length > 1 ? [...each, ...likewise].join(" · ") : first.problem.remedy;
    return view(
      { ...first.problem, remedy },
      [first, ...others].map(({ rack }) => rack),
    );
  });
  const names = new Set(racks.map(({ rack }) => rack.name));
  const unplaced = [
    ...groupBy(
      alerts.filter((alert) => !alert.racks.some((name) => names.has(name))),
      ({ kind }) => kind,
    ).values(),
  ].map((group) => asOne(group.map(alertProblem)));
  const since = Math.min(now, ...racks.map(({ rack }) => rack.createdAt));
  return byLevel([
    ...own(linkProblem(link), expiryProblem(link, now)),
    ...ofRacks,
    ...own(...unplaced, asOne(failedRuns.map(scheduleProblem)), ...blindSpots(facts, since, now)),
  ]);
}

export function countRacks(racks: readonly Assessment[]): StatusView["racks"] {
  const having = (type: string): number => racks.filter(({ status }) => holds(status.conditions, type)).length;
  return {
    total: racks.length,
    available: having("Available"),
    progressing: having("Progressing"),
    degraded: having("Degraded"),
    upgradeable: having("Upgradeable"),
  };
}

/** True if it is for any rack. Otherwise the first rack says why not. */
function ofAnyRack(type: string, { racks }: SiteFacts): Verdict {
  const all = racks.flatMap(({ rack, status }) => {
    const condition = conditionOf(status.conditions, type);
    return condition ? [{ ...condition, rack: rack.name }] : [];
  });
  if (all.some(({ status }) => status === "True")) return verdict(type, "True", "AsExpected");
  const telling = all.find(({ status }) => status === "Unknown") ?? all[0];
  if (!telling)
    return verdict(
      type,
      "False",
      "NoRacks",
      type === "Available" ? "No rack has been imported." : "There is nothing to update.",
    );
  return verdict(type, telling.status, telling.reason, `${telling.rack}: ${telling.message}`);
}

function progressing({ operations, racks }: SiteFacts): Verdict {
  const names = listSome(operations.map(({ id, action }) => `${id} (${action})`));
  if (operations.some(({ state }) => state !== "paused")) {
    return verdict("Progressing", "True", "OperationRunning", `Not ended: ${names}.`);
  }
  const busy = racks.filter(({ status }) => holds(status.conditions, "Progressing")).map(({ rack }) => rack.name);
  if (busy.length > 0) return verdict("Progressing", "True", "OperationRunning", `Work goes on in ${listSome(busy)}.`);
  return operations.length > 0
    ? verdict("Progressing", "False", "OperationPaused", `Paused: ${names}.`)
    : verdict("Progressing", "False", "Idle");
}

function withRacks({ racks, message, ...problem }: ProblemView): Omit<Problem, "remedy"> {
  const among = racks.length > 1 ? `${count(racks.length, "rack")} (${listSome(racks)}). ` : "";
  return { ...problem, message: racks.length > 0 ? `${among}${racks[0]}: ${message}` : message };
}

export function siteVerdicts(facts: SiteFacts, problems: readonly ProblemView[]): Verdict[] {
  const outage = linkProblem(facts.link);
  const unlessCutOff = (type: string, message: string): Verdict =>
    outage ? verdict(type, "False", outage.reason, message, outage.since) : ofAnyRack(type, facts);
  return [
    unlessCutOff("Available", "Without NICo, no rack can be read or commanded."),
    progressing(facts),
    degradedBy(problems.map(withRacks)),
    unlessCutOff("Upgradeable", "An update would wait for NICo."),
  ];
}
