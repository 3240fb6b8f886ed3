// "What next?" as a pure function of the stored state, the readings and the time.
import type { Latch } from "../../inventory/latches/latches.ts";
import { energises, intentOf, leakRefusal } from "../guards/guards.ts";
import { cause } from "../outcomes.ts";
import { actionsFor, type PlanAction } from "../plans/plan.ts";
import type { Turn } from "../turns/turn.ts";
import { takeAnswers } from "./answers.ts";
import { finish, settleMembers, stopTask } from "./endings.ts";
import type { Look } from "./look.ts";
import { awaitsWindow, gatherReadings, preflight, type RackState, takeTurn } from "./opening.ts";
import { pollStage, startStage } from "./stage.ts";
import { CANCELLED, isActive } from "./task.ts";

export interface Surroundings extends RackState {
  cancelled: boolean;
  paused: boolean;
  /** The execution's error, once its retries are used up. */
  broken: boolean;
  latches: Latch[];
  /** Present while the task is asking for its turn. */
  turn?: Turn;
}

const BROKEN = cause("internal_error", "The task's execution failed. Its log has the error under the operation's id.");

function needsPower(action: PlanAction): boolean {
  const intent = intentOf(action);
  if (intent) return energises(intent);
  return action.kind === "wait_ready" || (action.kind === "verify_power" && action.expected === "on");
}

/** A leak takes its components away from the task at once, wherever they are in the plan. */
function yieldToLeaks(look: Look, latches: readonly Latch[]): void {
  const { plan, stage, members } = look.task;
  if (latches.length === 0) return;
  for (const member of members.filter((each) => isActive(each) && each.type !== "powershelf")) {
    const refusal = leakRefusal(member, latches);
    // A restart still takes its components off. Only what would leave them on is stopped.
    const step = plan.stages[stage]?.steps.find(({ type }) => type === member.type);
    const next = step?.actions[member.place?.action ?? 0] ?? actionsFor(plan, member.type, stage + 1)[0];
    if (refusal && next && needsPower(next)) look.end(member, "refused", refusal);
  }
}

function advance(look: Look, around: Surroundings): void {
  const { task } = look;
  switch (task.phase) {
    case "turn":
      if (awaitsWindow(look) || !around.turn) return;
      takeTurn(look, around.turn, around, around.paused);
      if (task.startedAt !== undefined && gatherReadings(look)) look.wake(look.now);
      return;
    case "preflight":
      if (gatherReadings(look)) preflight(look, around.rack, around.latches);
      return;
    case "between_stages":
      yieldToLeaks(look, around.latches);
      startStage(look);
      return;
    case "stage":
      yieldToLeaks(look, around.latches);
      pollStage(look);
      return;
  }
}

export function decide(look: Look, around: Surroundings): void {
  const { task } = look;
  const wasFinishing = task.phase === "finishing";
  takeAnswers(look);
  if (!wasFinishing) {
    if (around.cancelled) stopTask(look, "cancel", "cancelled", CANCELLED);
    else if (around.broken) stopTask(look, "failure", "failed", BROKEN);
    else advance(look, around);
  }
  settleMembers(look);
  if (task.phase === "finishing") finish(look);
  if (task.phase === "between_stages") look.wake(look.now);
  look.describeWaits();
}
