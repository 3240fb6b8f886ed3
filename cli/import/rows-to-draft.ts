// Builds a rack's manifest from its rows. What the file has no column for is taken from the stored rack.

import { managedTypeSchema } from "../../shared/hardware/types.ts";
import { componentType } from "../../shared/inventory/manifest/fields.ts";
import type { Manifest } from "../../shared/inventory/manifest/schema.ts";
import { normaliseMac } from "../../shared/inventory/names.ts";
import { readJson } from "../../shared/platform/json.ts";
import {
  BMC_FIELDS,
  BMC_PREFIXES,
  type Cells,
  COMPONENT_COLUMNS,
  componentCells,
  LABEL_PREFIX,
  NO_BMC,
  type Path,
  RACK_COLUMNS,
  rackCells,
} from "./columns.ts";
import type { Draft, Finding, Row } from "./sources.ts";

const typeOf = ({ type }: Cells): string | undefined => componentType.safeParse(type).data;

/** What makes two rows the same component. */
export const identityOf = (cells: Cells): string =>
  normaliseMac(cells.bmc_mac ?? "") ?? `${typeOf(cells)} ${cells.serial || cells.name}`;

/** A value under construction, which remembers the column behind each path. */
class Built {
  readonly value: Record<string, unknown> = {};
  private readonly columns = new Map<string, string>();

  set(path: Path, column: string, cell: unknown): void {
    for (let length = path.length; length > 0; length--) {
      const key = path.slice(0, length).join("/");
      if (length === path.length || (cell && !this.columns.has(key))) this.columns.set(key, column);
    }
    if (!cell) return;
    let parent: Record<string | number, unknown> = this.value;
    for (const [depth, key] of path.slice(0, -1).entries()) {
      parent[key] ??= typeof path[depth + 1] === "number" ? [] : {};
      parent = parent[key] as typeof parent;
    }
    parent[path.at(-1) ?? ""] = cell;
  }

  columnAt(path: Path): string | undefined {
    return path.length === 0 ? undefined : (this.columns.get(path.join("/")) ?? this.columnAt(path.slice(0, -1)));
  }
}

/** Several MACs in a cell may stand between commas, semicolons or spaces, and one MAC may have spaces in it. */
const splitMacs = (cell: string): string[] =>
  cell.split(/[,;|\n]/).flatMap((part) => (normaliseMac(part) ? [part] : part.split(/\s+/).filter(Boolean)));

/** What is not JSON stays text, which the manifest's schema refuses. */
function objectIn(cell: string): unknown {
  try {
    return readJson(cell);
  } catch {
    return cell;
  }
}

function buildComponent(cells: Cells): Built {
  const built = new Built();
  for (const [column, path] of Object.entries(COMPONENT_COLUMNS)) built.set(path, column, cells[column]);
  built.set(["nvos", "macs"], "nvos_macs", cells.nvos_macs && splitMacs(cells.nvos_macs));
  built.set(["nico"], "nico_fields", cells.nico_fields && objectIn(cells.nico_fields));
  for (const [index, prefix] of BMC_PREFIXES.filter((name) => cells[`${name}_mac`]).entries()) {
    built.set(["bmcs", index, "type"], `${prefix}_mac`, prefix === "bmc" ? "host" : "dpu");
    for (const field of BMC_FIELDS)
      built.set(["bmcs", index, field], `${prefix}_${field}`, cells[`${prefix}_${field}`]);
  }
  return built;
}

/** An empty `bmc_mac` is more likely forgotten than meant, unless the type is inventory only. */
function withoutAbsentBmc(row: Row, problems: Finding[]): Cells {
  const { cells } = row;
  const given = cells.bmc_mac?.toLowerCase() ?? "";
  if (!/^(|n\/?a|none|[-–—])$/.test(given)) return cells;
  if (given !== NO_BMC && managedTypeSchema.safeParse(typeOf(cells)).success) {
    problems.push({ where: row.where("bmc_mac"), message: `is required. Write ${NO_BMC} if it really has no BMC` });
  }
  return { ...cells, bmc_mac: "" };
}

function buildRack(rows: readonly Row[], stored: Manifest | undefined, problems: Finding[]): [Built, Map<string, Row>] {
  const cells = stored ? rackCells(stored) : {};
  const givenBy = new Map<string, Row>();
  for (const row of rows) {
    for (const [column, cell] of Object.entries(row.cells)) {
      if (!(column in RACK_COLUMNS || column.startsWith(LABEL_PREFIX))) continue;
      const first = givenBy.get(column);
      if (!first) cells[column] = cell;
      if (!first && cell) givenBy.set(column, row);
      if (first && cell && cell !== cells[column]) {
        problems.push({
          where: row.where(column),
          message: `differs from ${first.where()}, which is of the same rack`,
        });
      }
    }
  }
  const built = new Built();
  for (const [column, cell] of Object.entries(cells)) {
    built.set(RACK_COLUMNS[column] ?? ["labels", column.slice(LABEL_PREFIX.length)], column, cell);
  }
  return [built, givenBy];
}

/** The stored cells of every component in the import's racks, by identity. */
export function indexStored(stored: ReadonlyMap<string, Manifest>): Map<string, Cells> {
  const all = [...stored].flatMap(([rack, { components }]) =>
    components.map((one) => ({ ...componentCells(one), rack })),
  );
  return new Map(all.map((cells) => [identityOf(cells), cells]));
}

export function rowsToDraft(
  name: string,
  rows: readonly [Row, ...Row[]],
  { stored, storedCells }: { stored?: Manifest; storedCells: ReadonlyMap<string, Cells> },
  problems: Finding[],
): Draft {
  const components = rows.map((row) => {
    const cells = withoutAbsentBmc(row, problems);
    const before = storedCells.get(identityOf(cells));
    // A file with no slots shows a replacement only by the name that it takes over.
    const namesake = stored?.components.find(({ type, info }) => type === typeOf(cells) && info?.name === cells.name);
    const { slot, tray_index, host_id } = (before?.rack === name ? before : namesake && componentCells(namesake)) ?? {};
    return buildComponent({ ...before, slot, tray_index, host_id, ...cells });
  });
  const [rack, givenBy] = buildRack(rows, stored, problems);
  rack.set(["info", "name"], "rack", name);

  return {
    name,
    manifest: { ...rack.value, components: components.map(({ value }) => value) },
    where(path) {
      const [first, index, ...rest] = path;
      if (first === "components" && typeof index === "number") {
        return rows[index]?.where(components[index]?.columnAt(rest)) ?? `rack ${name}`;
      }
      const column = rack.columnAt(path);
      return column ? (givenBy.get(column) ?? rows[0]).where(column) : `rack ${name}`;
    },
  };
}
