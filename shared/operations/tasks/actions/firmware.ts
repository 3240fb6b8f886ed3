// Starts an update and watches it. NICo's database shows the way; only a fresh reading gives the verdict.
import type { FirmwareStatus, Observation } from "../../../managers/observation.ts";
import { toTimestamp } from "../../../platform/clock.ts";
import { formatDuration } from "../../../platform/duration.ts";
import type { Reading } from "../../commands/command.ts";
import { flashingUnknownRefusal, needsHosts } from "../../guards/guards.ts";
import { type Cause, cause } from "../../outcomes.ts";
import type { ActionOf } from "../../plans/plan.ts";
import { mayHaveActed, popAnswer } from "../answers.ts";
import { type Ended, FINISHED, failed, type Progress, refused, type Waiting, waiting } from "../look.ts";
import { nextReadingAt, readingOf } from "../readings.ts";
import type { Member } from "../task.ts";
import { type ActionContext, endIfStopped, readThen, sendThen } from "./context.ts";
import { keepTenantsOff } from "./marks.ts";
import { noSupply, reach, silenceCause } from "./reach.ts";

const STARTING = waiting("update_start", "waiting for NICo to begin the update");
const NO_SLOT = waiting("update_slot", "waiting for one of NICo's update slots");
const NO_BACKEND = waiting("nico_unreachable", "waiting for NICo's component manager to answer");
const FLASHING = waiting("flash", "flashing");
/** NICo may return a host to Ready between two parts, but not for ever. */
const MOST_LAPSES = 3;

const statusOf = ({ firmware }: Observation): FirmwareStatus => firmware ?? { state: "unknown" };

function statusCause({ name }: Member, seen: Observation): Cause {
  const { state, message, desired = {} } = statusOf(seen);
  if (state === "failed") return cause("firmware_failed", message ?? `The update of ${name} failed.`);
  if (state === "unsupported") return cause("firmware_unsupported", message ?? `NICo cannot update ${name}.`);
  if (state === "unknown") return cause("firmware_unknown", message ?? `NICo does not show the firmware of ${name}.`);
  const behind = Object.entries(desired).filter(([part, version]) => seen.versions?.[part] !== version);
  const parts = behind.map(([part, version]) => `${part} is ${seen.versions?.[part] ?? "unknown"}, not ${version}`);
  return cause(
    "firmware_differs",
    `${name} is not on the wanted firmware${parts.length > 0 ? ": " : ""}${parts.join("; ")}.`,
  );
}

function windowClosed({ name }: Member, end: number): Ended {
  const message = `The window closed at ${toTimestamp(end)} before the update of ${name} began. Ask again with a new one.`;
  return { ...failed(cause("window_closed", message)), final: true };
}

function send(context: ActionContext): Progress {
  const { look, member, run } = context;
  const window = look.task.options.window ?? { start: look.now, end: look.now + look.settings.timeouts.firmwareWindow };
  if (!member.command && look.now >= window.end) return windowClosed(member, window.end);
  if (!member.command) run.windowEnd = window.end;
  return sendThen(context, { kind: "firmware", window }, STARTING);
}

/** While the component manager does not answer, a reading cannot say whether an update is needed. */
function awaitBackend(context: ActionContext, seen: Observation): Progress | undefined {
  const { look, member, run } = context;
  const why = flashingUnknownRefusal({ name: member.name, presence: seen });
  const last = readingOf(look, member);
  if (!why || !last) return undefined;
  if (last.begunAt >= run.startedAt + look.settings.timeouts.nicoOutage) return failed(why);
  return readThen(context, { fresh: true, at: nextReadingAt(look, last, run.startedAt) }, NO_BACKEND);
}

function begin(context: ActionContext): Progress {
  const { look, member, run } = context;
  if (run.windowEnd !== undefined) return send(context);
  const reached = reach(context);
  if (reached.is !== "reached") return reached;
  if (reached.dark) return noSupply(member);

  const { state } = statusOf(reached.seen);
  if (state === "current") return FINISHED;
  if (state === "unsupported") return refused(statusCause(member, reached.seen));
  if (state === "flashing" || state === "queued") {
    // Someone else's update, or one that a cancelled task left running. It is watched, not sent again.
    run.answeredAt = look.now;
    if (state === "flashing") run.flashingSince = look.now;
    return readThen(context, { fresh: false }, FLASHING);
  }
  const held = awaitBackend(context, reached.seen);
  if (held) return held;
  // A failed tray is NICo's to retry. A switch or shelf can be sent the update again.
  if (member.type === "compute" && state !== "outdated") return failed(statusCause(member, reached.seen));
  if (reached.power === "off" && member.type !== "powershelf") {
    return failed(cause("powered_off", `${member.name} is off, and NICo does not update it while it is.`));
  }
  return (needsHosts(member.type, "firmware") && keepTenantsOff(look)) || send(context);
}

/** A verdict that rests on versions needs them fresh: the explorer's last report may be from before the flash. */
function onceFresh(context: ActionContext, last: Reading, wait: Waiting, verdict: () => Progress): Progress {
  return last.fresh ? verdict() : readThen(context, { fresh: true }, wait);
}

