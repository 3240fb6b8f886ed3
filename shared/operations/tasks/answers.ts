// Takes in what the workers have answered, and backs off where commands do not get through.

import { isLinkFault } from "../../nico/link-fault.ts";
import { formatDuration } from "../../platform/duration.ts";
import { orderDefinitionOf } from "../actions/index.ts";
import { changeIn } from "../commands/definitions.ts";
import { MARK_UNDO } from "../commands/nico-undo.ts";
import type { Look } from "../looks/look.ts";
import { learnReadTime } from "../looks/timings.ts";
import { cause, isBrief } from "../outcomes.ts";
import { type Answer, type Command, mayHaveActed, type Order } from "../state/command.ts";
import type { Member } from "../state/task.ts";
import { witnessesNeeded } from "./forecast.ts";

const FIRST_RETRY_MS = 500;
/** Two failures can lie far apart with no try between them, so time alone does not show that the trouble lasts. */
const FEWEST_TRIES = { brief: 8, other: 3 };

function noteTrouble(look: Look, member: Member, answer: Extract<Answer, { result: "error" }>, order: Order): void {
  const { task, settings } = look;
  if (isLinkFault(answer.cause)) task.outageSince ??= answer.at;
  // An outage gets its whole time, however long the clashes before it took.
  const isFirstFailure = !isBrief(answer.cause) && member.trouble?.count === member.trouble?.clashes;
  const since = Math.min((!isFirstFailure && member.trouble?.since) || answer.at, task.outageSince ?? answer.at);
  const count = (member.trouble?.count ?? 0) + 1;
  const clashes = (member.trouble?.clashes ?? 0) + Number(isBrief(answer.cause)) || undefined;
  const doublings = Math.min(count - 1, isBrief(answer.cause) ? 3 : 20);
  const pause = Math.min(FIRST_RETRY_MS * 2 ** doublings, settings.intervals.idlePoll) * (0.5 + look.random() / 2);
  const retryAt = answer.at + Math.ceil(pause);
  const deadline = since + settings.timeouts.nicoOutage;
  const isTooSoonToTell = isBrief(answer.cause)
    ? (clashes ?? 0) < FEWEST_TRIES.brief
    : count - (clashes ?? 0) < FEWEST_TRIES.other;

  // Clean-up is never given up.
  if (order.kind === "clean_up") member.trouble = { since, count, retryAt, cause: answer.cause };
  else if (answer.errorClass === "permanent") member.trouble = { since, count, cause: answer.cause };
  else if (answer.at < deadline)
    member.trouble = { since, count, clashes, retryAt: Math.min(retryAt, deadline), cause: answer.cause };
  else if (isTooSoonToTell) member.trouble = { since, count, clashes, retryAt, cause: answer.cause };
  else {
    const message = `Gave up after ${formatDuration(settings.timeouts.nicoOutage)}: ${answer.cause.message}`;
    member.trouble = { since, count, cause: cause(answer.cause.code, message) };
  }
}

/** One timeout may be the link's, so only the second in a row is believed. What preflight finds silent is read again anyway. */
function doubtFirstTimeout({ task, records }: Look, member: Member): void {
  const reading = records.get(member.id)?.reading;
  const timedOut = reading?.seen.power.state === "unknown" ? reading.seen.power.timedOut : undefined;
  if (reading && timedOut && !member.hasTimedOut && task.phase === "stage") member.staleBefore = reading.endedAt;
  member.hasTimedOut = timedOut;
}

/** Preflight would refuse on such a reading, so it is a failed try until the outage has lasted. Later guards wait anyway. */
function retriesUnanswered(look: Look, member: Member, order: Order, at: number): boolean {
  const reading = look.records.get(member.id)?.reading;
  if (look.task.phase !== "preflight" || member.witness || !reading?.seen.flashingUnanswered) return false;
  if (at >= (member.trouble?.since ?? at) + look.settings.timeouts.nicoOutage) return false;
  member.staleBefore = reading.endedAt;
  look.task.outageSince = undefined;
  const why = cause("flashing_unknown", reading.seen.flashingUnknown ?? "");
  noteTrouble(look, member, { result: "error", errorClass: "passing", cause: why, at }, order);
  return true;
}

function takeSuccess(look: Look, member: Member, order: Order): void {
  const { task, records } = look;
  member.trouble = undefined;
  task.outageSince = undefined;
  if (order.kind === "mark") member.marked = true;
  if (order.kind === "read" && order.fresh) doubtFirstTimeout(look, member);
  const reading = records.get(member.id)?.reading;
  const isTimed = order.kind === "read" && order.fresh && !order.resume;
  if (isTimed && reading && "reportedAt" in reading.seen.power) learnReadTime(look, member, reading);
  if (order.kind !== "act") return;
  const definition = orderDefinitionOf(order);
  const detail = definition.detail.parse(order.detail);
  definition.accepted?.(member, detail);
  // A tray's own shutdown has marked it. If a switch or shelf is to follow, keeping that mark saves placing another.
  const isMarked = definition.barsTenants?.(detail) && changeIn(records.get(member.id), MARK_UNDO);
  if (isMarked && witnessesNeeded(task.plan).hosts) member.marked = true;
}

function takeAnswer(look: Look, member: Member, { order }: Command, answer: Answer): void {
  member.command = undefined;
  if (order.kind === "act" || order.kind === "clean_up") member.staleBefore = answer.at;
  if (order.kind === "act") member.answer = answer;

  if (answer.result === "ok" && order.kind === "read" && retriesUnanswered(look, member, order, answer.at)) return;
  if (answer.result === "ok") takeSuccess(look, member, order);
  else if (answer.result === "stopped") {
    // No action takes the answer to a mark, so whoever asks for it next is told why there can be none.
    if (order.kind === "mark") Object.assign(member, { markRefusal: answer.cause, trouble: undefined });
  } else if (answer.retryAt !== undefined) {
    member.trouble = { since: answer.retryAt, count: 0, retryAt: answer.retryAt, cause: answer.cause };
  } else {
    const isSettledByReading = order.kind === "act" && orderDefinitionOf(order).isSettledByReading?.(member);
    if (!(isSettledByReading && mayHaveActed(answer))) noteTrouble(look, member, answer, order);
  }
}

export function takeAnswers(look: Look): void {
  for (const member of look.task.members) {
    const record = look.records.get(member.id);
    if (member.command && record?.send === member.command.send && record.answer) {
      takeAnswer(look, member, member.command, record.answer);
    }
  }
}
