import type { PowerAction, PowerSignal } from "../../../managers/component.ts";
import { SIGNALS, stateAfter } from "../../../managers/signals.ts";
import type { Effect } from "../../guards.ts";
import type { Action } from "../../request.ts";

export const SIGNAL_NAMES: Record<PowerSignal, string> = {
  on: "power on",
  graceful_off: "shut down",
  force_off: "force off",
  warm_reset: "warm reset",
  cold_reset: "cold reset",
};

export const isPowerAction = (action: Action): action is PowerAction => action in SIGNALS;

export function effectOfSignal(signal: PowerSignal): Effect {
  const leaves = stateAfter(signal);
  return { disrupts: signal !== "on", switchesPower: true, energises: leaves === "on", leaves };
}
