// An .xlsx workbook. Every sheet that lists components is read.
import { strFromU8, type UnzipFileInfo, unzipSync } from "fflate";
import readXlsx from "read-excel-file/universal";
import { messageOf } from "../../shared/platform/errors.ts";
import { InputError, limitOf } from "../../shared/platform/input.ts";
import { findHeader, readSheet, type SheetOptions } from "./sheet.ts";
import { joinSources, onlyProblem, type Sources } from "./sources.ts";

const MOST_UNPACKED_MB = 64;
const MOST_CELLS = 20_000_000;
/** A spreadsheet keeps this many digits of a number. */
const DIGITS = 15;

/** The library has no limits. It unpacks everything, and fills each sheet out to its furthest cell. */
function checkSize(bytes: Uint8Array): void {
  let unpacked = 0;
  const filter = ({ name, size, originalSize }: UnzipFileInfo): boolean => {
    unpacked += Math.max(size, originalSize);
    if (unpacked <= MOST_UNPACKED_MB * 1024 * 1024) return name.endsWith(".xml");
    throw new InputError(`unpacks to more than ${limitOf(MOST_UNPACKED_MB, "MB")}`);
  };
  let cells = 0;
  for (const part of Object.values(unzipSync(bytes, { filter }))) {
    let [width, height] = [0, 0];
    for (const [, letters = "", row] of strFromU8(part).matchAll(/[<:]c [^<>]*?\br="([A-Z]+)(\d+)"[^<>/]*>/g)) {
      const column = [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
      [width, height] = [Math.max(width, column), Math.max(height, Number(row))];
    }
    cells += width * height;
  }
  if (cells > MOST_CELLS) {
    throw new InputError(`spans more than ${limitOf(MOST_CELLS, "cells")}. Delete what is far from the table`);
  }
}

/** As the spreadsheet would write it to CSV, where a number that has lost digits shows by its exponent. */
function asText(cell: unknown): string {
  if (cell instanceof Date) return cell.toJSON()?.slice(0, 10) ?? "#NUM!";
  if (typeof cell === "boolean") return String(cell).toUpperCase();
  if (typeof cell !== "number") return String(cell ?? "");
  return cell < 10 ** DIGITS ? String(Number(cell.toPrecision(DIGITS))) : cell.toExponential();
}

export async function readWorkbook(file: string, bytes: Uint8Array, options: SheetOptions): Promise<Sources> {
  let read: Awaited<ReturnType<typeof readXlsx<number>>>;
  try {
    checkSize(bytes);
    read = await readXlsx(bytes, { trim: false });
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`is not an .xlsx workbook, or is damaged or has a password (${messageOf(error)})`);
  }
  const sheets = read.map(({ sheet, data }) => {
    const grid = data.map((row) => row.map(asText));
    return { where: `${file} sheet ${sheet}`, grid, named: findHeader(grid).named };
  });
  const lists = sheets.filter(({ named }) => named.includes("bmc_mac"));
  if (lists.length === 0) {
    // The sheet that comes nearest says what is missing.
    const [nearest] = sheets.toSorted((a, b) => b.named.length - a.named.length);
    return nearest ? readSheet(nearest.where, nearest.grid, options) : onlyProblem(file, "has no sheet");
  }
  const sources = joinSources(lists.map(({ where, grid }) => readSheet(where, grid, options)));
  for (const { where } of sheets.filter((sheet) => sheet.grid.length > 0 && !lists.includes(sheet))) {
    sources.notes.push({ where, message: "not read (no bmc_mac column)" });
  }
  return sources;
}
