import { drawsPower, hasNvos, isManagedType } from "../../hardware/types.ts";
import { type Component, isManaged } from "../components/components.ts";
import { foldRef } from "../components/refs.ts";
import { placeOf } from "../components/slot-history.ts";
import { hasBmc } from "../names.ts";
import type { ComponentSpec } from "../shapes/rack-spec.ts";
import { changesRecord, displacedBy, type Entry, type ImportPlan } from "./plan.ts";
import type { ComponentChange, ImportResult } from "./result.ts";

export type Tenants = Record<"tenants" | "tenantsUnknown", readonly { id: string }[]>;

function change(action: ComponentChange["action"], { id, type, name, slot }: ComponentSpec): ComponentChange {
  return { action, id, type, name, slot: slot ?? null, fields: [] };
}

function listChanges({ entries, removed, leaving }: ImportPlan): ComponentChange[] {
  const unreplaced = new Set<Component>(removed);
  const changes = entries.filter(changesRecord).map(({ spec, before, source, fields }): ComponentChange => {
    if (source) return { ...change("move_in", spec), fields, from: source.rack };
    if (before) return { ...change("update", spec), fields };
    const old = [...unreplaced].find((component) => placeOf(component) === placeOf(spec));
    if (!old) return change("add", spec);
    unreplaced.delete(old);
    return { ...change("replace", spec), replaces: { id: old.id, serial: old.serial } };
  });
  return [
    ...changes,
    ...leaving.map((component) => change("move_out", component)),
    ...[...unreplaced].map((component) => change("remove", component)),
  ];
}

function listWarnings(plan: ImportPlan, asked?: Tenants): ImportResult["warnings"] {
  const { entries, removed } = plan;
  const tenants = asked?.tenants ?? displacedBy(plan).filter(({ tenant }) => tenant === "assigned");
  const managed = entries.filter(({ spec }) => isManaged(spec));
  const sharing = (trait: (spec: ComponentSpec) => string | undefined): Entry[] => {
    const traits = managed.map(({ spec }) => trait(spec));
    return managed.filter((_, at) => traits[at] && traits.some((other, there) => there !== at && other === traits[at]));
  };
  const isNew = ({ before, nicoId }: Entry): boolean => !before?.registered && !(before?.nicoId ?? nicoId);
  const ids = (found: readonly Entry[]): string[] => found.map(({ spec }) => spec.id);

  const warnings: [code: string, components: string[], message: string][] = [
    [
      "no_bmc",
      ids(entries.filter(({ spec }) => !hasBmc(spec) && isManagedType(spec.type))),
      "No host BMC: kept as inventory only, and no operation will touch it",
    ],
    [
      "no_login",
      ids(managed.filter((entry) => isNew(entry) && !(entry.spec.bmcUser && entry.passwords.bmc))),
      "No BMC user or password: ingestion fails unless NICo expects it already",
    ],
    [
      "no_nvos",
      ids(managed.filter((entry) => hasNvos(entry.spec) && isNew(entry) && !entry.spec.nvos?.macs.length)),
      "No NVOS MAC: NICo cannot power or update a switch that is registered without one",
    ],
    [
      "no_slot",
      ids(managed.filter(({ spec }) => drawsPower(spec) && spec.slot === undefined)),
      "No slot: a leak in this rack shuts down every tray that is not known to be above it",
    ],
    ["shared_slot", ids(sharing((spec) => (spec.slot === undefined ? undefined : placeOf(spec)))), "Shares its slot"],
    ["shared_name", ids(sharing(({ name }) => foldRef(name))), "Shares its name, so that it must be called by its MAC"],
    ["shared_serial", ids(sharing(({ serial }) => foldRef(serial))), "Shares its serial"],
    [
      "passwords_not_stored",
      ids(entries.filter(({ passwordsIgnored }) => passwordsIgnored)),
      "Registered with NICo already, so its passwords are not stored again (see --store-passwords)",
    ],
    [
      "differs_from_nico",
      ids(entries.filter(({ outdatesNico }) => outdatesNico)),
      "NICo keeps the values that it was registered with; change its expected record there as well",
    ],
    [
      "hold_dropped",
      removed.filter(({ hold }) => hold).map(({ id }) => id),
      "Held, and removed: its report will be taken out of NICo, and the hold stays with the slot",
    ],
    ["hold_kept", ids(entries.filter(({ hold }) => hold)), "Takes over the hold of its slot, until it is released"],
    [
      "tenant_removed",
      tenants.map(({ id }) => id),
      "Has a tenant, and is removed, moved or retyped: its rack's guards and leak response will not know of it",
    ],
    [
      "tenant_unknown",
      asked?.tenantsUnknown.map(({ id }) => id) ?? [],
      "Is removed, moved or retyped, and NICo does not show whether it has a tenant",
    ],
  ];
  return warnings
    .filter(([, found]) => found.length > 0)
    .map(([code, components, message]) => ({ code, message, components }));
}

export function describePlan(plan: ImportPlan, isNewRack: boolean, dryRun: boolean, tenants?: Tenants): ImportResult {
  const changes = listChanges(plan);
  const isChanged = changes.length > 0 || plan.fields.length > 0;
  return {
    name: plan.spec.name,
    dryRun,
    outcome: isNewRack ? "created" : isChanged ? "updated" : "unchanged",
    fields: plan.fields,
    changes,
    unchanged: plan.entries.filter((entry) => !changesRecord(entry)).length,
    warnings: listWarnings(plan, tenants),
  };
}
