// Changes that a manager makes in NICo, describes as an `Undo`, and can put back itself.
import { type BeforeChange, mergeUndo, type Undo, undoSchema } from "../../managers/undo.ts";
import type { CommandRecord } from "../state/command.ts";
import type { Attempt } from "./attempt.ts";
import { changeIn, type UndoDefinition, withChange } from "./definitions.ts";

export const nicoUndo = (name: string): UndoDefinition<Undo> => ({
  name,
  change: undoSchema,
  putBack: ({ manager, component }, change) => manager.undo(component, change),
});

export const MARK_UNDO = nicoUndo("mark");

export function withNicoChange(attempt: Attempt, undo: UndoDefinition<Undo>, added: Undo): Partial<CommandRecord> {
  return withChange(attempt, undo, mergeUndo(changeIn(attempt.record, undo) ?? {}, added));
}

/** For a primitive that makes one call for each change. */
export function recordAs(attempt: Attempt, undo: UndoDefinition<Undo>): BeforeChange {
  return async (added) => void (await attempt.lease(withNicoChange(attempt, undo, added), 1));
}
