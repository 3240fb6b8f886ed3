// Sends a power signal and confirms it. A timeout passes only on a reading begun after it, never on the clock alone.

import { z } from "zod";
import { drawsPower, isPaced, suppliesPower } from "../../../hardware/types.ts";
import { type PowerSignal, powerSignalSchema } from "../../../managers/component.ts";
import { isPreingesting } from "../../../managers/preingestion.ts";
import { isReset, stateAfter } from "../../../managers/signals.ts";
import { isLinkFault } from "../../../nico/link-fault.ts";
import { formatDuration } from "../../../platform/duration.ts";
import { orderOf } from "../../commands/definitions.ts";
import { cutsSupply, loadRefusal, needsHosts } from "../../guards.ts";
import { type ActionContext, endIfStopped, sendThen } from "../../looks/context.ts";
import { type Ended, FINISHED, failed, type Progress, refused, type Waiting, waiting } from "../../looks/look.ts";
import { keepTenantsOff } from "../../looks/marks.ts";
import { noSupply, READING, reach, reachByReport, silenceCause } from "../../looks/reach.ts";
import { freshReadingOf, lacksSupply, requestReading, someShelfReadsOn } from "../../looks/readings.ts";
import { type Cause, cause, causeSchema } from "../../outcomes.ts";
import { type Answer, mayHaveActed, type Reading } from "../../state/command.ts";
import type { Member } from "../../state/task.ts";
import type { Timing } from "../definition.ts";
import { DESIRE, keepDesired, SEND_POWER, SEND_POWER_AT_ONCE } from "./orders.ts";
import { effectOfSignal, presumedPower, SIGNAL_NAMES } from "./signals.ts";
import { confirmingReadAt, learnFrom, scout } from "./timing.ts";

export const powerStateSchema = z.object({
  /** The signal that is out, which `forceAfter` can change. */
  signal: powerSignalSchema.optional(),
  /** The answer was not a plain yes, so only a reading can tell what happened. */
  doubt: causeSchema.optional(),
  rejected: z.literal(true).optional(),
  resent: z.literal(true).optional(),
  lostWorkers: z.number().optional(),
  /** An earlier action of the task had changed its power. */
  wasChanged: z.boolean().optional(),
  /** It was commanded on the word of NICo's last report. */
  isUnread: z.literal(true).optional(),
  /** It is being read again, after its desired state was corrected. */
  isReread: z.literal(true).optional(),
});
export type Context = ActionContext<z.infer<typeof powerStateSchema>>;
type PowerStep = Timing & { signal: PowerSignal };

const MOST_LOST_WORKERS = 10;
const RESET_NOTE = "The BMC accepted the reset and read on afterwards. NICo cannot show that a reset took place.";
const FORCED_NOTE = "It had not shut down when forceAfter had passed, and was forced off.";

const sending = (isInLane: boolean, signal: PowerSignal): Waiting =>
  isInLane
    ? waiting("pacing", `waiting in line to ${SIGNAL_NAMES[signal]}`)
    : waiting("queue", `about to ${SIGNAL_NAMES[signal]}`);

export const unconfirmedReset = (detail: string): Cause =>
  cause("reset_unconfirmed", `The reset may or may not have happened, and is not sent again. ${detail}`);

