// Takes in what the workers have answered, and backs off where commands do not get through.
import { isLinkFault } from "../../nico/link-fault.ts";
import { formatDuration } from "../../platform/duration.ts";
import type { Answer, Command, Order } from "../commands/command.ts";
import { witnessesNeeded } from "../guards/preflight.ts";
import { type Cause, cause, isBrief } from "../outcomes.ts";
import { stateAfter } from "../plans/plan.ts";
import type { Look } from "./look.ts";
import type { Member } from "./task.ts";

const FIRST_RETRY_MS = 500;

function noteTrouble(look: Look, member: Member, answer: Extract<Answer, { result: "error" }>, order: Order): void {
  const { task, settings } = look;
  if (isLinkFault(answer.cause)) task.outageSince ??= answer.at;
  const since = Math.min(member.trouble?.since ?? answer.at, task.outageSince ?? answer.at);
  const count = (member.trouble?.count ?? 0) + 1;
  const doublings = Math.min(count - 1, isBrief(answer.cause) ? 3 : 20);
  const pause = Math.min(FIRST_RETRY_MS * 2 ** doublings, settings.intervals.idlePoll) * (0.5 + look.random() / 2);
  const retryAt = answer.at + Math.ceil(pause);
  const deadline = since + settings.timeouts.nicoOutage;

  // Clean-up is never given up.
  if (order.kind === "clean_up") member.trouble = { since, count, retryAt, cause: answer.cause };
  else if (answer.errorClass === "permanent") member.trouble = { since, count, cause: answer.cause };
  else if (answer.at < deadline)
    member.trouble = { since, count, retryAt: Math.min(retryAt, deadline), cause: answer.cause };
  else {
    const message = `Gave up after ${formatDuration(settings.timeouts.nicoOutage)}: ${answer.cause.message}`;
    member.trouble = { since, count, cause: cause(answer.cause.code, message) };
  }
}

/** Whether the hardware may have acted on a power or firmware command, so that it must not simply be sent again. */
export function mayHaveActed(answer: Answer): boolean {
  return answer.sentAt !== undefined && !(answer.result === "error" && answer.errorClass === "passing");
}

/** A tray's own shutdown has marked it. If a switch or shelf is to follow, keeping that mark saves placing another. */
function leavesWantedMark({ task, records }: Look, { id }: Member, order: Order): boolean {
  const marks = order.kind === "power" ? order.signal !== "on" : order.kind === "desire" && order.wanted === "off";
  return marks && records.get(id)?.undo.mark !== undefined && witnessesNeeded(task.plan).hosts;
}

function takeAnswer(look: Look, member: Member, { order }: Command, answer: Answer): void {
  member.command = undefined;
  const isAside = order.kind === "read" || order.kind === "mark";
  if (!isAside) member.staleBefore = answer.at;
  if (!isAside && order.kind !== "clean_up") member.answer = answer;

  if (answer.result === "ok") {
    member.trouble = undefined;
    look.task.outageSince = undefined;
    if (order.kind === "power") member.keepDesired = stateAfter(order.signal);
    if (order.kind === "mark" || leavesWantedMark(look, member, order)) member.marked = true;
    if (order.kind === "desire") member.keepDesired = order.wanted;
  } else if (answer.result === "stopped") {
    // No action takes the answer to a mark, so whoever asks for it next is told why there can be none.
    if (order.kind === "mark") member.trouble = { since: answer.at, count: 1, cause: answer.cause };
  } else if (answer.retryAt !== undefined) {
    member.trouble = { since: answer.retryAt, count: 0, retryAt: answer.retryAt, cause: answer.cause };
  } else {
    const isSettledByReading = order.kind === "power" || (order.kind === "firmware" && member.type !== "compute");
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

/** Issues an order unless one is out or a back-off is running. Returns the cause if there is no use in trying. */
export function tryIssue(look: Look, member: Member, order: Order): Cause | undefined {
  const { trouble } = member;
  if (member.command) return undefined;
  if (trouble && trouble.retryAt === undefined) return trouble.cause;
  if (trouble?.retryAt !== undefined && look.now < trouble.retryAt) look.wake(trouble.retryAt);
  else look.issue(member, order);
  return undefined;
}

/** Hands the last answer to the action that asked for it, once. */
export function popAnswer(member: Member): Answer | undefined {
  const { answer } = member;
  member.answer = undefined;
  return answer;
}
