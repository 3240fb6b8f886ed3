import { z } from "zod";
import { drawsPower } from "../../hardware/types.ts";
import { onOffSchema } from "../../managers/component.ts";
import { readThen } from "../looks/context.ts";
import { FINISHED, failed, waiting } from "../looks/look.ts";
import { silenceCause } from "../looks/reach.ts";
import { freshReadingOf, lacksSupply, nextReadingAt } from "../looks/readings.ts";
import { cause } from "../outcomes.ts";
import { defineAction, HARMLESS, ruleAction } from "./definition.ts";

export const verifyPower = defineAction({
  ...HARMLESS,
  parameters: z.object({ expected: onOffSchema }),
  rule: {
    written: ruleAction("VerifyPowerStatus", z.strictObject({ expected_status: onOffSchema })),
    translate: ({ parameters }, timing) => [{ expected: parameters.expected_status, ...timing }],
  },
  verb: () => "confirm power of",
  capability: "power_status",
  needsPower: ({ expected }) => expected === "on",
  decide(context, action) {
    const { look, member, run } = context;
    const wait = waiting("power_change", `waiting to read ${action.expected}`);
    const last = freshReadingOf(look, member, run.startedAt);
    if (!last) return readThen(context, { fresh: true, since: run.startedAt }, wait);

    const { state } = last.seen.power;
    if (state === action.expected) return FINISHED;
    if (state === "unknown" && action.expected === "off" && drawsPower(member)) {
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
  },
});
