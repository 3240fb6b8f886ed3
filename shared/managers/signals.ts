import type { OnOff, PowerAction, PowerSignal } from "./component.ts";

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

export const isReset = (signal: PowerSignal): boolean => signal === "warm_reset" || signal === "cold_reset";

/** The state that a signal leaves a component in. */
export const stateAfter = (signal: PowerSignal): OnOff =>
  signal === "graceful_off" || signal === "force_off" ? "off" : "on";
