// When to look again. A poll costs money, so it comes when something can have changed, and backs off when it has not.

import { isPaced } from "../../hardware/types.ts";
import { takesLane } from "../actions/index.ts";
import type { Look } from "../looks/look.ts";
import { knownReadTime } from "../looks/timings.ts";
import type { Command } from "../state/command.ts";
import { hasUnwantedCommand, type Member } from "../state/task.ts";

const SOONEST_MS = 100;
/** A wait with a known end is slept through, in pieces of this length. Whatever ends it early wakes the task. */
const LONGEST_SLEEP_MS = 24 * 3_600_000;

type Commanded = Member & { command: Command };

const isInLane = (member: Commanded): boolean => takesLane(member.command.order) && isPaced(member);

function answerDueAt(look: Look, member: Commanded): number {
  const { order, issuedAt } = member.command;
  const { command, freshRead } = look.settings.expected;
  if (order.kind !== "read") return issuedAt + 2 * command;
  if (!order.fresh || order.resume)
    return Math.max(issuedAt + command, order.notBefore ?? 0) + (look.task.options.urgent ? 0 : command);
  // Until a read has been timed, looking too early costs less than waiting too long.
  const duration = knownReadTime(look, member) ?? freshRead / 4;
  return Math.max(issuedAt + command / 2, order.notBefore ?? 0) + duration + command / 2;
}

/** When the last tray that is waiting in the lane should have been answered. */
function laneEndsAt(look: Look, inLane: readonly Commanded[]): number {
  const { powerDelay, expected } = look.settings;
  const issuedAt = Math.min(...inLane.map(({ command }) => command.issuedAt));
  const answers = look.task.members.filter(isPaced).map(({ run }) => run?.answeredAt ?? 0);
  const lastAnswerAt = Math.max(issuedAt - powerDelay + expected.command, ...answers);
  return lastAnswerAt + inLane.length * (powerDelay + expected.command);
}

export function nextLookAt(look: Look): number {
  const { now, settings, task } = look;
  const commanded = task.members.filter((member): member is Commanded => member.command !== undefined);
  const backedOff = (dueAt: number): number =>
    dueAt > now ? dueAt : now + Math.min(SOONEST_MS + (now - dueAt) / 4, settings.intervals.statusPoll);
  // People watch the progress, so a look is not put off for longer than this just to save a poll.
  const progressGap = settings.intervals.statusPoll / 3;

  if (commanded.some((member) => hasUnwantedCommand(member) && member.ending?.since === now)) return now;

  const inLane = commanded.filter(isInLane);
  // The stage cannot end before its last tray, so the others' confirmations can wait for a common poll.
  if (inLane.length > 1) return Math.min(backedOff(laneEndsAt(look, inLane)), now + Math.max(progressGap, SOONEST_MS));

  const answers = commanded.map((member) =>
    backedOff(isInLane(member) ? laneEndsAt(look, inLane) : answerDueAt(look, member)),
  );
  const allAnsweredAt = Math.min(Math.max(...answers), Math.min(...answers) + progressGap);
  const wakeAt = Math.min(look.wakeAt, answers.length > 0 ? allAnsweredAt : Number.POSITIVE_INFINITY);
  return Math.ceil(
    Number.isFinite(wakeAt) ? Math.min(wakeAt, now + LONGEST_SLEEP_MS) : now + settings.intervals.statusPoll,
  );
}
