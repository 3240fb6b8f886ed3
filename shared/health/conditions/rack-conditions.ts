// A rack's four conditions, from its facts and problems. Pure, so that a read and the pass agree.
import { type Condition, holds, type Verdict } from "../../inventory/shapes/condition.ts";
import { listSome } from "../../operations/outcomes.ts";
import type { OpenTask } from "../../operations/rack-activity.ts";
import { count, degradedBy, type Problem, verdict } from "./problem.ts";
import type { RackFacts } from "./rack-problems.ts";

type Judgement = [status: Verdict["status"], reason: string, message?: string, since?: number];

const NOT_SYNCED: Judgement = ["Unknown", "NotSynced", "NICo has not been asked about all of its components yet."];

/** Only Degraded tells the problem. The others say what it means for them. */
const because = (status: Verdict["status"], { reason, since }: Problem, message: string): Judgement => [
  status,
  reason,
  message,
  since,
];
const describe = (tasks: readonly OpenTask[]): string =>
  listSome(tasks.map(({ operationId, action }) => `${operationId} (${action})`));

function available({ hardware, activity }: RackFacts, problems: readonly Problem[], wasAvailable: boolean): Judgement {
  const leak = problems.find(({ level }) => level === "Leak");
  if (leak) return because("False", leak, "A leak keeps hardware out of service.");
  const bringUp = activity?.failures.find(({ action }) => action === "bring_up");
  if (bringUp)
    return [
      "False",
      "BringUpFailed",
      `Bring-up ${bringUp.operationId} failed, and none has succeeded since.`,
      bringUp.at,
    ];
  const outage = problems.find(({ level }) => level === "SiteConfiguration");
  if (outage) return because("Unknown", outage, "Without NICo, its state cannot be read.");

  // Work takes components up and down. Only what it leaves behind counts.
  if (activity?.open.some(({ stage }) => stage === "running")) {
    return wasAvailable ? ["True", "AsExpected"] : ["False", "Startup", "Work on it has not ended yet."];
  }
  if (!hardware) return NOT_SYNCED;
  const { load, notReady, unsynced } = hardware;
  if (load.total === 0) return ["False", "NothingInService", "It has no managed component that is not held."];
  // One tray that is replaced or reprovisioned does not take a working rack out of service.
  if (!wasAvailable || load.ready === 0) {
    if (notReady > 0) return ["False", "NotBroughtUp", `NICo does not have ${count(notReady, "component")} as Ready.`];
    if (unsynced > 0) return NOT_SYNCED;
  }
  if (load.on > 0) return ["True", "AsExpected"];
  return load.off === load.total
    ? ["False", "PoweredOff", "It is powered off."]
    : ["Unknown", "PowerUnknown", "Nothing reads on, and not everything reads off."];
}

function progressing({ activity }: RackFacts): Judgement {
  const open = activity?.open ?? [];
  const at = (wanted: OpenTask["stage"]): OpenTask[] => open.filter(({ stage }) => stage === wanted);
  if (at("running").length > 0) return ["True", "OperationRunning", `Running: ${describe(at("running"))}.`];
  if (at("ended").length > 0) return ["True", "CleaningUp", `Cleaning up after: ${describe(at("ended"))}.`];
  if (open.length > 0) return ["True", "OperationQueued", `Waiting: ${describe(open)}.`];
  return ["False", "Idle"];
}

/** A failed update is no obstacle: another update is what mends it. */
function upgradeable(facts: RackFacts, problems: readonly Problem[], availability: Judgement): Judgement {
  const obstacle = problems.find(({ level }) => level !== "OperationFailed" && level !== "ComponentUnhealthy");
  if (obstacle) return because("False", obstacle, "An update should wait until the rack is no longer degraded.");
  const updates = (facts.activity?.open ?? []).filter(
    ({ action }) => action === "firmware_update" || action === "bring_up",
  );
  if (updates.length > 0) return ["False", "UpdateUnderWay", `An update comes first: ${describe(updates)}.`];
  const [status, reason, , since] = availability;
  return status === "True"
    ? availability
    : [status, reason, "An update should wait until the rack is available.", since];
}

/** `problems` are in the order in which they are shown, and include what the rack shares with the site. */
export function rackVerdicts(
  facts: RackFacts,
  problems: readonly Problem[],
  previous: readonly Condition[],
): Verdict[] {
  const availability = available(facts, problems, holds(previous, "Available"));
  const verdicts = [
    verdict("Available", ...availability),
    verdict("Progressing", ...progressing(facts)),
    degradedBy(problems),
    verdict("Upgradeable", ...upgradeable(facts, problems, availability)),
  ];
  const { createdAt } = facts.rack;
  // So that a rack's first conditions have the same time in every read, also before they are stored.
  return previous.length > 0
    ? verdicts
    : verdicts.map((each) => ({ ...each, since: Math.max(each.since ?? 0, createdAt) }));
}
