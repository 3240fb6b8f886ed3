// How components get their outcomes, and the task its final state. Nothing shows as final while a command for it could
// still be sent, and what was changed in NICo is put back as soon as its component is through.
import { hasUndo } from "../../managers/undo.ts";
import { type OrderOf, undoToApply } from "../commands/command.ts";
import { type Cause, cause, isFinal, listSome, type Outcome, type TaskState } from "../outcomes.ts";
import { isReset } from "../plans/plan.ts";
import { unconfirmedReset } from "./actions/power.ts";
import { mayHaveActed, tryIssue } from "./answers.ts";
import { type Look, waiting } from "./look.ts";
import { readingOf, requestReading } from "./readings.ts";
import { isActive, type Member, type Run, type Task, targetsOf } from "./task.ts";

/** Ends the task early. Every component that is still under way gets `outcome`. */
export function stopTask(look: Look, by: NonNullable<Task["stoppedBy"]>, outcome: Outcome, why: Cause): void {
  const { task } = look;
  const active = task.members.filter(isActive);
  if (active.length > 0 || by === "refusal") task.stoppedBy ??= by;
  for (const member of active) look.end(member, outcome, why);
  const times = task.stageTimes.at(-1);
  if (times) times.endedAt ??= look.now;
  task.phase = "finishing";
}

function cleanUpOrder({ task }: Look, { keepDesired, marked }: Member): OrderOf<"clean_up"> {
  return { kind: "clean_up", keepDesired, keepMark: marked && task.phase !== "finishing" };
}

function needsCleanUp(look: Look, member: Member): boolean {
  return hasUndo(undoToApply(look.records.get(member.id)?.undo ?? {}, cleanUpOrder(look, member)));
}

function cleanUp(look: Look, member: Member): void {
  // Whatever made the task give up on a component, its clean-up is tried until it succeeds.
  if (member.trouble && member.trouble.retryAt === undefined) member.trouble = undefined;
  tryIssue(look, member, cleanUpOrder(look, member));
}

/** The run whose command may have reached the hardware without the result having been seen. */
function interruptedRun({ run, answer, failedInStage }: Member): Run | undefined {
  const wasSent = run?.sentAt !== undefined || run?.flashingSince !== undefined || (answer && mayHaveActed(answer));
  return wasSent && failedInStage === undefined ? run : undefined;
}

/** An interrupted update is looked at once more, after its window has closed, to say whether it carries on. */
function flashingNote(look: Look, member: Member, since: number): Cause | "later" | undefined {
  const mayBe = cause("still_flashing", "Its update may still be running: NICo could not be asked.");
  if (member.trouble) return mayBe;
  if (needsCleanUp(look, member)) {
    cleanUp(look, member);
    return "later";
  }
  const seen = readingOf(look, member, since)?.seen;
  if (!seen) return requestReading(look, member, { fresh: false, since }) ? mayBe : "later";
  if (!seen.flashing && seen.flashingUnknown) return mayBe;
  if (!seen.flashing && seen.firmware?.state !== "queued") return undefined;
  return cause("still_flashing", "Its update had begun and carries on. It stays guarded against power commands.");
}

function settle(look: Look, member: Member, ending: NonNullable<Member["ending"]>): void {
  let { outcome, error } = ending;
  const run = interruptedRun(member);
  if (run?.signal && isReset(run.signal)) {
    ({ outcome, cause: error } = unconfirmedReset(error?.message ?? ""));
  } else if (run?.kind === "power" && error) {
    error = cause(error.code, `${error.message} Its power command had been sent, and was not confirmed.`);
  } else if (run?.kind === "firmware" && error) {
    const note = flashingNote(look, member, ending.since);
    if (note === "later") return;
    if (note) error = cause(outcome === "cancelled" ? note.code : error.code, `${error.message} ${note.message}`);
  }
  Object.assign(member, { outcome, error, unreported: true, ending: undefined, run: undefined, answer: undefined });
  if (outcome !== "done") member.note = undefined;
  look.task.progressAt = look.now;
}

export function settleMembers(look: Look): void {
  for (const member of look.task.members) {
    if (member.ending && !member.command) settle(look, member, member.ending);
    const isThrough = member.outcome !== "pending" || (member.witness && look.task.phase === "finishing");
    if (member.ending) look.wait(member, waiting("queue", "waiting for the answer to its last command"));
    else if (isThrough && needsCleanUp(look, member)) cleanUp(look, member);
  }
}

export function finalStateOf(task: Pick<Task, "members" | "stoppedBy">): TaskState {
  if (task.stoppedBy === "refusal") return "refused";
  const targets = targetsOf(task);
  if (task.stoppedBy === "cancel" || targets.some(({ outcome }) => outcome === "cancelled")) return "cancelled";
  const isGood = ({ outcome, error }: Member): boolean =>
    outcome === "done" || outcome === "unchanged" || error?.code === "held";
  return targets.every(isGood) ? "succeeded" : "failed";
}

/** The result waits for clean-up, unless that fails: then it is shown, and the task keeps the rack until NICo is back. */
export function finish(look: Look): void {
  const { task } = look;
  if (targetsOf(task).some(({ outcome }) => outcome === "pending")) return;
  const unclean = task.members.filter(
    (member) => (member.command && member.command.order.kind !== "read") || needsCleanUp(look, member),
  );
  const stuck = unclean.find(({ trouble }) => trouble)?.trouble;
  if (!isFinal(task.state) && (unclean.length === 0 || stuck)) {
    task.state = finalStateOf(task);
    task.finishedAt = look.now;
  }
  if (unclean.length === 0) {
    task.phase = "closing";
    // Only reads can be left, and nothing needs them now.
    for (const member of task.members) member.command = undefined;
  } else {
    const names = listSome(unclean.map(({ name }) => name));
    look.waitAsTask("clean_up", `Undoing changes in NICo for ${names}${stuck ? `: ${stuck.cause.message}` : ""}`);
  }
}
