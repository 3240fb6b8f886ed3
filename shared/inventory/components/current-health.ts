import { describeFailure, updateStep } from "../../managers/compute/machine-state.ts";
import type { Component, Health } from "../shapes/component-record.ts";

/** NICo shows these failures only in a machine's state, and raises no alert that lasts. */
function alertsOfState({ nicoId, nicoState = "", bringUp }: Component): Health["alerts"] {
  if (updateStep(nicoState) === "failed") return [{ id: "FirmwareUpdateFailed", message: describeFailure(nicoState) }];
  return nicoId && bringUp === "failed" ? [{ id: "FailedInNico", message: nicoState.slice(0, 200) }] : [];
}

/** NICo's alerts as of the last sync, with what its state has shown since. */
export function currentHealth(component: Component): Health {
  const alerts = alertsOfState(component);
  return alerts.length > 0 ? { state: "unhealthy", alerts: [...alerts, ...component.health.alerts] } : component.health;
}
