import type { OnOff } from "../../managers/component.ts";
import type { Observation, PowerReading, Presence } from "../../managers/observation.ts";
import { storedAlike } from "../keys.ts";
import type { Power } from "../shapes/component-record.ts";
import { type Component, type InventoryPorts, refsOf, updateComponent } from "./components.ts";
import { addRef, type ComponentAddress, removeRef } from "./refs.ts";

export interface ReadingOrigin {
  /** When the read began, in epoch milliseconds. */
  observedAt: number;
  source: "bmc" | "explorer";
}

/** A report that only repeats the record refreshes its time this often, so that a sync of a quiet fleet writes little. */
const REPEAT_AFTER_MS = 3_600_000;
const FORMER_IDS_KEPT = 4;

function withPresence(component: Component, presence: Presence, observedAt: number): Component {
  if (observedAt < (component.locatedAt ?? 0)) return component;
  const { nicoId, state: nicoState, bringUp, tenant, flashing, markHiddenBy } = presence;
  const former = [...(component.formerNicoIds ?? []), component.nicoId]
    .filter((id): id is string => id !== undefined && id !== nicoId)
    .slice(-FORMER_IDS_KEPT);
  const { startedUpdate } = component;
  const isUpdateOver = !flashing && !presence.flashingUnknown && observedAt > (startedUpdate?.sentBy ?? 0);
  const located: Component = {
    ...component,
    startedUpdate: isUpdateOver ? undefined : startedUpdate,
    nicoId,
    formerNicoIds: former.length > 0 ? former : undefined,
    bmcIp: presence.bmcIp ?? component.bmcIp,
    nicoState,
    bringUp,
    tenant,
    flashing,
    markHiddenBy,
  };
  return storedAlike(located, component) ? component : { ...located, locatedAt: observedAt };
}

/** The explorer's report is as old as its own stamp, however lately it was fetched. */
function takenAt(reading: PowerReading, { observedAt, source }: ReadingOrigin): number {
  const reportedAt = source === "explorer" && "reportedAt" in reading ? reading.reportedAt : undefined;
  return Math.min(observedAt, reportedAt ?? observedAt);
}

function withReading(power: Power, reading: PowerReading, origin: ReadingOrigin): Power {
  const at = takenAt(reading, origin);
  if (reading.state === "pending" || at < (power.observedAt ?? 0)) return power;
  if (reading.state === "unknown") {
    const { reason, message } = reading;
    return reason === power.silent?.reason
      ? power
      : { ...power, silent: { since: power.silent?.since ?? at, reason, message } };
  }
  const silent = power.silent && at < power.silent.since ? power.silent : undefined;
  const repeats = origin.source === "explorer" && reading.state === power.observed && power.source !== "no_supply";
  if (repeats && silent === power.silent && at - (power.observedAt ?? 0) < REPEAT_AFTER_MS) return power;
  return { ...power, observed: reading.state, observedAt: at, source: origin.source, silent };
}

/** The record after an observation. An older or unknown reading never replaces a newer or known one. */
export function applyObservation(component: Component, seen: Observation | Presence, origin: ReadingOrigin): Component {
  const located = withPresence(component, seen, origin.observedAt);
  if (!("power" in seen)) return located;

  const known = seen.power.state !== "unknown" && seen.power.state !== "pending";
  const newest = known && takenAt(seen.power, origin) >= (component.power.observedAt ?? 0);
  const hasNoVersions = Object.keys(component.firmware).length === 0;
  const versions = Object.keys(seen.versions ?? {}).length > 0 ? seen.versions : undefined;
  const overtaken = origin.observedAt < (component.power.observedAt ?? 0);
  return {
    ...located,
    power: {
      ...withReading(component.power, seen.power, origin),
      nicoDesired: overtaken ? component.power.nicoDesired : seen.desiredPower,
    },
    firmware: versions && (newest || hasNoVersions) ? versions : component.firmware,
  };
}

/** Stores what `observe`, `survey` or `locate` found. Undefined means that the component has left the rack. */
export function recordObservation(
  ports: InventoryPorts,
  component: ComponentAddress & { nicoId?: string },
  observation: Observation | Presence,
  origin: ReadingOrigin,
): Promise<Component | undefined> {
  const change = (current: Component): Component => applyObservation(current, observation, origin);
  return recordSighting(ports, component, observation.nicoId, change);
}

/** `updateComponent` for a change that may give the component `nicoId`. It keeps the look-ups by NICo id in step. */
export async function recordSighting(
  ports: InventoryPorts,
  component: ComponentAddress & { nicoId?: string },
  nicoId: string | undefined,
  change: (current: Component) => Component,
): Promise<Component | undefined> {
  const newId = nicoId === component.nicoId ? undefined : nicoId;
  if (newId) await addRef(ports.store, newId, component);
  let earlier: string[] = [];
  const recorded = await updateComponent(ports, component.rack, component.id, (current) => {
    earlier = refsOf(current);
    return change(current);
  });
  const live = recorded ? refsOf(recorded) : [];
  const unused = (recorded || !newId ? earlier : [newId]).filter((ref) => !live.includes(ref));
  for (const ref of unused) await removeRef(ports.store, ref, component);
  return recorded;
}

/**
 * Every shelf of its rack read off at `observedAt`, so the component is off although its BMC cannot say so. A repeat
 * moves the time only now and then, unless it is wanted `exact`.
 */
export function recordNoSupply(
  ports: InventoryPorts,
  { rack, id }: ComponentAddress,
  observedAt: number,
  { exact = false } = {},
): Promise<Component | undefined> {
  return updateComponent(ports, rack, id, (current) => {
    const age = observedAt - (current.power.observedAt ?? 0);
    const repeats = current.power.source === "no_supply" && age < REPEAT_AFTER_MS;
    if (age < 0 || (repeats && !exact)) return current;
    return { ...current, power: { ...current.power, observed: "off", observedAt, source: "no_supply" } };
  });
}

export function recordDesiredPower(
  ports: InventoryPorts,
  { rack, id }: ComponentAddress,
  desired: OnOff,
): Promise<Component | undefined> {
  return updateComponent(ports, rack, id, (current) => ({ ...current, power: { ...current.power, desired } }));
}
