// Whether one command may go to one component. The dry run, preflight and the worker all ask here.
import { type Latch, latchOver, type Place } from "../../inventory/latches/latches.ts";
import type { ManagedType, PowerSignal } from "../../managers/component.ts";
import type { Presence } from "../../managers/observation.ts";
import { toTimestamp } from "../../platform/clock.ts";
import { type Cause, cause, listSome } from "../outcomes.ts";
import { type PlanAction, stateAfter } from "../plans/plan.ts";

export type Intent = PowerSignal | "firmware" | "open_gate";

export interface Subject extends Place {
  type: ManagedType;
  /** Absent when NICo could not be asked, which a guard takes for the worst case. */
  presence?: Pick<Presence, "tenant" | "flashing" | "flashingUnknown" | "startedUpdate" | "state">;
}

export interface RackFacts {
  /** Every tray of the rack. Only read when `needsHosts` says so. */
  hosts: readonly Subject[];
  latches: readonly Latch[];
  managementPower: "rack" | "external";
  override: boolean;
}

export function intentOf(action: PlanAction): Intent | undefined {
  if (action.kind === "power") return action.signal;
  return action.kind === "firmware" || action.kind === "open_gate" ? action.kind : undefined;
}

const isSignal = (intent: Intent): intent is PowerSignal => intent !== "firmware" && intent !== "open_gate";

export const isDisruptive = (intent: Intent): boolean => intent !== "on" && intent !== "open_gate";

/** NICo powers a host by itself when it flashes or ingests it. */
export const energises = (intent: Intent): boolean => !isSignal(intent) || stateAfter(intent) === "on";

export const cutsSupply = (type: ManagedType, intent: Intent): boolean =>
  type === "powershelf" && isSignal(intent) && intent !== "on";

/** Every tray hangs on the switches and shelves, so their guards look at the trays. */
export const needsHosts = (type: ManagedType, intent: Intent): boolean => type !== "compute" && isDisruptive(intent);

const names = (subjects: readonly Subject[]): string => listSome(subjects.map(({ name }) => name));

export function leakRefusal(subject: Subject, latches: readonly Latch[]): Cause | undefined {
  // The shelves feed the whole busbar, and so whatever is wet.
  const latch = subject.type === "powershelf" ? latches[0] : latchOver(latches, subject);
  if (!latch) return undefined;
  const place = latch.origin?.name ?? "this rack";
  return cause(
    "leak_latched",
    `A leak at ${place} is latched. Inspect it, then clear it with "rackwright leaks clear".`,
  );
}

function tenantRefusal(intent: Intent, subject: Subject, facts: RackFacts): Cause | undefined {
  if (!isDisruptive(intent)) return undefined;
  const hosts = subject.type === "compute" ? [subject] : facts.hosts;
  const assigned = hosts.filter(({ presence }) => presence?.tenant === "assigned");
  if (assigned.length > 0 && subject.type === "compute" && intent === "firmware") {
    const advice = "NICo does not update a tenant's host, even with an override. Exclude it, or wait for its release.";
    return cause("tenant_assigned", `A tenant has ${subject.name}. ${advice}`);
  }
  if (facts.override) return undefined;
  const advice = "An administrator can override this, with a reason.";
  if (assigned.length > 0) {
    const link = subject.type === "compute" ? "" : `, which depends on ${subject.name}`;
    return cause("tenant_assigned", `A tenant has ${names(assigned)}${link}. ${advice}`);
  }
  const unknown = hosts.filter(({ presence }) => presence?.tenant !== "none");
  if (unknown.length === 0) return undefined;
  const state = unknown[0]?.presence?.state;
  const detail = state ? ` (state "${state}")` : "";
  return cause("tenant_unknown", `NICo does not show whether a tenant has ${names(unknown)}${detail}. ${advice}`);
}

function flashingRefusal(intent: Intent, subject: Subject, facts: RackFacts): Cause | undefined {
  if (!isSignal(intent)) return undefined;
  const affected = cutsSupply(subject.type, intent) ? [subject, ...facts.hosts] : [subject];
  const flashing = affected.filter(({ presence }) => presence?.flashing);
  if (flashing.length === 0) return undefined;
  const until = subject.presence?.startedUpdate?.until;
  if (until !== undefined) {
    const wait = `Wait until it reports the new versions, or until ${toTimestamp(until)}.`;
    return cause("flashing", `NICo no longer shows the update of ${subject.name}, which may still be running. ${wait}`);
  }
  return cause("flashing", `Firmware is being written to ${names(flashing)}. Wait until the update has ended.`);
}

export function flashingUnknownRefusal({ name, presence }: Pick<Subject, "name" | "presence">): Cause | undefined {
  if (!presence?.flashingUnknown) return undefined;
  const message = `NICo cannot say whether ${name} is being updated: ${presence.flashingUnknown}.`;
  return cause("flashing_unknown", `${message} Check its component manager: NSM, PSM or RMS.`);
}

function shelfRefusal(intent: Intent, subject: Subject, facts: RackFacts): Cause | undefined {
  if (!cutsSupply(subject.type, intent) || facts.managementPower === "external") return undefined;
  return cause(
    "management_power",
    "The shelves may feed the rack's management switch, and then nothing could switch them on again. " +
      'If they do not, import the rack with managementPower "external".',
  );
}

/** Every cause for which the command may not be sent. */
export function refusalsFor(intent: Intent, subject: Subject, facts: RackFacts): Cause[] {
  return [
    energises(intent) ? leakRefusal(subject, facts.latches) : undefined,
    tenantRefusal(intent, subject, facts),
    flashingRefusal(intent, subject, facts),
    flashingUnknownRefusal(subject),
    shelfRefusal(intent, subject, facts),
  ].filter((refusal) => refusal !== undefined);
}

/** For a shelf that is about to go off. `live` are the trays and switches that do not read off. */
export function loadRefusal(live: readonly Pick<Subject, "name">[]): Cause | undefined {
  if (live.length === 0) return undefined;
  const list = listSome(live.map(({ name }) => name));
  return cause("load_still_on", `Shelves go off only when everything else reads off, and these do not: ${list}.`);
}

/** Several causes as one, under the code of the first. */
export function joinCauses(causes: readonly Cause[]): Cause | undefined {
  const [first] = causes;
  return first && cause(first.code, [...new Set(causes.map(({ message }) => message))].join(" "));
}
