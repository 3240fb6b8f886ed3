import { normalizeEncoding } from "@exodus/bytes/encoding.js";
import { InvalidArgumentError } from "commander";
import { plural } from "../../client/words.ts";
import type { AdoptionPage } from "../../shared/inventory/adopt/views.ts";
import type { ImportResult } from "../../shared/inventory/import/result.ts";
import { formatPath } from "../../shared/platform/errors.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput } from "../frame/errors.ts";
import { type ChangeOptions, changeOptions, choice, type Define, examples } from "../frame/options.ts";
import { anyNames, keyAndValue, rackNames } from "../operations/request-options.ts";
import { rackNamesIn } from "./assemble.ts";
import { findingText, leakLines, previewLines, totalsText } from "./preview.ts";
import { fetchAdoptable } from "./rack-api.ts";
import { FORMATS, type ReadOptions, readFiles } from "./read-files.ts";
import { applyImport, type ImportFlags, previewImport } from "./run-import.ts";
import { noSources, type Sources } from "./sources.ts";

interface ImportOptions extends ChangeOptions, ImportFlags, Omit<ReadOptions, "rack"> {
  rack?: string[];
  fromNico?: boolean;
}

function encodingName(label: string): string {
  const name = normalizeEncoding(label);
  if (name) return name;
  throw new InvalidArgumentError("Expected an encoding, such as windows-1252, utf-16le or shift_jis.");
}

async function fromFiles(cli: Cli, files: string[], options: ImportOptions): Promise<Sources> {
  const [rack, another] = options.rack ?? [];
  if (files.length === 0) throw badInput("Name a file to import, or pass --from-nico");
  if (another) throw badInput("With files, --rack takes one name");
  const sources = await readFiles(files, cli.terminal.stdin, { ...options, rack });
  if (rack && sources.rows.length > 0 && !rackNamesIn(sources).includes(rack)) {
    sources.problems.push({ where: "--rack", message: "every row names another rack, so it would not be used" });
  }
  return sources;
}

function fromNico({ items, expectedComponents }: AdoptionPage, isWholeSite: boolean): Sources {
  const drafts = items.flatMap(({ name, manifest }) => {
    const where = (path: (string | number)[]): string => `NICo's rack ${name} ${formatPath(path)}`.trimEnd();
    return manifest ? [{ name, manifest, where }] : [];
  });
  const notes = items.flatMap(({ name, notes }) => notes.map((message) => ({ where: `NICo's rack ${name}`, message })));
  const unseen = expectedComponents - drafts.reduce((sum, { manifest }) => sum + manifest.components.length, 0);
  if (isWholeSite && unseen > 0) {
    const message = `expects ${plural(unseen, "more component")}, not ingested or in no rack. Import those from a file`;
    notes.push({ where: "NICo", message });
  }
  if (drafts.length === 0) throw badInput("NICo has no rack to adopt", ...notes.map(findingText));
  return { ...noSources(), drafts, notes };
}

/** Adding is always safe, so only a change to what is stored needs consent. */
const altersStored = ({ fields, changes }: ImportResult): boolean =>
  fields.length > 0 || changes.some(({ action }) => action !== "add");

async function run(cli: Cli, files: string[], options: ImportOptions): Promise<void> {
  if (options.fromNico && files.length > 0) throw badInput("Give files or --from-nico, not both");
  const site = options.fromNico ? await fetchAdoptable(await cli.api(), options.rack) : undefined;
  const sources = site ? fromNico(site, !options.rack) : await fromFiles(cli, files, options);
  const previews = await previewImport(cli, sources, options);
  const planned = previews.map(({ result }) => result);
  cli.say(...previewLines(planned, sources.notes), ...(site ? leakLines(site) : []));

  const leaks = site?.items.flatMap(({ name, leaks }) => leaks.map((leak) => ({ rack: name, ...leak })));
  const report = (racks: ImportResult[], text: string): void =>
    cli.result({ dryRun: options.dryRun ?? false, racks, notes: sources.notes, leaks }, () => ["", text]);
  if (options.dryRun) return report(planned, `Dry run, nothing stored. It would leave ${totalsText(planned)}.`);

  const meetsLeak = planned.some(
    ({ name, outcome }) => outcome !== "unchanged" && leaks?.some(({ rack }) => rack === name),
  );
  if (meetsLeak) await cli.confirm("Adopt these racks, and act on their leaks within seconds?", options);
  else if (planned.some(altersStored)) await cli.confirm("Store these changes?", options);
  const results = await applyImport(cli, previews, options);
  report(results, `${totalsText(results)}.`);
}

export const defineImport: Define = (command, cli) => {
  command
    .argument(
      "[files...]",
      "Flow's rack JSON or YAML, NICo's expected_machines.json, CSV or .xlsx; - is standard input",
    )
    .option("--from-nico", "adopt the racks of the running site instead")
    .option("-r, --rack <name>", "the rack of a file that names none; with --from-nico, only these racks", rackNames)
    .option("--merge", "keep the stored components that the files leave out")
    .option("--force", "remove, move or retype trays although they have, or may have, tenants")
    .option("--store-passwords", "store passwords also for components that NICo has already")
    .option("--replace-latched <refs>", "components under a leak latch that have really been replaced", anyNames)
    .addOption(choice("--format <format>", "the files' format (default: by their names)", FORMATS))
    .option("--encoding <name>", "for files without a byte-order mark (default: utf-8)", encodingName)
    .option("--type <word=type>", "the type that a sheet's own word stands for", keyAndValue("Server=compute"))
    .action((files: string[], options: ImportOptions) => run(cli, files, options));
  changeOptions(command);
  examples(
    command,
    "import examples/rack.json",
    "import delivery.csv --dry-run",
    "import expected_machines.json --rack r001",
    "import --from-nico",
  );
};
