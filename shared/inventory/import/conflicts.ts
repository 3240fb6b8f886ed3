// Why a well-formed manifest may not be imported now.
import type { Component } from "../components/components.ts";
import { latchOver, replaces } from "../latches/latches.ts";
import type { FieldNote } from "../manifest/field-errors.ts";
import type { Entry, ImportOptions, ImportPlan, StoredState } from "./plan.ts";

const MOST_SECRET_BYTES = 65_536;

const label = ({ name, id }: Component): string => `${name} (${id})`;

export function claimedElsewhere(id: string, rack: string): string {
  return `the MAC ${id} is in rack ${rack}. To move it, import both racks together`;
}

function underTask(component: Component, state: StoredState, what: string): string | undefined {
  const task = state.racks.get(component.rack)?.running.find(({ components }) => components.includes(component.id));
  return task && `${label(component)} cannot be ${what} while operation ${task.operationId} is running on it`;
}

function entryConflict(
  { spec, before, source }: Entry,
  state: StoredState,
  options: ImportOptions,
): string | undefined {
  if (source && !options.takeFrom?.includes(source.rack)) return claimedElsewhere(spec.id, source.rack);
  const record = source ?? before;
  if (!record || (!source && record.slot === spec.slot && record.type === spec.type)) return undefined;

  const latches = state.racks.get(record.rack)?.latches ?? [];
  if (latchOver(latches, record) && (source || !latchOver(latches, spec))) {
    return `${label(record)} is under a leak latch in rack ${record.rack}, and cannot be moved until that is cleared`;
  }
  if (record.type !== spec.type && (record.hold || record.holdReport)) {
    return `${label(record)} is held. Release it before changing its type`;
  }
  return underTask(record, state, "moved");
}

/** Only what is in the inventory is kept off, so latched hardware leaves it only by being replaced. */
function removalConflict(component: Component, { entries }: ImportPlan, state: StoredState): string | undefined {
  const isReplaced = entries.some(({ spec, before }) => before?.rack !== component.rack && replaces(spec, component));
  if (!isReplaced && latchOver(state.racks.get(component.rack)?.latches ?? [], component)) {
    return `${label(component)} is under a leak latch. Clear that first, or list its replacement in the same slot`;
  }
  return underTask(component, state, "removed");
}

export function findConflicts(plan: ImportPlan, state: StoredState, options: ImportOptions): FieldNote[] {
  const conflicts: FieldNote[] = [];
  const report = (path: FieldNote["path"], message: string | undefined): void => {
    if (message) conflicts.push({ path, message });
  };
  for (const entry of plan.entries) report(["components", entry.index], entryConflict(entry, state, options));
  for (const component of plan.removed) report(["components"], removalConflict(component, plan, state));

  const [task] = state.racks.get(plan.spec.name)?.running ?? [];
  if (task && plan.fields.some(({ field }) => field === "powerDomain")) {
    report(["powerDomain"], `cannot change while operation ${task.operationId} is running on the rack`);
  }
  if (Buffer.byteLength(JSON.stringify(plan.passwords)) > MOST_SECRET_BYTES) {
    report(["components"], "the passwords are larger together than the 64 KB that a rack's secret holds");
  }
  return conflicts;
}
