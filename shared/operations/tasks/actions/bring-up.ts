import { formatDuration } from "../../../platform/duration.ts";
import { cause } from "../../outcomes.ts";
import type { ActionOf } from "../../plans/plan.ts";
import { popAnswer } from "../answers.ts";
import { FINISHED, failed, type Progress, waiting } from "../look.ts";
import { nextReadingAt, readingOf } from "../readings.ts";
import { type ActionContext, endIfStopped, readThen, sendThen } from "./context.ts";
import { ingestionFailed, noSupply, reach } from "./reach.ts";

/** Registering is repeatable, so an answer that is in doubt is settled by asking again. */
export function register(context: ActionContext): Progress {
  const { member, run } = context;
  const answer = popAnswer(member);
  if (answer?.result === "error" && answer.errorClass === "unknown") run.sentAt = answer.sentAt;
  if (answer?.result !== "ok") {
    return endIfStopped(answer) ?? sendThen(context, { kind: "register" }, waiting("queue", "being registered"));
  }
  if (answer.changed || run.sentAt !== undefined) member.changed = true;
  member.awaitsDiscovery = true;
  return FINISHED;
}

const OPENING = waiting("queue", "opening the ingestion gate");

export function openGate(context: ActionContext): Progress {
  const { member, run } = context;
  const answer = popAnswer(member);
  if (answer?.result === "ok") {
    member.changed = true;
    return FINISHED;
  }
  const stopped = endIfStopped(answer);
  if (stopped) return stopped;
  // Opening the gate is repeatable, so after any other answer it is simply asked for again.
  run.answeredAt ??= answer?.at;
  if (run.answeredAt === undefined) {
    const reached = reach(context);
    if (reached.is !== "reached") return reached;
    if (reached.dark) return noSupply(member);
    if (reached.seen.nicoId !== undefined) return FINISHED;
  }
  return sendThen(context, { kind: "open_gate" }, OPENING);
}

export function waitReady(context: ActionContext, action: ActionOf<"wait_ready">): Progress {
  const { look, member, run } = context;
  const wait = waiting("ingestion", "being ingested by NICo");
  // The only order that this action sends is the last: the check of the rack.
  if (popAnswer(member)?.result === "ok") return FINISHED;
  const last = readingOf(look, member, run.startedAt);
  if (!last) return readThen(context, { fresh: false, since: run.startedAt }, wait);

  const { bringUp, state = bringUp } = last.seen;
  if (bringUp === "ready") return sendThen(context, { kind: "register", confirmRack: true }, wait);
  if (bringUp === "failed") return ingestionFailed(member, last.seen);
  const limit = action.timeout ?? look.settings.timeouts.ingestion;
  if (last.begunAt >= run.startedAt + limit) {
    return failed(
      cause("not_ready", `${member.name} was not Ready after ${formatDuration(limit)}. NICo shows: ${state}`),
    );
  }
  const at = Math.min(nextReadingAt(look, last, run.startedAt, action.interval), run.startedAt + limit);
  return readThen(context, { fresh: false, at }, wait);
}
