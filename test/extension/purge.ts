// A made-up step, written as a real one would be: it purges a component in several passes, with a lamp lit meanwhile.
import { z } from "zod";
import { defineAction, ruleAction } from "../../shared/operations/actions/definition.ts";
import { checkGuards } from "../../shared/operations/commands/check-guards.ts";
import { defineOrder, orderOf, type UndoDefinition, withChange } from "../../shared/operations/commands/definitions.ts";
import type { Effect } from "../../shared/operations/guards.ts";
import { endIfStopped, sendThen } from "../../shared/operations/looks/context.ts";
import { FINISHED, waiting } from "../../shared/operations/looks/look.ts";
import { cause } from "../../shared/operations/outcomes.ts";

/** The made-up hardware. */
export const purged: string[] = [];
export const lit = new Set<string>();

const EFFECT: Effect = { disrupts: true, switchesPower: false, energises: false };
const PASS_MS = 60_000;

const LAMP: UndoDefinition<{ lamp: string }> = {
  name: "lamp",
  change: z.object({ lamp: z.string() }),
  putBack: async (_attempt, { lamp }) => void lit.delete(lamp),
};

const PURGE = defineOrder({
  name: "purge",
  detail: z.object({ pass: z.number() }),
  async carryOut(attempt, { pass }) {
    const { name } = attempt.member;
    await attempt.beginSending(1, () => checkGuards(attempt, EFFECT), withChange(attempt, LAMP, { lamp: name }));
    lit.add(name);
    purged.push(`${name} ${pass}`);
    return { changed: true };
  },
});

export const purge = defineAction({
  parameters: z.object({ passes: z.number() }),
  state: z.object({ done: z.number().default(0), restUntil: z.number().default(0) }),
  rule: {
    written: ruleAction("Purge", z.strictObject({ passes: z.int().min(1) })),
    translate: ({ parameters }) => [parameters],
  },
  verb: () => "purge",
  capability: undefined,
  role: "commands",
  readsHardware: true,
  orders: [PURGE],
  undo: LAMP,
  hasBegun: ({ state }) => state.done > 0,
  onceOnly: () => "purged",
  effect: () => EFFECT,
  needsPower: () => true,
  foresee: (_action, { name, power }) => power !== "off" || cause("cannot_purge", `${name} is off.`),
  estimate: ({ passes }) => ({ time: passes * PASS_MS }),
  interrupted: ({ state }, { outcome, error, wasSent }) =>
    wasSent ? { outcome: "unconfirmed", error: cause("half_purged", `After pass ${state.done}.`) } : { outcome, error },

  decide(context, { passes }) {
    const { look, member, run, state, answer } = context;
    if (answer?.result === "ok") {
      Object.assign(state, { done: state.done + 1, restUntil: look.now + PASS_MS });
      run.sentAt = answer.sentAt;
    }
    const wait = waiting("delay", "being purged");
    if (look.now < state.restUntil) {
      look.wake(state.restUntil);
      return wait;
    }
    if (state.done < passes)
      return endIfStopped(answer) ?? sendThen(context, orderOf(PURGE, { pass: state.done + 1 }), wait);
    member.changed = true;
    return FINISHED;
  },
});
