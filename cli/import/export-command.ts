import { writeFile } from "node:fs/promises";
import pMap from "p-map";
import { collect } from "../../client/http-client.ts";
import { plural } from "../../client/words.ts";
import type { Manifest } from "../../shared/inventory/manifest/schema.ts";
import { listSome } from "../../shared/operations/outcomes.ts";
import { messageOf } from "../../shared/platform/errors.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput } from "../frame/errors.ts";
import { choice, type Define, examples } from "../frame/options.ts";
import { toJson } from "../frame/text.ts";
import { rackNames } from "../operations/request-options.ts";
import { writeCsv } from "./csv.ts";
import { CALLS_AT_ONCE, fetchManifest } from "./rack-api.ts";
import { formatOf } from "./read-files.ts";

interface ExportOptions {
  rack?: string[];
  format?: "json" | "csv";
  output?: string;
}

async function fetchAll(cli: Cli, wanted?: string[]): Promise<Manifest[]> {
  const api = await cli.api();
  const names = wanted ? [...new Set(wanted)] : (await collect(api.racks())).map(({ name }) => name);
  return pMap(names, (name) => fetchManifest(api, name), { concurrency: CALLS_AT_ONCE });
}

async function run(cli: Cli, { rack, output, format: given }: ExportOptions): Promise<void> {
  const format = given ?? formatOf(output ?? "");
  if (format === "xlsx") throw badInput("Workbooks are not written. Export to a .csv file, which a spreadsheet opens");
  const isCsv = format === "csv";
  if (isCsv && cli.json && !output) throw badInput("With --json, CSV needs a file: add --output FILE");
  const manifests = await fetchAll(cli, rack);
  const empty = manifests.filter(({ components }) => components.length === 0).map(({ info }) => info?.name ?? "");
  if (isCsv && empty.length > 0) cli.note(`CSV has a row for each component, so it leaves out ${listSome(empty, 10)}.`);

  // One named rack comes as a manifest, which is also a body for PUT /v1/racks/{rack}.
  const document = rack?.length === 1 ? manifests[0] : manifests;
  const text = isCsv ? writeCsv(manifests) : `${toJson(document)}\n`;
  if (!output) return void cli.terminal.stdout.write(text);

  // Without the mark, Excel reads UTF-8 in the local code page.
  await writeFile(output, isCsv ? `\ufeff${text}` : text).catch((error) => {
    throw badInput(`Cannot write ${output}: ${messageOf(error)}`);
  });
  cli.result({ output, racks: manifests.length }, () => [`Wrote ${plural(manifests.length, "rack")} to ${output}.`]);
}

export const defineExport: Define = (command, cli) => {
  command
    .option("-r, --rack <names...>", "only these racks, as in r001,r007 or 'r[001-020]'", rackNames)
    .addOption(choice("--format <format>", "default: by the output's name, or else json", ["json", "csv"]))
    .option("-o, --output <file>", "write this file (default: standard output)")
    .action((options: ExportOptions) => run(cli, options));
  examples(command, "export > site.json", "export --rack r001 --format csv", "export --output site.csv");
};