/** Shelves go off only over trays and switches that have been read off in this stage, and since any failed try. */
function checkLoad({ look, member }: Context): Waiting | Ended | undefined {
  const since = Math.max(look.task.stageTimes.at(-1)?.startedAt ?? 0, member.staleBefore ?? 0);
  const live: Member[] = [];
  let unread = false;
  for (const load of look.task.members.filter(drawsPower)) {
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

function begin(context: Context, signal: PowerSignal): Progress {
  const { look, member, state } = context;
  // Once decided, a command that did not get through is sent again, with no new reading of its own component.
  if (state.signal) {
    const blocked =
      !member.command && cutsSupply(member, effectOfSignal(state.signal)) ? checkLoad(context) : undefined;
    const isAtOnce = state.signal === "force_off" && look.task.options.urgent;
    const order = orderOf(isAtOnce ? SEND_POWER_AT_ONCE : SEND_POWER, { signal: state.signal });
    return blocked ?? sendThen(context, order, sending(isPaced(member) && !isAtOnce, state.signal));
  }

  if (member.goesUnread) {
    Object.assign(state, { signal, isUnread: true });
    return begin(context, signal);
  }
  const wanted = stateAfter(signal);
  const presumed = presumedPower(signal, member, look.task.options);
  const reported = presumed && reachByReport(look, member, presumed);
  const reached = reported ?? reach(context);
  if (reached.is !== "reached") return reached;
  if (reached.power === wanted && !isReset(signal)) {
    const { desiredPower, tenant, flashing } = reached.seen;
    if (member.left) Object.assign(member, { left: wanted, unrest: undefined });
    if (desiredPower === wanted) keepDesired(member, wanted);
    if (desiredPower === undefined || desiredPower === wanted || tenant !== "none" || flashing) return FINISHED;
    return sendThen(context, orderOf(DESIRE, { wanted }), waiting("queue", `telling NICo to keep it ${wanted}`));
  }
  if (reached.dark) return noSupply(member);
  if (isReset(signal) && reached.power === "off") {
    return refused(cause("powered_off", `${member.name} is off, so it cannot be reset. Power it on instead.`));
  }
  const unmarked = needsHosts(member, effectOfSignal(signal)) && !look.task.options.override && keepTenantsOff(look);
  if (unmarked) return unmarked;
  state.signal = signal;
  if (reported) state.isUnread = true;
  return begin(context, signal);
}

function noteSent({ look, member, run, state }: Context, answer: Answer, signal: PowerSignal): void {
  state.wasChanged ??= member.left !== undefined;
  Object.assign(member, { left: "unknown", unrest: undefined });
  run.sentAt = answer.sentAt;
  run.answeredAt = answer.at;
  state.doubt = answer.result === "error" ? answer.cause : undefined;
  state.rejected = answer.result === "error" && answer.errorClass === "permanent" ? true : undefined;
  if (suppliesPower(member) && stateAfter(signal) === "on" && !someShelfReadsOn(look)) {
    // An earlier power-on that has had time to show, and has not, must not use up the BMCs' time to boot.
    const { supplyOnAt = answer.at } = look.task;
    const isRecent = answer.at - supplyOnAt <= look.settings.expected.powerChange;
    look.task.supplyOnAt = isRecent ? Math.min(supplyOnAt, answer.at) : answer.at;
  }
}

function succeed({ look, member, state }: Context, signal: PowerSignal): Progress {
  if (!state.rejected) member.changed = true;
  member.unrest = undefined;
  member.left = state.rejected && !state.wasChanged ? undefined : stateAfter(signal);
  keepDesired(member, stateAfter(signal));
  if (isReset(signal)) member.note = RESET_NOTE;
  if (cutsSupply(member, effectOfSignal(signal))) {
    // What the other BMCs said before the supply was cut no longer shows that they can be reached.
    if (!isReset(signal)) look.task.supplyOnAt = undefined;
    const loads = look.task.members.filter(drawsPower);
    for (const load of loads) Object.assign(load, { wasDark: true, staleBefore: look.now });
  }
  return FINISHED;
}

function sendAgain(context: Context, signal: PowerSignal): Progress {
  Object.assign(context.run, { sentAt: undefined, answeredAt: undefined });
  Object.assign(context.state, { signal, doubt: undefined });
  return begin(context, signal);
}

/** Notes what is left by a signal that has not shown. A shutdown may yet, for as long as the site allows one. */
export function leaveUnconfirmed({ look, member, run, state }: Context, signal: PowerSignal, last?: Reading): void {
  const { gracefulShutdown, powerChange } = look.settings.timeouts;
  const power = last?.seen.power.state;
  const until = (run.sentAt ?? look.now) + (signal === "graceful_off" ? gracefulShutdown : powerChange);
  const mayYetShow = !state.rejected && (power === "changing" || (last?.begunAt ?? look.now) < until);
  if (mayYetShow && stateAfter(signal) === "off") member.unrest = { since: look.now, until, power: "off" };

  const isUntouched = state.rejected && !state.wasChanged;
  const isSettled = !mayYetShow && (power === "on" || power === "off");
  member.left = isUntouched ? undefined : isSettled ? power : "unknown";
}

function giveUp(context: Context, signal: PowerSignal, last: Reading, limit: number): Ended {
  const { member, state } = context;
  const power = last.seen.power.state;
  leaveUnconfirmed(context, signal, last);
  const final = isReset(signal);
  if (power === "unknown" && !state.rejected) {
    const message = `The command to ${SIGNAL_NAMES[signal]} was sent, but ${silenceCause(member, last.seen).message}`;
    return { is: "ended", outcome: "unconfirmed", cause: cause("power_unconfirmed", message), final };
  }
  if (member.keeps?.power === stateAfter(signal)) keepDesired(member, undefined);
  if (state.doubt) return { ...failed(state.doubt), final };
  const advice = signal === "graceful_off" ? "Force it off, or set forceAfter." : "Check its BMC, then retry.";
  const seen = power === "changing" ? "is still between on and off" : `still reads ${power}`;
  const message = `${member.name} accepted the command to ${SIGNAL_NAMES[signal]} but ${seen} after ${formatDuration(limit)}.`;
  return { ...failed(cause("power_not_reached", `${message} ${advice}`)), final };
}

/** The report that it was commanded on was out of date: its BMC answers neither the command nor a read. */
function metSilence(context: Context, signal: PowerSignal, last: Reading): Progress {
  const { look, member } = context;
  const dark = lacksSupply(look);
  if (dark === undefined) return READING;
  if (!dark) {
    leaveUnconfirmed(context, signal, last);
    return failed(silenceCause(member, last.seen));
  }
  member.left = undefined;
  if (stateAfter(signal) === "on") return noSupply(member);
  keepDesired(member, "off");
  return FINISHED;
}

/** A worker that was lost says nothing against the BMC, so it does not use up the one resend. */
function takeResend(state: Context["state"]): boolean {
  const { doubt, resent, lostWorkers = 0 } = state;
  if (doubt?.code === "worker_lost" && lostWorkers < MOST_LOST_WORKERS) state.lostWorkers = lostWorkers + 1;
  else if (resent) return false;
  else state.resent = true;
  return true;
}

function confirm(context: Context, action: PowerStep, signal: PowerSignal, answeredAt: number): Progress {
  const { look, member, run, state } = context;
  const { timeouts } = look.settings;
  const wanted = stateAfter(signal);
  const graceful = signal === "graceful_off" && drawsPower(member);
  const forceAfter = signal === "graceful_off" ? look.task.options.forceAfter : undefined;
  const limit = forceAfter ?? action.timeout ?? (graceful ? timeouts.gracefulShutdown : timeouts.powerChange);
  const last = freshReadingOf(look, member);
  // NICo may begin to reset a new BMC just after the command, and it is silent meanwhile.
  const patience = last?.seen.power.state === "unknown" && isPreingesting(last.seen) ? timeouts.flash : limit;
  // After a command in doubt, a change that is under way may be NICo's own, which began later.
  const grace = state.doubt && last?.seen.power.state === "changing" ? timeouts.powerChange : 0;
  const deadline = state.rejected ? answeredAt : Math.max(answeredAt, (run.sentAt ?? answeredAt) + patience) + grace;

  if (last && !state.doubt) learnFrom(context, signal, answeredAt, last);
  if (last?.seen.power.state === wanted) {
    if (signal !== action.signal && !state.rejected) member.note = FORCED_NOTE;
    return succeed(context, signal);
  }
  const isBmcAtFault = state.doubt?.code.startsWith("bmc_");
  if (last?.seen.power.state === "unknown" && state.isUnread && isBmcAtFault) return metSilence(context, signal, last);
  if (last && last.begunAt >= deadline) {
    if (forceAfter !== undefined && !state.rejected) return sendAgain(context, "force_off");
    // The reading shows that a command whose fate was unknown did nothing, so it is safe to send once more.
    const didNothing = !state.rejected && last.seen.power.state === (wanted === "on" ? "off" : "on");
    if (didNothing && state.doubt && takeResend(state)) return sendAgain(context, signal);
    return giveUp(context, signal, last, limit);
  }
  if (!last && !state.doubt) scout(context, signal, answeredAt);
  const at = confirmingReadAt(context, signal, answeredAt, last, action.interval);
  const failure = requestReading(look, member, { fresh: true, at: Math.min(at, deadline) });
  if (!failure) return waiting("power_change", `waiting to read ${wanted}`);
  leaveUnconfirmed(context, signal);
  const message = `The command to ${SIGNAL_NAMES[signal]} was sent, but its result could not be read. ${failure.message}`;
  return { is: "ended", outcome: "unconfirmed", cause: cause(failure.code, message), final: isReset(signal) };
}

export function decidePower(context: Context, action: PowerStep): Progress {
  const { member, run, state, answer } = context;
  const signal = state.signal ?? action.signal;
  const stopped = endIfStopped(answer);
  if (stopped?.cause.code === "flashing" && signal === "on" && member.awaitsDiscovery && !state.resent) {
    // NICo has begun to flash new hardware since it was read. Starting again, once, waits for that.
    Object.assign(state, { signal: undefined, resent: true });
    return begin(context, action.signal);
  }
  if (stopped) return stopped;
  // With no signal decided, the answer is to a `desire`.
  if (answer?.result === "ok" && !state.signal) {
    if (stateAfter(signal) === "on" || state.isReread) return FINISHED;
    // Until it was told otherwise, NICo's power manager may have switched it on behind the reading.
    state.isReread = true;
    keepDesired(member, undefined);
    return begin(context, action.signal);
  }
  if (answer && mayHaveActed(answer)) {
    noteSent(context, answer, signal);
    if (state.doubt && isReset(signal)) {
      leaveUnconfirmed(context, signal);
      if (state.rejected) run.sentAt = undefined;
      if (state.rejected) return { ...failed(state.doubt), final: true };
      return { is: "ended", outcome: "unconfirmed", cause: unconfirmedReset(state.doubt.message), final: true };
    }
  }
  if (run.answeredAt === undefined) return begin(context, action.signal);
  const progress = confirm(context, action, signal, run.answeredAt);
  // So that a rule's next attempt does not take it for work that this one did.
  if (progress.is === "ended" && state.rejected) run.sentAt = undefined;
  return progress;
}
