import { isReset, stateAfter } from "../../../managers/signals.ts";
import { freshReadingOf, nextReadingAt, requestReading } from "../../looks/readings.ts";
import { cause } from "../../outcomes.ts";
import type { Ending, Interruption } from "../definition.ts";
import { type Context, leaveUnconfirmed, unconfirmedReset } from "./decide.ts";
import { keepDesired } from "./orders.ts";
import { expectedTime } from "./timing.ts";

/**
 * A command that is out is given twice its usual time to show, so that the result can say what was left. It gets no
 * longer, because whoever cancels a shutdown that hangs wants the rack for a force-off. An urgent one waits for none.
 */
export function interruptPower(context: Context, { outcome, error, wasSent }: Interruption): Ending | "later" {
  const { look, member, run, state, answer } = context;
  const { signal } = state;
  // A correction of the desired state rests on a reading that may be old by now, and is no result of an ended step.
  if (!signal && answer?.result === "ok") keepDesired(member, undefined);
  if (!wasSent || !signal) return { outcome, error };
  const adding = (note: string): Ending => ({ outcome, error: error && cause(error.code, `${error.message} ${note}`) });
  state.wasChanged ??= member.left !== undefined;
  run.sentAt ??= answer?.sentAt;
  if (isReset(signal)) {
    leaveUnconfirmed(context, signal);
    return { outcome: "unconfirmed", error: unconfirmedReset(error?.message ?? "") };
  }

  const wanted = stateAfter(signal);
  const last = freshReadingOf(look, member);
  if (last?.seen.power.state === wanted) {
    member.left = wanted;
    keepDesired(member, wanted);
    return adding(`It had been switched ${wanted}.`);
  }
  const answeredAt = run.answeredAt ?? answer?.at ?? look.now;
  const usual = expectedTime(context, signal);
  const showsBy = answeredAt + 2 * usual;
  const at = Math.min(last ? nextReadingAt(look, last, answeredAt) : answeredAt + usual, showsBy);
  const mayShow = !state.rejected && !member.trouble && (last?.begunAt ?? 0) < showsBy && look.now < showsBy + usual;
  if (mayShow && !look.task.preemptedBy && !requestReading(look, member, { fresh: true, at })) return "later";
  leaveUnconfirmed(context, signal, last);
  return adding("Its power command had been sent, and was not confirmed.");
}
