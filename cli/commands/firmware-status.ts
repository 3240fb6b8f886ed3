import pMap from "p-map";
import { collect } from "../../client/http-client.ts";
import { pairs } from "../../client/words.ts";
import type { ComponentView } from "../../shared/api/components/views.ts";
import { type ManagedType, managedTypeSchema } from "../../shared/hardware/types.ts";
import type { Versions } from "../../shared/managers/component.ts";
import type { Cli } from "../frame/cli.ts";
import { table } from "../frame/format.ts";
import { choice, type Define, examples } from "../frame/options.ts";
import { type Line, styled } from "../frame/text.ts";
import { rackNames } from "../operations/request-options.ts";
import { freshnessLines, readDrift } from "./drift.ts";

const READS_AT_ONCE = 8;
const NAMES_SHOWN = 3;

interface StatusOptions {
  rack?: string[];
  type?: ManagedType;
  each?: boolean;
}

interface Row extends Pick<ComponentView, "id" | "rack" | "name" | "type" | "firmware"> {
  desired: Versions | null;
  /** `no_target`: the site names no version for it, and nothing shows that it has the wrong one. */
  state: "current" | "outdated" | "flashing" | "no_target" | "unknown";
}

function stateOf({ flashing, firmware }: ComponentView, desired: Versions | null): Row["state"] {
  if (flashing) return "flashing";
  if (Object.keys(firmware).length === 0) return "unknown";
  if (!desired) return "no_target";
  return Object.entries(desired).every(([part, version]) => firmware[part] === version) ? "current" : "outdated";
}

const versionsText = (versions: Versions | null): string =>
  pairs(Object.fromEntries(Object.entries(versions ?? {}).sort()));

const COLUMNS = {
  state: ({ state }: Row): Line => (state === "outdated" ? styled("yellow", state) : state.replace("_", " ")),
  installed: ({ firmware }: Row) => versionsText(firmware),
  desired: ({ desired, state }: Row) => (state === "current" ? null : versionsText(desired)),
};

const NONE = "No components found.";

function eachTable(rows: readonly Row[]): Line[] {
  return table(rows, { rack: (row) => row.rack, name: (row) => row.name, type: (row) => row.type, ...COLUMNS }, NONE);
}

/** One line for all the components that are alike. */
function summaryTable(rows: readonly Row[]): Line[] {
  const groups = new Map<string, Row & { names: string[] }>();
  for (const row of rows) {
    const key = [row.type, row.state, versionsText(row.firmware), versionsText(row.desired)].join("\n");
    const group = groups.get(key) ?? { ...row, names: [] };
    group.names.push(row.name);
    groups.set(key, group);
  }
  return table(
    [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group),
    {
      type: ({ type }) => type,
      count: ({ names }) => names.length,
      ...COLUMNS,
      components: ({ names }) => names.slice(0, NAMES_SHOWN).join(", ") + (names.length > NAMES_SHOWN ? ", ..." : ""),
    },
    NONE,
  );
}

async function showStatus(cli: Cli, { rack: racks, type, each }: StatusOptions): Promise<void> {
  const api = await cli.api();
  const inRack = (rack?: string): Promise<ComponentView[]> => collect(api.components({ rack, type }));
  const components = (await pMap(racks ? new Set(racks) : [undefined], inRack, { concurrency: READS_AT_ONCE })).flat();
  const drift = await readDrift(cli, racks, "firmware");
  const expected = new Map(drift.items.map((item) => [item.component, item.expected?.firmware]));

  const items = components
    .filter(({ managed }) => managed)
    .map((component): Row => {
      const { id, rack, name, firmware } = component;
      const desired = component.desiredFirmware ?? expected.get(id) ?? null;
      return { id, rack, name, type: component.type, firmware, desired, state: stateOf(component, desired) };
    });
  cli.result({ ...drift, items }, () => [...(each ? eachTable : summaryTable)(items), "", ...freshnessLines(drift)]);
}

export const defineFirmwareStatus: Define = (status, cli) => {
  status
    .description("Show installed firmware against the desired versions")
    .option("-r, --rack <names...>", "only that of these racks, as in r001 or 'r[001-020]'", rackNames)
    .addOption(choice("-t, --type <type>", "only that of this type", managedTypeSchema.options))
    .option("--each", "one line for each component")
    .action((options: StatusOptions) => showStatus(cli, options));
  examples(status, "firmware status", "firmware status --rack r001 --type compute --each");
};
