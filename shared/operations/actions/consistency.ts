// Waits until its peers have come as far, then fails if most of them run other versions.
import { storedAlike } from "../../inventory/keys.ts";
import type { Versions } from "../../managers/component.ts";
import { describeVersions } from "../../managers/compute/firmware-status.ts";
import { FINISHED, failed, type Look, waiting } from "../looks/look.ts";
import { reach } from "../looks/reach.ts";
import { freshReadingOf } from "../looks/readings.ts";
import { cause } from "../outcomes.ts";
import { isActive, type Member } from "../state/task.ts";
import { defineAction, HARMLESS, NOTHING, plainRule } from "./definition.ts";

function versionsOf(look: Look, member: Member, since: number): Versions | undefined {
  const reading = freshReadingOf(look, member, since);
  return reading?.seen.power.state === "unknown" ? undefined : reading?.seen.versions;
}

export const consistency = defineAction({
  ...HARMLESS,
  parameters: NOTHING,
  rule: plainRule("VerifyFirmwareConsistency"),
  verb: () => "compare firmware of",
  role: "meets",
  decide(context) {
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
  },
});
