import { FINISHED } from "../looks/look.ts";
import { reach } from "../looks/reach.ts";
import { defineAction, HARMLESS, NOTHING, plainRule } from "./definition.ts";

export const read = defineAction({
  ...HARMLESS,
  parameters: NOTHING,
  rule: plainRule("GetPowerStatus"),
  verb: () => "read",
  decide(context) {
    const reached = reach(context, context.run.startedAt);
    return reached.is === "reached" ? FINISHED : reached;
  },
});
