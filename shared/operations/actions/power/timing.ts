// When to read a component after its power command, so that one reading is enough.

import { drawsPower, isPaced } from "../../../hardware/types.ts";
import type { PowerSignal } from "../../../managers/component.ts";
import { isReset, stateAfter } from "../../../managers/signals.ts";
import type { ActionContext } from "../../looks/context.ts";
import { nextReadingAt } from "../../looks/readings.ts";
import { changeTime, learnChangeTime, readTime } from "../../looks/timings.ts";
import type { Reading } from "../../state/command.ts";

const MOST_SCOUTS = 4;
/** Paced scouts are read after these parts of the usual time, in turn. */
const SCOUT_AFTER = { near: 0.87, far: 0.55 };
/** From the end of one read to the start of the next. */
const TURNAROUND_MS = 800;

/** A shutdown's time is its tenant's, and a reset reads on at once, so neither says anything of the hardware. */
const isLearnt = ({ member }: ActionContext, signal: PowerSignal): boolean =>
  !isReset(signal) && !(signal === "graceful_off" && drawsPower(member));
const nameOf = ({ member }: ActionContext, signal: PowerSignal): string => `${stateAfter(signal)} ${member.type}`;

/** How long a signal takes to show, by the settings. */
export function expectedTime({ look, member }: ActionContext, signal: PowerSignal): number {
  const { gracefulShutdown, powerChange } = look.settings.expected;
  return signal === "graceful_off" && drawsPower(member)
    ? gracefulShutdown
    : powerChange * (signal === "cold_reset" ? 2 : 1);
}

function usualTime(context: ActionContext, signal: PowerSignal): number {
  const expected = expectedTime(context, signal);
  return isLearnt(context, signal) ? changeTime(context.look, nameOf(context, signal), expected) : expected;
}

export function confirmingReadAt(
  context: ActionContext,
  signal: PowerSignal,
  answeredAt: number,
  last: Reading | undefined,
  interval?: number,
): number {
  const showsAt = answeredAt + usualTime(context, signal);
  if (!last) return showsAt;
  // A change that is only a little late is read again at once. The gaps grow once it is overdue.
  const isPrompt = isLearnt(context, signal) && last.seen.power.state !== "unknown";
  const overdueAt = isPrompt ? answeredAt + 2 * expectedTime(context, signal) : answeredAt;
  const next = nextReadingAt(context.look, last, overdueAt, interval);
  return interval === undefined ? Math.max(next, showsAt) : next;
}

export function learnFrom(
  context: ActionContext,
  signal: PowerSignal,
  answeredAt: number,
  { begunAt, seen }: Reading,
): void {
  if (!isLearnt(context, signal) || seen.power.state === "unknown") return;
  const hasShown = seen.power.state === stateAfter(signal);
  learnChangeTime(context.look, nameOf(context, signal), expectedTime(context, signal), begunAt - answeredAt, hasShown);
}

function scoutAt(context: ActionContext, signal: PowerSignal, answeredAt: number): number | undefined {
  const { look, member } = context;
  const { task, now } = look;
  if (task.index > 0 || (task.scouts ?? 0) >= MOST_SCOUTS || member.command || member.trouble) return undefined;
  // One at a time, so that each starts from what the last has taught.
  const isScouting = task.members.some(({ command }) => command?.order.kind === "read" && command.order.notBefore);
  if (!isLearnt(context, signal) || isScouting) return undefined;
  const usual = usualTime(context, signal);
  const read = readTime(look, member);
  const siblings = task.members.filter(({ type, run }) => type === member.type && run);
  const unanswered = siblings.filter(({ command }) => command?.order.kind === "act").length;
  const isFree = isPaced(member) ? unanswered * look.settings.powerDelay > read : member === siblings[0];
  const part = (task.scouts ?? 0) % 2 === 0 ? SCOUT_AFTER.far : SCOUT_AFTER.near;
  const at = answeredAt + (isPaced(member) ? usual * part : usual - read - TURNAROUND_MS);
  return isFree && at > now ? at : undefined;
}

/**
 * Only an early reading can show that the hardware is quicker than was thought. An operation's first rack takes a few,
 * where a second read would delay nothing.
 */
export function scout(context: ActionContext, signal: PowerSignal, answeredAt: number): void {
  const { look, member } = context;
  const at = scoutAt(context, signal, answeredAt);
  if (at !== undefined && !look.issue(member, { kind: "read", fresh: true, notBefore: Math.ceil(at) }))
    look.task.scouts = (look.task.scouts ?? 0) + 1;

  // Its answer is looked at on its own, so that a second read can go with the others' first.
  const order = member.command?.order;
  const endsAt =
    order?.kind === "read" && order.notBefore ? order.notBefore + readTime(look, member) + TURNAROUND_MS / 4 : 0;
  if (endsAt > look.now && endsAt < answeredAt + usualTime(context, signal)) look.wake(endsAt);
}
