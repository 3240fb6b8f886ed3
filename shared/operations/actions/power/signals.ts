import { drawsPower } from "../../../hardware/types.ts";
import type { OnOff, PowerAction, PowerSignal } from "../../../managers/component.ts";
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

/** A power-on does no harm to what is on already, nor a force-off to what is off, and an urgent one cannot wait. */
export function presumedPower(
  signal: PowerSignal,
  component: { type: string },
  { urgent }: { urgent?: true },
): OnOff | undefined {
  if (!drawsPower(component)) return undefined;
  return signal === "on" ? "off" : signal === "force_off" && urgent ? "on" : undefined;
}
