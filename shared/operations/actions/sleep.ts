import { z } from "zod";
import { durationText, formatDuration, toMilliseconds } from "../../platform/duration.ts";
import { FINISHED, waiting } from "../looks/look.ts";
import { defineAction, HARMLESS, ruleAction } from "./definition.ts";

export const sleep = defineAction({
  ...HARMLESS,
  parameters: z.object({ duration: z.number() }),
  rule: {
    written: ruleAction("Sleep", z.strictObject({ duration: durationText })),
    translate({ parameters }) {
      const duration = toMilliseconds(parameters.duration);
      return duration ? [{ duration }] : [];
    },
  },
  verb: () => "wait for",
  estimate: ({ duration }, { rounds }) => ({ time: rounds * duration }),
  decide({ look, run }, { duration }) {
    if (look.now >= run.startedAt + duration) return FINISHED;
    look.wake(run.startedAt + duration);
    return waiting("delay", `pausing for ${formatDuration(duration)}, as the rule says`);
  },
});
