import pMap from "p-map";
import type { DriftReport } from "../../client/api-client.ts";
import { ago } from "../../client/words.ts";
import { type Drift, type DriftKind, driftKindSchema } from "../../shared/inventory/drift/views.ts";
import { listSome } from "../../shared/operations/outcomes.ts";
import type { Cli } from "../frame/cli.ts";
import { EXIT } from "../frame/errors.ts";
import { section, table } from "../frame/format.ts";
import { choice, type Define, examples } from "../frame/options.ts";
import { type Line, styled } from "../frame/text.ts";
import { rackNames } from "../operations/request-options.ts";

const READS_AT_ONCE = 8;

const ADVICE: Record<DriftKind, string> = {
  missing: "check the hardware, or import the rack as it is now",
  unexpected: "add it to its rack's file and import that, or run: rackwright import --from-nico",
  moved: "put it back, or import the rack as it is now. A leak shutdown goes by the imported slots",
  firmware: "rackwright firmware update --component NAME",
  power: "rackwright power on|off --component NAME",
};

/** The findings of the named racks, or of the whole site. */
export async function readDrift(
  cli: Cli,
  racks: readonly string[] | undefined,
  kind?: DriftKind,
): Promise<DriftReport> {
  const api = await cli.api();
  const [first, ...others] = new Set(racks);
  const report = await api.drift({ rack: first, kind });
  const more = await pMap(others, (rack) => api.drift({ rack, kind }), { concurrency: READS_AT_ONCE });
  const all = [report, ...more];
  const notCompared = all.flatMap((each) => each.notCompared ?? []);
  return { ...report, items: all.flatMap(({ items }) => items), notCompared };
}

/** How old the findings are, and which cannot be trusted. */
export function freshnessLines({ syncedAt, stale }: DriftReport): Line[] {
  const warnings = stale.map(({ type, syncedAt: at, error }): Line => {
    const subject = type === "unknownBmcs" ? "the search for unknown BMCs" : type;
    const since = at ? `last synced ${ago(at)}` : "never synced";
    return styled("yellow", `Stale: ${subject}, ${since}${error ? `: ${error.message}` : ""}`);
  });
  return warnings.length > 0 || !syncedAt ? warnings : [styled("dim", `Synced ${ago(syncedAt)}.`)];
}

const UNCOMPARED = { not_synced: "Not synced yet", not_brought_up: "Not brought up yet" };

function notComparedLines({ notCompared = [] }: DriftReport): Line[] {
  return Object.entries(UNCOMPARED).flatMap(([wanted, words]) => {
    const racks = notCompared.filter(({ reason }) => reason === wanted).map(({ rack }) => rack);
    return racks.length > 0 ? [styled("yellow", `${words}, in whole or in part: ${listSome(racks, 10)}`)] : [];
  });
}

function driftLines(report: DriftReport): Line[] {
  const columns = {
    rack: ({ rack }: Drift) => rack,
    name: ({ name }: Drift) => name,
    type: ({ type }: Drift) => type,
    id: ({ component }: Drift) => component,
    drift: ({ kind }: Drift) => kind,
    detail: ({ message }: Drift) => message,
  };
  const gaps = notComparedLines(report);
  const doubt =
    report.stale.length > 0 ? "the records are not current" : gaps.length > 0 && "not everything can be compared";
  const none = doubt ? `No drift is known, but ${doubt}.` : "No drift.";
  const advice = driftKindSchema.options.flatMap((kind) => {
    const count = report.items.filter((item) => item.kind === kind).length;
    return count > 0 ? [`${count} ${kind}: ${ADVICE[kind]}`] : [];
  });
  return [
    ...table(report.items, columns, none),
    ...section("What to do", advice),
    "",
    ...gaps,
    ...freshnessLines(report),
  ];
}

export const defineDrift: Define = (drift, cli) => {
  drift
    .option("-r, --rack <names...>", "only that of these racks, as in r001 or 'r[001-020]'", rackNames)
    .addOption(choice("-k, --kind <kind>", "only that of this kind", driftKindSchema.options))
    .option("--check", "exit 1 if there is drift, the records are stale, or a rack cannot be compared yet")
    .action(async ({ rack, kind, check }: { rack?: string[]; kind?: DriftKind; check?: boolean }) => {
      const report = await readDrift(cli, rack, kind);
      cli.result(report, () => driftLines(report));
      const { items, stale, notCompared = [] } = report;
      if (check && items.length + stale.length + notCompared.length > 0) cli.exitStatus = EXIT.failed;
    });
  examples(drift, "drift", "drift --rack r001 --kind firmware", "drift --check --json");
};
