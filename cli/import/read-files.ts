import { extname } from "node:path";
import { InputError } from "../../shared/platform/input.ts";
import { decode, inputName, readInput } from "../frame/read-input.ts";
import { readCsv } from "./csv.ts";
import { readJsonRacks, readYamlRacks } from "./documents.ts";
import type { SheetOptions } from "./sheet.ts";
import { joinSources, onlyProblem, type Sources } from "./sources.ts";
import { readWorkbook } from "./workbook.ts";

export const FORMATS = ["json", "yaml", "csv", "xlsx"] as const;
type Format = (typeof FORMATS)[number];

export interface ReadOptions extends SheetOptions {
  format?: Format;
  /** For a file with no byte-order mark. Default UTF-8. */
  encoding?: string;
}

const MOST_FILE_MB = 64;

const TEXT_READERS = { json: readJsonRacks, yaml: readYamlRacks, csv: readCsv };

const BY_EXTENSION: Record<string, Format> = {
  ".json": "json",
  ".yaml": "yaml",
  ".yml": "yaml",
  ".csv": "csv",
  ".tsv": "csv",
  ".txt": "csv",
  ".xlsx": "xlsx",
  ".xlsm": "xlsx",
};

export const formatOf = (file: string): Format | undefined => BY_EXTENSION[extname(file).toLowerCase()];

async function readOne(path: string, stdin: NodeJS.ReadableStream, options: ReadOptions): Promise<Sources> {
  const { encoding, format = formatOf(path) } = options;
  const file = inputName(path);
  try {
    const bytes = await readInput(path, stdin, MOST_FILE_MB);
    if (!format) throw new InputError("its name does not tell its format. Pass --format, or save it as .xlsx or CSV");
    if (format === "xlsx") return await readWorkbook(file, bytes, options);
    const advice = "Save it as UTF-8, or pass its encoding, such as --encoding windows-1252";
    return TEXT_READERS[format](file, decode(bytes, encoding, advice), options);
  } catch (error) {
    if (error instanceof InputError) return onlyProblem(error.where(file), error.message);
    throw error;
  }
}

/** `-` is standard input. What is wrong with a file is in the result, and never thrown. */
export async function readFiles(
  paths: readonly string[],
  stdin: NodeJS.ReadableStream,
  options: ReadOptions,
): Promise<Sources> {
  const all: Sources[] = [];
  for (const path of new Set(paths)) all.push(await readOne(path, stdin, options));
  return joinSources(all);
}
