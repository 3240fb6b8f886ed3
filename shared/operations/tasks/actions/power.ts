// Sends a power signal and confirms it. A timeout passes only on a reading begun after it, never on the clock alone.

import type { PowerSignal } from "../../../managers/component.ts";
import { isPreingesting } from "../../../managers/preingestion.ts";
import { isLinkFault } from "../../../nico/link-fault.ts";
import { formatDuration } from "../../../platform/duration.ts";
import type { Answer, Reading } from "../../commands/command.ts";
import { cutsSupply, loadRefusal, needsHosts } from "../../guards/guards.ts";
import { cause } from "../../outcomes.ts";
import { SIGNAL_NAMES } from "../../plans/compile.ts";
import { type ActionOf, isPaced, isReset, stateAfter } from "../../plans/plan.ts";
import { mayHaveActed, popAnswer } from "../answers.ts";
import { type Ended, FINISHED, failed, type Progress, refused, type Waiting, waiting } from "../look.ts";
import { freshReadingOf, nextReadingAt, requestReading, someShelfReadsOn } from "../readings.ts";
import type { Member } from "../task.ts";
import { type ActionContext, endIfStopped, sendThen } from "./context.ts";
import { keepTenantsOff } from "./marks.ts";
import { noSupply, reach, silenceCause } from "./reach.ts";

const RESET_NOTE = "The BMC accepted the reset and read on afterwards. NICo cannot show that a reset took place.";
const FORCED_NOTE = "It had not shut down when forceAfter had passed, and was forced off.";

const sending = ({ type }: Member, signal: PowerSignal): Waiting =>
  isPaced(type)
    ? waiting("pacing", `waiting in line to ${SIGNAL_NAMES[signal]}`)
    : waiting("queue", `about to ${SIGNAL_NAMES[signal]}`);

export const unconfirmedReset = (detail: string): Ended => ({
  is: "ended",
  outcome: "unconfirmed",
  cause: cause("reset_unconfirmed", `The reset may or may not have happened, and is not sent again. ${detail}`),
  final: true,
});

/** Shelves go off only over trays and switches that have been read off in this stage, and since any failed try. */
function checkLoad({ look, member }: ActionContext): Waiting | Ended | undefined {
  const since = Math.max(look.task.stageTimes.at(-1)?.startedAt ?? 0, member.staleBefore ?? 0);
  const live: Member[] = [];
  let unread = false;
  for (const load of look.task.members.filter(({ type }) => type !== "powershelf")) {
    const state = freshReadingOf(look, load, since)?.seen.power.state;
    const failure = state === undefined ? requestReading(look, load, { fresh: true, since }) : undefined;
    if (failure && isLinkFault(failure)) return failed(failure);
    if (state === undefined && !failure) unread = true;
    else if (load.held ? state === "on" || state === "changing" : state !== "off") live.push(load);
  }
  if (unread) return waiting("reading", "waiting until all else reads off");
  const refusal = loadRefusal(live);
  return refusal && refused(refusal);
}

function begin(context: ActionContext, signal: PowerSignal): Progress {
  const { look, member, run } = context;
  // Once decided, a command that did not get through is sent again, with no new reading of its own component.
  if (run.signal) {
    const blocked = !member.command && cutsSupply(member.type, run.signal) ? checkLoad(context) : undefined;
    return blocked ?? sendThen(context, { kind: "power", signal: run.signal }, sending(member, run.signal));
  }

  const wanted = stateAfter(signal);
  const reached = reach(context);
  if (reached.is !== "reached") return reached;
  if (reached.power === wanted && !isReset(signal)) {
    const { desiredPower, tenant, flashing } = reached.seen;
    if (desiredPower === wanted) member.keepDesired = wanted;
    if (desiredPower === undefined || desiredPower === wanted || tenant !== "none" || flashing) return FINISHED;
    return sendThen(context, { kind: "desire", wanted }, waiting("queue", `telling NICo to keep it ${wanted}`));
  }
  if (reached.dark) return noSupply(member);
  if (isReset(signal) && reached.power === "off") {
    return refused(cause("powered_off", `${member.name} is off, so it cannot be reset. Power it on instead.`));
  }
  const unmarked = needsHosts(member.type, signal) && !look.task.options.override && keepTenantsOff(look);
  if (unmarked) return unmarked;
  run.signal = signal;
  return begin(context, signal);
}

function noteSent({ look, member, run }: ActionContext, answer: Answer, signal: PowerSignal): void {
  run.sentAt = answer.sentAt;
  run.answeredAt = answer.at;
  run.doubt = answer.result === "error" ? answer.cause : undefined;
  run.rejected = answer.result === "error" && answer.errorClass === "permanent" ? true : undefined;
  if (member.type === "powershelf" && stateAfter(signal) === "on" && !someShelfReadsOn(look)) {
    // An earlier power-on that has had time to show, and has not, must not use up the BMCs' time to boot.
    const { supplyOnAt = answer.at } = look.task;
    const isRecent = answer.at - supplyOnAt <= look.settings.expected.powerChange;
    look.task.supplyOnAt = isRecent ? Math.min(supplyOnAt, answer.at) : answer.at;
  }
}

