import type { OnOff, PowerAction, PowerSignal } from "../../../managers/component.ts";
import type { Effect } from "../../guards.ts";
import type { Action } from "../../request.ts";

/** NICo cannot show that a restart happened, so a restart is an off and an on, each confirmed. */
export const SIGNALS: Record<PowerAction, PowerSignal[]> = {
  power_on: ["on"],
  force_power_on: ["on"],
  power_off: ["graceful_off"],
  force_power_off: ["force_off"],
  restart: ["graceful_off", "on"],
  force_restart: ["force_off", "on"],
  warm_reset: ["warm_reset"],
  cold_reset: ["cold_reset"],
};

export const SIGNAL_NAMES: Record<PowerSignal, string> = {
  on: "power on",
  graceful_off: "shut down",
  force_off: "force off",
  warm_reset: "warm reset",
  cold_reset: "cold reset",
};

export const isPowerAction = (action: Action): action is PowerAction => action in SIGNALS;

export const isReset = (signal: PowerSignal): boolean => signal === "warm_reset" || signal === "cold_reset";

/** The state that a signal leaves a component in. */
export const stateAfter = (signal: PowerSignal): OnOff =>
  signal === "graceful_off" || signal === "force_off" ? "off" : "on";

export function effectOfSignal(signal: PowerSignal): Effect {
  const leaves = stateAfter(signal);
  return { disrupts: signal !== "on", switchesPower: true, energises: leaves === "on", leaves };
}
