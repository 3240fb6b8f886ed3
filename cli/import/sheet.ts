// A sheet with one row per component, from CSV or a workbook.
import { typeSpelled } from "../../shared/hardware/types.ts";
import { fillGivenRack, fillMergedRacks, fillMergedTypes, findSections } from "./blank-cells.ts";
import type { Cells, Grid } from "./columns.ts";
import { columnOf, type Header, readHeader } from "./headings.ts";
import { isRealMac, isType, whyLeftOut } from "./other-rows.ts";
import { someOf } from "./preview.ts";
import { noSources, onlyProblem, type Sources } from "./sources.ts";

export interface SheetOptions {
  /** The rack of what names none. It also renames a manifest. */
  rack?: string;
  /** A site's own words for the types. */
  type?: [word: string, type: string][];
}

const REQUIRED = ["type", "serial", "bmc_mac"];
const ADVICE: Record<string, string> = {
  rack: ". Add one, or pass --rack",
  bmc_mac: ". A component is known by its BMC's MAC; in NetBox, export it as a custom field",
};
export const MOST_ROWS_ABOVE_HEADER = 50;

/** Text that a spreadsheet would run as a formula. Export puts a quote before it, and import takes one off. */
export const FORMULA = /^'*[=+\-@\t\r]/;
const EXPONENT = /^\d([.,]\d+)?E\+\d+$/i;
/** What a spreadsheet leaves where the value is gone for good. */
const SPOILT: [RegExp, string][] = [
  [EXPONENT, "a spreadsheet has rounded this to a number. Format the column as text, and enter it again"],
  [/^#(N\/A|REF!|VALUE!|NAME\?|DIV\/0!|NUM!|NULL!)$/, "is a formula's error. Correct it, or empty the cell"],
];
/** How people leave a cell empty where only an address or a number could stand. */
const NOT_APPLICABLE = /^(n\/?a|none|null|[-–—])$/i;
/** Vendors' words, which give way to a site's own. */
const TYPE_WORDS: [word: string, type: string][] = [["Switch Tray", "nvswitch"]];
const SMALL_NUMBERS = ["slot", "tray_index", "host_id"];
const NEVER_TEXT = /^(slot|tray_index|host_id|nvos_macs|\w+_ip|dpu\d_mac|rated_kw_\w+|shed_order)$/;

/** The row that names the most columns. What stands above it is a title. */
export function findHeader(grid: Grid): { index: number; named: string[] } {
  const rows = grid
    .slice(0, MOST_ROWS_ABOVE_HEADER)
    .map((cells, index) => ({ index, named: cells.flatMap((cell) => columnOf(cell) ?? []) }));
  return rows.sort((a, b) => b.named.length - a.named.length)[0] ?? { index: 0, named: [] };
}

function headerProblems({ columns }: Header, rack?: string): string[] {
  const missing = [...(rack ? [] : ["rack"]), ...REQUIRED].filter((column) => !columns.includes(column));
  const repeated = new Set(columns.filter((column, index) => column && columns.indexOf(column) < index));
  return [
    ...missing.map((column) => `the header has no ${column} column${ADVICE[column] ?? ""}`),
    ...[...repeated].map((column) => `two columns of the header both mean ${column}`),
  ];
}

function readCell(column: string, raw: string, options: SheetOptions): string {
  const text = raw.trim();
  if (column.endsWith("_password")) return text;
  if (NEVER_TEXT.test(column) && NOT_APPLICABLE.test(text)) return "";
  if (SMALL_NUMBERS.includes(column) && EXPONENT.test(text)) return String(Number(text.replace(",", ".")));
  if (column === "type") {
    const words = [...(options.type ?? []), ...TYPE_WORDS];
    return words.find(([word]) => typeSpelled(word) === typeSpelled(text))?.[1] ?? text;
  }
  // NetBox gives an address with the length of its network's prefix.
  if (column.endsWith("_ip")) return text.replace(/\/\d{1,3}$/, "");
  // ="0012" is how other tools keep a spreadsheet from dropping the zeros.
  const kept = /^="([^"]*)"$/.exec(text)?.[1];
  return kept ?? (text.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text);
}

