// Waits for the BMCs of other components to answer.
import { z } from "zod";
import { componentTypeSchema, isManagedType, managedTypeSchema, ruleTypeSchema } from "../../hardware/types.ts";
import { FINISHED, failed, waiting } from "../looks/look.ts";
import { freshReadingOf, nextReadingAt, requestReading } from "../looks/readings.ts";
import { cause, listSome } from "../outcomes.ts";
import { isActive, type Member } from "../state/task.ts";
import { defineAction, HARMLESS, ruleAction } from "./definition.ts";

const types = z.array(ruleTypeSchema).min(1).max(componentTypeSchema.options.length);

export const reachable = defineAction({
  ...HARMLESS,
  parameters: z.object({ types: z.array(managedTypeSchema), requireAll: z.boolean() }),
  rule: {
    written: ruleAction(
      "VerifyReachability",
      z.strictObject({ component_types: types, require_all: z.boolean().optional() }),
    ),
    translate: ({ parameters: { component_types, require_all = false } }, timing) => [
      { types: component_types.filter(isManagedType), requireAll: require_all, ...timing },
    ],
  },
  verb: () => "reach",
  role: "meets",
  decide({ look, run }, action) {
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
      cause(
        "not_reachable",
        `The rule waits for BMCs that did not answer: ${listSome(silent.map(({ name }) => name))}.`,
      ),
    );
  },
});