function succeed({ look, member, run }: ActionContext, signal: PowerSignal): Progress {
  if (!run.rejected) member.changed = true;
  member.keepDesired = stateAfter(signal);
  if (isReset(signal)) member.note = RESET_NOTE;
  if (cutsSupply(member.type, signal)) {
    // What the other BMCs said before the supply was cut no longer shows that they can be reached.
    if (!isReset(signal)) look.task.supplyOnAt = undefined;
    const loads = look.task.members.filter(({ type }) => type !== "powershelf");
    for (const load of loads) Object.assign(load, { wasDark: true, staleBefore: look.now });
  }
  return FINISHED;
}

function sendAgain(context: ActionContext, signal: PowerSignal): Progress {
  Object.assign(context.run, { signal, sentAt: undefined, answeredAt: undefined, doubt: undefined });
  return begin(context, signal);
}

function giveUp({ member, run }: ActionContext, signal: PowerSignal, last: Reading, limit: number): Ended {
  const { state } = last.seen.power;
  const final = isReset(signal);
  if (state === "unknown" && !run.rejected) {
    const message = `The command to ${SIGNAL_NAMES[signal]} was sent, but ${silenceCause(member, last.seen).message}`;
    return { is: "ended", outcome: "unconfirmed", cause: cause("power_unconfirmed", message), final };
  }
  if (member.keepDesired === stateAfter(signal)) member.keepDesired = undefined;
  if (run.doubt) return { ...failed(run.doubt), final };
  const advice = signal === "graceful_off" ? "Force it off, or set forceAfter." : "Check its BMC, then retry.";
  const seen = state === "changing" ? "is still between on and off" : `still reads ${state}`;
  const message = `${member.name} accepted the command to ${SIGNAL_NAMES[signal]} but ${seen} after ${formatDuration(limit)}.`;
  return { ...failed(cause("power_not_reached", `${message} ${advice}`)), final };
}

function confirm(context: ActionContext, action: ActionOf<"power">, signal: PowerSignal, answeredAt: number): Progress {
  const { look, member, run } = context;
  const { timeouts, expected } = look.settings;
  const wanted = stateAfter(signal);
  const graceful = signal === "graceful_off" && member.type !== "powershelf";
  const forceAfter = graceful ? look.task.options.forceAfter : undefined;
  const limit = forceAfter ?? action.timeout ?? (graceful ? timeouts.gracefulShutdown : timeouts.powerChange);
  const last = freshReadingOf(look, member);
  // NICo may begin to reset a new BMC just after the command, and it is silent meanwhile.
  const patience = last?.seen.power.state === "unknown" && isPreingesting(last.seen) ? timeouts.flash : limit;
  const deadline = run.rejected ? answeredAt : Math.max(answeredAt, (run.sentAt ?? answeredAt) + patience);

  if (last?.seen.power.state === wanted) {
    if (signal !== action.signal && !run.rejected) member.note = FORCED_NOTE;
    return succeed(context, signal);
  }
  if (last && last.begunAt >= deadline) {
    if (forceAfter !== undefined && !run.rejected) return sendAgain(context, "force_off");
    // The reading shows that a command whose fate was unknown did nothing, so it is safe to send once more.
    if (run.doubt && !run.rejected && !run.resent && last.seen.power.state === (wanted === "on" ? "off" : "on")) {
      run.resent = true;
      return sendAgain(context, signal);
    }
    return giveUp(context, signal, last, limit);
  }
  const usual = graceful ? expected.gracefulShutdown : expected.powerChange * (signal === "cold_reset" ? 2 : 1);
  const at = last ? nextReadingAt(look, last, answeredAt, action.interval) : answeredAt + usual;
  const failure = requestReading(look, member, { fresh: true, at: Math.min(at, deadline) });
  if (!failure) return waiting("power_change", `waiting to read ${wanted}`);
  const message = `The command to ${SIGNAL_NAMES[signal]} was sent, but its result could not be read. ${failure.message}`;
  return { is: "ended", outcome: "unconfirmed", cause: cause(failure.code, message), final: isReset(signal) };
}

export function power(context: ActionContext, action: ActionOf<"power">): Progress {
  const { member, run } = context;
  const signal = run.signal ?? action.signal;
  const answer = popAnswer(member);
  const stopped = endIfStopped(answer);
  if (stopped?.cause.code === "flashing" && signal === "on" && member.awaitsDiscovery && !run.resent) {
    // NICo has begun to flash new hardware since it was read. Starting again, once, waits for that.
    Object.assign(run, { signal: undefined, resent: true });
    return begin(context, action.signal);
  }
  if (stopped) return stopped;
  // With no signal decided, the answer is to a `desire`.
  if (answer?.result === "ok" && !run.signal) return FINISHED;
  if (answer && mayHaveActed(answer)) {
    noteSent(context, answer, signal);
    if (run.doubt && isReset(signal)) {
      return run.rejected ? { ...failed(run.doubt), final: true } : unconfirmedReset(run.doubt.message);
    }
  }
  return run.answeredAt === undefined
    ? begin(context, action.signal)
    : confirm(context, action, signal, run.answeredAt);
}