export function readSheet(file: string, grid: Grid, options: SheetOptions): Sources {
  const { index: top, named } = findHeader(grid);
  if (named.length < 2) {
    return onlyProblem(file, `no header row was found. It needs the columns rack, ${REQUIRED.join(", ")}`);
  }
  const headings = (grid[top] ?? []).map((heading) => heading.trim());
  const typesUnder = (at: number): number =>
    grid.filter((raw) => isType(readCell("type", raw[at] ?? "", options))).length;
  const header = readHeader(headings, grid.slice(top + 1), typesUnder);
  const { columns, byRole } = header;
  const sources = noSources();
  const { rows, problems, notes } = sources;

  problems.push(
    ...headerProblems(header, options.rack).map((message) => ({ where: `${file} row ${top + 1}`, message })),
  );
  if (problems.length > 0) return sources;
  const ignored = headings.filter((heading, index) => heading && !columns[index]);
  if (ignored.length > 0) notes.push({ where: file, message: `these columns are not read: ${ignored.join(", ")}` });
  const width = headings.findLastIndex(Boolean) + 1;
  const headed = headings.map(columnOf);
  const cellOf = (raw: Grid[number], column: string): string =>
    readCell(column, raw[columns.indexOf(column)] ?? "", options);
  const isComponent = grid.map((raw, index) => index > top && (isType(cellOf(raw, "type")) || raw.some(isRealMac)));
  const [first, last] = [isComponent.indexOf(true), isComponent.lastIndexOf(true)];
  const racks = new Set(grid.flatMap((raw, index) => (isComponent[index] && cellOf(raw, "rack")) || []));
  const sections = findSections(grid, first, !!options.rack || racks.size > 0);
  let section: { rack: string; row: number; isNoted?: boolean } | undefined;
  const leftOut = new Map<string, string[]>();

  for (const [index, raw] of grid.entries()) {
    const opened = sections.get(index);
    if (opened) section = { rack: opened, row: index + 1 };
    const filled = raw.map((cell) => cell.trim()).filter(Boolean);
    const isHeader = filled.length > 1 && raw.every((cell, at) => columnOf(cell) === headed[at]) && raw.some(columnOf);
    const isComment = /^\s*#/.test(raw[0] ?? "") && filled.length === 1;
    if (index <= top || filled.length === 0 || isHeader || isComment) continue;

    const given = columns.flatMap((column, at) => (column ? [[column, raw[at] ?? ""] as const] : []));
    const cells: Cells = Object.fromEntries(given.map(([column, cell]) => [column, readCell(column, cell, options)]));
    const reason = whyLeftOut(cells, { filled, isOutside: index < first || index > last, racks, byRole });
    if (reason) {
      if (opened && racks.size === 0) continue;
      if (!leftOut.get(reason)?.push(String(index + 1))) leftOut.set(reason, [String(index + 1)]);
      continue;
    }

    const where = (column?: string): string =>
      `${file} row ${index + 1}${column ? `, ${headings[columns.indexOf(column)] ?? column}` : ""}`;
    if (raw.slice(width).some((cell) => cell.trim())) {
      const message = `has more cells than the header's ${width}. Put quotes around a value that holds the separator`;
      problems.push({ where: where(), message });
      continue;
    }
    for (const [column, asGiven] of given) {
      const cell = cells[column] ?? "";
      const message = SPOILT.find(([pattern]) => pattern.test(cell))?.[1];
      if (message) problems.push({ where: where(column), message });
      if (column.endsWith("_password") && cell && cell !== asGiven) {
        notes.push({ where: where(column), message: "the spaces around the password are not taken as part of it" });
      }
    }
    if (section && !cells.rack) {
      cells.rack = section.rack;
      const message = `the rows below it that name no rack are in rack ${section.rack}`;
      if (!section.isNoted) notes.push({ where: `${file} row ${section.row}`, message });
      section.isNoted = true;
    }
    rows.push({ cells, where });
  }

  for (const [reason, numbers] of leftOut) {
    const where = `${file} ${numbers.length > 1 ? "rows" : "row"} ${someOf(numbers)}`;
    notes.push({ where, message: `not read (${reason})` });
  }
  if (!byRole) fillMergedRacks(file, sources);
  if (options.rack) fillGivenRack(file, sources, options.rack);
  if (!byRole) fillMergedTypes(file, sources);
  if (byRole && ((rows.length === 0 && leftOut.size > 0) || rows.some(({ cells }) => !isType(cells.type)))) {
    problems.push({ where: file, message: "say which type each of your roles is, as in --type 'Server=compute'" });
  }
  if (rows.length + problems.length === 0) problems.push({ where: file, message: "has no rows below its header" });
  return sources;
}
