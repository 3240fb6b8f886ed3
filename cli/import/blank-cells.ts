// What a row means by leaving its rack or type empty. Every guess is named in a warning.
import type { Grid } from "./columns.ts";
import type { Sources } from "./sources.ts";

const SECTION = /^rack[\s:#]+(?:no\.?\s+)?(\w[\w.-]*)\s*(?:[(:,–-].*)?$/i;

/** The racks that rows such as "Rack a" name, by row. One alone above the components is a title, if `hasOther`. */
export function findSections(grid: Grid, firstComponent: number, hasOther: boolean): Map<number, string> {
  const found = grid.flatMap((raw, index): [number, string][] => {
    const [only = "", another] = raw.map((cell) => cell.trim()).filter(Boolean);
    const name = another ? undefined : SECTION.exec(only)?.[1];
    return name ? [[index, name]] : [];
  });
  return new Map(hasOther && found.every(([index]) => index < firstComponent) ? [] : found);
}

/** A merged cell has its value in its first row only. That is taken to be so if no rack is named twice. */
export function fillMergedRacks(file: string, { rows, notes }: Sources): void {
  const named = rows.map(({ cells }) => cells.rack).filter(Boolean);
  if (!rows[0]?.cells.rack || named.length === rows.length || new Set(named).size < named.length) return;
  for (const [index, { cells }] of rows.entries()) cells.rack ||= rows[index - 1]?.cells.rack;
  notes.push({ where: file, message: "each rack is named once, so a row without one is in the rack above it" });
}

/** If a rack names one type twice running, its cells are not merged, and an empty one was forgotten. */
export function fillMergedTypes(file: string, { rows, notes }: Sources): void {
  const named = rows.map(({ cells }) => cells).filter(({ type }) => type);
  const repeats = named.some(({ rack, type }, at) => rack === named[at - 1]?.rack && type === named[at - 1]?.type);
  if (!rows[0]?.cells.type || named.length === rows.length || repeats) return;
  for (const [index, { cells }] of rows.entries()) cells.type ||= rows[index - 1]?.cells.type;
  notes.push({ where: file, message: "each run of a type is named once, so a row without one has the type above it" });
}

export function fillGivenRack(file: string, { rows, notes }: Sources, rack: string): void {
  const blank = rows.filter(({ cells }) => !cells.rack);
  if (blank.length > 0 && rows.some(({ cells }) => cells.rack && cells.rack !== rack)) {
    notes.push({ where: file, message: `the rows that name no rack are in ${rack}, from --rack` });
  }
  for (const { cells } of blank) cells.rack = rack;
}
