// Checks every rack of an import before it stores any, so that a problem anywhere stores nothing.
import pMap from "p-map";
import { type ApiClient, ApiError } from "../../client/index.ts";
import { plural } from "../../client/words.ts";
import type { ImportResult } from "../../shared/inventory/import/result.ts";
import type { Cli } from "../frame/cli.ts";
import { CliError, EXIT, interrupted, toCliError } from "../frame/errors.ts";
import { clean } from "../frame/text.ts";
import { assemble, locate, type RackImport, rackNamesIn } from "./assemble.ts";
import { findingText } from "./preview.ts";
import { CALLS_AT_ONCE, fetchStored, type PutFlags, putRack } from "./rack-api.ts";
import type { Finding, Sources } from "./sources.ts";

export interface ImportFlags extends Omit<PutFlags, "dryRun"> {
  merge?: boolean;
}

export interface Previewed {
  rack: RackImport;
  result: ImportResult;
}

const inFileOrder = new Intl.Collator("en", { numeric: true }).compare;

function refusal(found: readonly Finding[]): CliError {
  const problems = [...found].sort((a, b) => inFileOrder(a.where, b.where));
  const lines = [`${plural(problems.length, "problem")}, so nothing was stored`, ...problems.map(findingText)];
  const failure = { status: EXIT.badInput, code: "invalid_import", details: { problems } };
  return new CliError(lines.map(clean).join("\n"), failure);
}

async function dryRun(api: ApiClient, rack: RackImport, flags: ImportFlags, problems: Finding[]): Promise<Previewed[]> {
  try {
    return [{ rack, result: await putRack(api, rack, { ...flags, dryRun: true }) }];
  } catch (error) {
    if (!(error instanceof ApiError && error.problem && [400, 409, 413].includes(error.status))) throw error;
    const fields = error.problem.errors ?? [{ path: [], message: error.message }];
    problems.push(...fields.map((field) => locate(rack, field)));
    return [];
  }
}

/** What each rack's import would change. Throws with every problem of the files, and of the site's answer to them. */
export async function previewImport(cli: Cli, sources: Sources, flags: ImportFlags): Promise<Previewed[]> {
  const stored = await cli
    .api()
    .then((api) => fetchStored(api, rackNamesIn(sources)))
    .catch((error) => {
      // Mistakes in a file can be told without the API.
      const { problems } = assemble(sources, new Map());
      throw problems.length > 0 && !cli.signal.aborted ? refusal(problems) : error;
    });
  const api = await cli.api();
  const { racks, problems } = assemble(sources, stored, flags.merge);
  const preview = (rack: RackImport): Promise<Previewed[]> => dryRun(api, rack, flags, problems);
  const previews = (await pMap(racks, preview, { concurrency: CALLS_AT_ONCE, signal: cli.signal })).flat();
  if (problems.length > 0) throw refusal(problems);
  return previews;
}

/** Stores the racks that change. After a failure or Ctrl-C it starts no other, and says which are done. */
export async function applyImport(
  cli: Cli,
  previews: readonly Previewed[],
  flags: ImportFlags,
): Promise<ImportResult[]> {
  const api = await cli.api();
  const done = new Map<string, ImportResult>();
  let failure: unknown;
  const store = async ({ rack }: Previewed): Promise<void> => {
    if (cli.signal.aborted) failure ??= interrupted();
    if (failure) return;
    try {
      done.set(rack.name, await putRack(api, rack, { ...flags, dryRun: undefined }));
    } catch (error) {
      failure ??= toCliError(error, { hints: [`It happened at rack ${rack.name}.`] });
    }
  };

  const changed = previews.filter(({ result }) => result.outcome !== "unchanged");
  const moving = changed.filter(({ rack }) => rack.takeFrom.length + rack.leaving.length > 0);
  // Racks that trade components take each other's leases, so they go one at a time.
  await pMap(moving, store, { concurrency: 1 });
  await pMap(
    changed.filter((preview) => !moving.includes(preview)),
    store,
    { concurrency: CALLS_AT_ONCE },
  );
  if (failure) {
    const hint = `${done.size} of ${plural(changed.length, "rack")} stored. Run the same import again to finish.`;
    throw toCliError(failure, { hints: [hint], details: { stored: [...done.keys()] } });
  }
  return previews.map(({ result }) => done.get(result.name) ?? { ...result, dryRun: false });
}
