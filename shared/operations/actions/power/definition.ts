// Sends a signal unless the state is so already, and confirms it by a fresh reading.

import { z } from "zod";
import { drawsPower, isPaced, suppliesPower } from "../../../hardware/types.ts";
import { powerActionSchema, powerSignalSchema } from "../../../managers/component.ts";
import { isReset, SIGNALS, stateAfter } from "../../../managers/signals.ts";
import { cause } from "../../outcomes.ts";
import { defineAction, onceSent, ruleAction } from "../definition.ts";
import { decidePower, powerStateSchema } from "./decide.ts";
import { interruptPower } from "./interrupted.ts";
import { DESIRE, DESIRED_POWER_UNDO, SEND_POWER, SEND_POWER_AT_ONCE } from "./orders.ts";
import { effectOfSignal, isPowerAction, presumedPower, SIGNAL_NAMES } from "./signals.ts";

export const power = defineAction({
  parameters: z.object({ signal: powerSignalSchema }),
  state: powerStateSchema,
  rule: {
    written: ruleAction("PowerControl", z.strictObject({ operation: powerActionSchema.optional() }).nullish()),
    translate({ parameters }, timing, operation) {
      const signals = SIGNALS[parameters?.operation ?? (isPowerAction(operation) ? operation : "power_on")];
      return signals.map((signal) => ({ signal, ...timing }));
    },
    misplaced: ({ parameters }, operation) =>
      !parameters?.operation && (operation === "firmware_update" || operation === "ingest")
        ? "outside a power rule, PowerControl needs parameters.operation"
        : undefined,
  },
  verb: ([only, ...more]) => (only && more.length === 0 ? SIGNAL_NAMES[only.signal] : "restart"),
  capability: "power_control",
  role: "commands",
  readsHardware: true,
  presumes: ({ signal }, member, options) => presumedPower(signal, member, options),
  decide: decidePower,
  orders: [SEND_POWER, SEND_POWER_AT_ONCE, DESIRE],
  undo: DESIRED_POWER_UNDO,
  onceOnly: ({ signal }) => (isReset(signal) ? "reset" : undefined),
  effect: ({ signal }) => effectOfSignal(signal),
  needsPower: ({ signal }) => stateAfter(signal) === "on",
  hasBegun: onceSent,
  interrupted: interruptPower,

  foresee({ signal }, { name, power }) {
    if (!isReset(signal)) return power !== stateAfter(signal);
    return power !== "off" || cause("powered_off", `${name} is off, so it cannot be reset. Power it on instead.`);
  },

  estimate({ signal }, workload) {
    const { count, rounds, startsDark } = workload;
    const { expected, powerDelay } = workload.settings;
    const change = signal === "graceful_off" && drawsPower(workload) ? expected.gracefulShutdown : expected.powerChange;
    const boot = suppliesPower(workload) && signal === "on" && startsDark ? expected.bmcBoot : 0;
    const gap = isPaced(workload) ? powerDelay + expected.command : 0;
    const one = expected.command + change + expected.freshRead;
    return { time: Math.max((count - 1) * gap + one, rounds * one) + boot, laneTime: count * gap };
  },
});