function awaitStart(context: ActionContext, last: Reading, answeredAt: number, next: number): Progress {
  const { look, member, run } = context;
  const { timeouts } = look.settings;
  const { window } = look.task.options;
  const noSlot = statusOf(last.seen).slots === "full";
  if (noSlot) run.slotsFullAt = last.begunAt;
  const wait = noSlot ? NO_SLOT : STARTING;

  if (member.type === "compute" && last.seen.tenant === "assigned") {
    return refused(cause("tenant_assigned", `A tenant was given ${member.name} before its update began.`));
  }
  const closesAt = member.type === "compute" ? (window?.end ?? Number.POSITIVE_INFINITY) : Number.POSITIVE_INFINITY;
  const startBy = noSlot
    ? run.startedAt + timeouts.updateSlot
    : Math.max(answeredAt, run.slotsFullAt ?? 0) + timeouts.updateStart;
  if (last.begunAt >= Math.min(startBy, closesAt)) {
    return onceFresh(context, last, wait, () => {
      if (last.begunAt >= closesAt) return windowClosed(member, closesAt);
      const why = noSlot
        ? `NICo had no update slot for ${member.name} within ${formatDuration(timeouts.updateSlot)}.`
        : `NICo accepted the update of ${member.name} but had not begun it after ${formatDuration(timeouts.updateStart)}.`;
      const hint = statusOf(last.seen).message ?? (last.seen.state && `Its state is ${last.seen.state}`);
      const state = hint ? ` ${hint}.` : "";
      return failed(
        run.doubt ?? cause("update_not_started", `${why}${state} Check NICo's update manager, then retry.`),
      );
    });
  }
  const isHalfOver = (run.windowEnd ?? 0) - look.now < timeouts.firmwareWindow / 2;
  if (member.type === "compute" && !window && isHalfOver && !member.command) {
    const renewal = send(context);
    return renewal.is === "waiting" ? wait : renewal;
  }
  return readThen(context, { fresh: false, at: Math.min(next, startBy, closesAt) }, wait);
}

function watch(context: ActionContext, action: ActionOf<"firmware">, answeredAt: number): Progress {
  const { look, member, run } = context;
  const last = readingOf(look, member, answeredAt);
  if (!last) return readThen(context, { fresh: false, since: answeredAt }, run.flashingSince ? FLASHING : STARTING);

  const { state } = statusOf(last.seen);
  const answers = last.seen.power.state !== "unknown";
  const next = nextReadingAt(look, last, answeredAt, action.interval);
  const isBlind = last.seen.flashingUnknown !== undefined;
  if (state === "failed" || (state === "unsupported" && !isBlind)) return failed(statusCause(member, last.seen));
  if (state === "current" && last.fresh && answers) {
    member.changed = true;
    return FINISHED;
  }
  if (state === "flashing" || state === "current") run.flashingSince ??= last.begunAt;
  if (run.flashingSince === undefined) return awaitStart(context, last, answeredAt, next);

  const isOver = state !== "flashing" && state !== "queued";
  if (isOver && !last.fresh) return readThen(context, { fresh: true }, FLASHING);
  if (state === "outdated" && answers) {
    run.lapses = (run.lapses ?? 0) + 1;
    const isOurs = run.sentAt !== undefined;
    if (run.lapses >= MOST_LAPSES || (isOurs && member.type !== "compute"))
      return failed(statusCause(member, last.seen));
    Object.assign(run, { flashingSince: undefined, answeredAt: isOurs ? look.now : undefined });
    return isOurs ? readThen(context, { fresh: false }, STARTING) : begin(context);
  }
  const limit = action.timeout ?? look.settings.timeouts.flash;
  if (last.begunAt < run.flashingSince + limit) {
    return readThen(context, { fresh: false, at: Math.min(next, run.flashingSince + limit) }, FLASHING);
  }
  const isLost = last.seen.startedUpdate !== undefined;
  const running = isLost ? statusOf(last.seen).message : `It is still flashing (${last.seen.state ?? state})`;
  const detail = isOver
    ? (answers ? statusCause(member, last.seen) : silenceCause(member, last.seen)).message
    : `${running}, and stays guarded against power commands.`;
  const why = cause(
    "flash_timeout",
    `The update of ${member.name} was not confirmed within ${formatDuration(limit)}. ${detail}`,
  );
  return isOver || isLost ? { is: "ended", outcome: "unconfirmed", cause: why } : failed(why);
}

export function firmware(context: ActionContext, action: ActionOf<"firmware">): Progress {
  const { member, run } = context;
  const answer = popAnswer(member);
  const stopped = endIfStopped(answer);
  if (stopped) return stopped;
  if (answer?.result === "ok" || (answer && mayHaveActed(answer))) {
    run.sentAt ??= answer.sentAt;
    if (answer.result === "error" && answer.errorClass === "permanent") return failed(answer.cause);
    // Opening a tray's window again is harmless. A second update of a switch or shelf is not, so that one is watched.
    if (answer.result === "ok" || member.type !== "compute") run.answeredAt ??= answer.at;
    if (member.type !== "compute") run.doubt = answer.result === "error" ? answer.cause : undefined;
  }
  // A renewal that did not get through leaves the window as it was.
  if (answer?.result === "error" && run.answeredAt !== undefined) run.windowEnd = 0;
  return run.answeredAt === undefined ? begin(context) : watch(context, action, run.answeredAt);
}

/** Stands in for an update where a custom rule has none, so that the task cannot succeed on old firmware. */
export function verifyFirmware(context: ActionContext): Progress {
  const reached = reach(context, context.run.startedAt);
  if (reached.is !== "reached") return reached;
  if (reached.dark) return noSupply(context.member);
  if (statusOf(reached.seen).state === "current") return FINISHED;
  return awaitBackend(context, reached.seen) ?? failed(statusCause(context.member, reached.seen));
}
