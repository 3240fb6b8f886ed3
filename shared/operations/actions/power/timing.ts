// When to read a component after its power command, so that one reading is enough.
import { drawsPower, isPaced } from "../../../hardware/types.ts";
import type { PowerSignal } from "../../../managers/component.ts";
import { isReset, stateAfter } from "../../../managers/signals.ts";
import type { ActionContext } from "../../looks/context.ts";
import { changeTime, learnChangeTime, readTime } from "../../looks/timings.ts";
import type { Reading } from "../../state/command.ts";

const MOST_SCOUTS = 4;
/** A paced scout is read after this part of the usual time. */
const SCOUT_AFTER = 0.65;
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

export function usualTime(context: ActionContext, signal: PowerSignal): number {
  const expected = expectedTime(context, signal);
  return isLearnt(context, signal) ? changeTime(context.look, nameOf(context, signal), expected) : expected;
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

/**
 * Only an early reading can show that the hardware is quicker than was thought. An operation's first rack takes a few,
 * where a second read would delay nothing. Returns the time for this component's, if it is to be one.
 */
export function scoutAt(context: ActionContext, signal: PowerSignal, answeredAt: number): number | undefined {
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
  const at = answeredAt + (isPaced(member) ? usual * SCOUT_AFTER : usual - read - TURNAROUND_MS);
  return isFree && at > now ? at : undefined;
}
