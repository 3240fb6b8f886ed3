// Lets NICo power and ingest a tray that waits at its gate.
import { hasGate } from "../../hardware/types.ts";
import { checkGuards } from "../commands/check-guards.ts";
import { defineOrder, orderOf } from "../commands/definitions.ts";
import type { Effect } from "../guards.ts";
import { endIfStopped, sendThen } from "../looks/context.ts";
import { FINISHED, waiting } from "../looks/look.ts";
import { noSupply, reach } from "../looks/reach.ts";
import { asItEnded, defineAction, NOTHING, onceSent, plainRule } from "./definition.ts";

const EFFECT: Effect = { disrupts: false, switchesPower: false, energises: true, leaves: "on" };

const OPEN_GATE = defineOrder({
  name: "open_gate",
  detail: NOTHING,
  async carryOut(attempt) {
    await attempt.manager.openGate(await attempt.beginSending(1, () => checkGuards(attempt, EFFECT)));
    return { changed: true };
  },
});

export const openGate = defineAction({
  parameters: NOTHING,
  state: NOTHING,
  rule: {
    ...plainRule("BringUpControl"),
    misplaced: (_written, _operation, step) => (hasGate(step) ? undefined : "only trays have a gate to open"),
  },
  verb: () => "ingest",
  capability: "bring_up_control",
  role: "commands",
  readsHardware: true,
  orders: [OPEN_GATE],
  undo: undefined,
  hasBegun: onceSent,
  interrupted: asItEnded,
  onceOnly: () => undefined,
  effect: () => EFFECT,
  needsPower: () => true,
  foresee: (_action, { presence }) => presence?.bringUp !== "ready",
  estimate: (_action, { settings }) => ({ time: settings.expected.discovery }),
  decide(context) {
    const { member, run, answer } = context;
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
    return sendThen(context, orderOf(OPEN_GATE, {}), waiting("queue", "opening the ingestion gate"));
  },
});
