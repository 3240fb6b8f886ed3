// What files are read into, before they meet what is stored.
import type { FieldNote } from "../../shared/inventory/manifest/field-errors.ts";
import type { Cells } from "./columns.ts";

/** A problem or a remark, with its place in a file. It never quotes a value that could be a password. */
export interface Finding {
  where: string;
  message: string;
}

/** One component from a file that lists components and not racks. */
export interface Row {
  /** A column that the file lacks is absent, and keeps its stored value. An empty cell clears it. */
  cells: Cells;
  /** Points at the row, or at one of its cells. */
  where(column?: string): string;
  /** The file lists only this type, so the rack's other components stay. */
  onlyType?: string;
}

/** One rack's manifest, not yet checked. */
export interface Draft {
  name: string;
  manifest: Record<string, unknown>;
  /** Points at the place in a file that a path in the manifest came from. */
  where(path: FieldNote["path"]): string;
}

export interface Sources {
  drafts: Draft[];
  rows: Row[];
  problems: Finding[];
  notes: Finding[];
}

export const noSources = (): Sources => ({ drafts: [], rows: [], problems: [], notes: [] });

export const onlyProblem = (where: string, message: string): Sources => ({
  ...noSources(),
  problems: [{ where, message }],
});

export function joinSources(all: readonly Sources[]): Sources {
  return {
    drafts: all.flatMap(({ drafts }) => drafts),
    rows: all.flatMap(({ rows }) => rows),
    problems: all.flatMap(({ problems }) => problems),
    notes: all.flatMap(({ notes }) => notes),
  };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
