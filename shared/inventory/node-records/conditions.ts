import type { Versions } from "../../managers/component.ts";
import { describeVersions, holds } from "../../managers/compute/firmware-status.ts";
import { currentHealth } from "../components/current-health.ts";
import type { Component } from "../shapes/component-record.ts";
import type { Condition } from "../shapes/condition.ts";

type Judgement = [status: Condition["status"], reason: string, message?: string];

const NOT_READY = {
  not_discovered: "NotDiscovered",
  discovered: "NotIngested",
  ingesting: "Ingesting",
  failed: "Failed",
};

function ready({ bringUp, flashing, nicoState }: Component): Judgement {
  if (bringUp === "unknown") return ["Unknown", "NotSynced"];
  if (bringUp !== "ready") return ["False", NOT_READY[bringUp], nicoState];
  return flashing ? ["False", "Flashing"] : ["True", "Ready"];
}

function poweredOn({ power: { observed, source, silent } }: Component): Judgement {
  if (source === "no_supply") return ["False", "NoSupply"];
  if (silent) return ["Unknown", "BmcSilent", silent.message];
  if (observed === "unknown") return ["Unknown", "NotRead"];
  if (observed === "changing") return ["Unknown", "Changing"];
  return observed === "on" ? ["True", "On"] : ["False", "Off"];
}

function healthy(host: Component): Judgement {
  const { state, alerts } = currentHealth(host);
  if (state === "unknown") return ["Unknown", "NoReport"];
  if (state === "healthy") return ["True", "NoAlerts"];
  return ["False", "Alerts", alerts.map(({ id, message }) => `${id}: ${message}`).join("; ")];
}

export const hasVersions = (versions: Versions | undefined): versions is Versions =>
  Object.keys(versions ?? {}).length > 0;

function firmwareCurrent({ firmware, desiredFirmware }: Component): Judgement {
  if (!hasVersions(firmware)) return ["Unknown", "NotRead"];
  if (!hasVersions(desiredFirmware)) return ["Unknown", "NoDesiredVersion"];
  if (holds(firmware, desiredFirmware)) return ["True", "Current"];
  return ["False", "Outdated", `Has ${describeVersions(firmware)}; wants ${describeVersions(desiredFirmware)}`];
}

const JUDGES = { Ready: ready, PoweredOn: poweredOn, Healthy: healthy, FirmwareCurrent: firmwareCurrent };

/** A host's conditions, without their times. */
export function judgeHost(host: Component): Omit<Condition, "lastTransitionTime">[] {
  return Object.entries(JUDGES).map(([type, judge]) => {
    const [status, reason, message = ""] = judge(host);
    return { type, status, reason, message };
  });
}
