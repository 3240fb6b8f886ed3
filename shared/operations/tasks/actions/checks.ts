// The actions that only look or wait.
import { storedAlike } from "../../../inventory/keys.ts";
import { describeVersions } from "../../../managers/compute/firmware-status.ts";
import { formatDuration } from "../../../platform/duration.ts";
import { cause, listSome } from "../../outcomes.ts";
import type { ActionOf } from "../../plans/plan.ts";
import { FINISHED, failed, type Look, type Progress, waiting } from "../look.ts";
import { freshReadingOf, lacksSupply, nextReadingAt, requestReading } from "../readings.ts";
import { isActive, type Member } from "../task.ts";
import { type ActionContext, readThen } from "./context.ts";
import { reach, silenceCause } from "./reach.ts";

export function sleep({ look, run }: ActionContext, { duration }: ActionOf<"sleep">): Progress {
  if (look.now >= run.startedAt + duration) return FINISHED;
  look.wake(run.startedAt + duration);
  return waiting("delay", `pausing for ${formatDuration(duration)}, as the rule says`);
}

export function read(context: ActionContext): Progress {
  const reached = reach(context, context.run.startedAt);
  return reached.is === "reached" ? FINISHED : reached;
}

export function verifyPower(context: ActionContext, action: ActionOf<"verify_power">): Progress {
  const { look, member, run } = context;
  const wait = waiting("power_change", `waiting to read ${action.expected}`);
  const last = freshReadingOf(look, member, run.startedAt);
  if (!last) return readThen(context, { fresh: true, since: run.startedAt }, wait);

  const { state } = last.seen.power;
  if (state === action.expected) return FINISHED;
  if (state === "unknown" && action.expected === "off" && member.type !== "powershelf") {
    const dark = lacksSupply(look);
    if (dark !== false) return dark ? FINISHED : wait;
  }
  const deadline = run.startedAt + (action.timeout ?? look.settings.timeouts.powerChange);
  if (last.begunAt < deadline) {
    const at = Math.min(nextReadingAt(look, last, run.startedAt, action.interval), deadline);
    return readThen(context, { fresh: true, since: run.startedAt, at }, wait);
  }
  if (state === "unknown" || state === "changing") return failed(silenceCause(member, last.seen));
  return failed(cause("power_not_reached", `${member.name} reads ${state}, and should be ${action.expected}.`));
}

export function reachable({ look, run }: ActionContext, action: ActionOf<"reachable">): Progress {
  const since = look.task.stageTimes.at(-1)?.startedAt ?? 0;
  const deadline = run.startedAt + (action.timeout ?? look.settings.timeouts.bmcBoot);
  const answers = (member: Member): boolean =>
    (freshReadingOf(look, member, since)?.seen.power.state ?? "unknown") !== "unknown";
  const counts = (member: Member): boolean =>
    isActive(member) || member.outcome === "done" || member.outcome === "unchanged";

  const silent = action.types.flatMap((type) => {
    const members = look.task.members.filter((member) => member.type === type && counts(member));
    return !action.requireAll && members.some(answers) ? [] : members.filter((member) => !answers(member));
  });
  if (silent.length === 0) return FINISHED;

  const awaited = silent.filter((member) => {
    const last = freshReadingOf(look, member, since);
    if (last && last.begunAt >= deadline) return false;
    const at = last && Math.min(nextReadingAt(look, last, run.startedAt, action.interval), deadline);
    return !requestReading(look, member, { fresh: true, since, at });
  });
  if (awaited.length > 0) return waiting("bmc_boot", "waiting for other BMCs to answer");
  return failed(
    cause("not_reachable", `The rule waits for BMCs that did not answer: ${listSome(silent.map(({ name }) => name))}.`),
  );
}

const versionsOf = (look: Look, member: Member, since: number): Record<string, string> | undefined => {
  const reading = freshReadingOf(look, member, since);
  return reading?.seen.power.state === "unknown" ? undefined : reading?.seen.versions;
};

/** Waits until its peers have come as far, then fails if most of them run other versions. */
export function consistency(context: ActionContext): Progress {
  const { look, member } = context;
  const since = look.task.stageTimes.at(-1)?.startedAt ?? 0;
  const reached = reach(context, since);
  if (reached.is !== "reached") return reached;
  const own = versionsOf(look, member, since);
  if (Object.keys(own ?? {}).length === 0) {
    return failed(cause("firmware_unknown", `NICo shows no firmware versions for ${member.name}.`));
  }

  const here = member.place?.action ?? 0;
  const peers = look.task.members.filter(({ type, place }) => type === member.type && place);
  const isBehind = (peer: Member): boolean =>
    (peer.place?.action ?? 0) < here || (peer.place?.action === here && !versionsOf(look, peer, since));
  if (peers.some((peer) => isActive(peer) && isBehind(peer))) return waiting("reading", "waiting to be compared");

  const all = peers.filter((peer) => !isBehind(peer)).map((peer) => versionsOf(look, peer, since));
  const shareOf = (versions: unknown): number => all.filter((other) => storedAlike(other, versions)).length;
  const rival = all.find((other) => other && !storedAlike(other, own) && shareOf(other) >= shareOf(own));
  if (!rival) return FINISHED;
  const message = `${member.name} runs ${describeVersions(own ?? {})}, but others of its type run ${describeVersions(rival)}.`;
  return failed(cause("firmware_mismatch", message));
}
