// Stands in for an update where a custom rule has none, so that the task cannot succeed on old firmware.
import { FINISHED, failed } from "../looks/look.ts";
import { noSupply, reach } from "../looks/reach.ts";
import { defineAction, HARMLESS, NOTHING } from "./definition.ts";
import { awaitBackend, statusCause, statusOf } from "./firmware/decide.ts";

export const verifyFirmware = defineAction({
  ...HARMLESS,
  parameters: NOTHING,
  rule: undefined,
  verb: () => "confirm firmware of",
  capability: "firmware_status",
  decide(context) {
    const reached = reach(context, context.run.startedAt);
    if (reached.is !== "reached") return reached;
    if (reached.dark) return noSupply(context.member);
    if (statusOf(reached.seen).state === "current") return FINISHED;
    return awaitBackend(context, reached.seen) ?? failed(statusCause(context.member, reached.seen));
  },
});
