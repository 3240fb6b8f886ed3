// A switch reports the versions of its parts and never the name of their bundle. So the parts that a confirmed update
// left are remembered, and a switch that still shows exactly those needs no second flash.
import { followsSiteFirmware, hidesNamedPart } from "../../hardware/types.ts";
import type { Versions } from "../../managers/component.ts";
import type { Observation, StartedUpdate } from "../../managers/observation.ts";
import { storedAlike } from "../keys.ts";
import { type Component, type InventoryPorts, updateComponent } from "./components.ts";

const isSound = ({ power, versions = {} }: Observation): boolean =>
  power.state !== "unknown" && power.state !== "pending" && Object.keys(versions).length > 0;

export function withKnownFirmware({ lastUpdate }: Component, seen: Observation): Observation {
  const { firmware } = seen;
  if (firmware?.state !== "outdated" || !isSound(seen)) return seen;
  const isKnown =
    storedAlike(lastUpdate?.wanted, firmware.desired) && storedAlike(lastUpdate?.installed, seen.versions);
  return lastUpdate && isKnown ? { ...seen, firmware: { state: "current", desired: firmware.desired } } : seen;
}

/** `seen` is a fresh observation that followed an update to `wanted`. */
export async function rememberUpdate(
  ports: InventoryPorts,
  { rack, id, type }: Component,
  wanted: Versions,
  seen: Observation,
): Promise<void> {
  const installed = seen.versions;
  if (!hidesNamedPart({ type }) || seen.firmware?.state !== "current" || !installed || !isSound(seen)) return;
  await updateComponent(ports, rack, id, (current) => ({ ...current, lastUpdate: { wanted, installed } }));
}

/** Keeps a switch or shelf guarded even if NICo forgets its update. Undefined takes back one that was never sent. */
export async function rememberStart(
  ports: InventoryPorts,
  { rack, id, type }: Component,
  startedUpdate: StartedUpdate | undefined,
): Promise<void> {
  if (followsSiteFirmware({ type })) return;
  // From now on NVOS, which the parts do not show, may differ from what the last update left.
  await updateComponent(ports, rack, id, (current) => ({ ...current, startedUpdate, lastUpdate: undefined }));
}
