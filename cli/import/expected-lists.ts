// NICo's own lists, such as expected_machines.json. Each covers one type of component, and says nothing of slots.
import { fieldsOf } from "../../shared/inventory/manifest/field-errors.ts";
import { nicoFieldsSchema } from "../../shared/inventory/manifest/nico-fields.ts";
import { formatPath } from "../../shared/platform/errors.ts";
import type { Cells } from "./columns.ts";
import { isRecord, noSources, type Sources } from "./sources.ts";

const SHARED_FIELDS = {
  rack: "rack_id",
  bmc_mac: "bmc_mac_address",
  bmc_user: "bmc_username",
  bmc_password: "bmc_password",
  bmc_ip: "bmc_ip_address",
  name: "metadata.name",
  description: "metadata.description",
};

/** NICo's field for each of our columns. */
const LISTS: Record<string, { type: string; fields: Record<string, string> }> = {
  expected_machines: { type: "compute", fields: { ...SHARED_FIELDS, serial: "chassis_serial_number" } },
  expected_switches: {
    type: "nvswitch",
    fields: {
      ...SHARED_FIELDS,
      serial: "switch_serial_number",
      nvos_macs: "nvos_mac_addresses",
      nvos_user: "nvos_username",
      nvos_password: "nvos_password",
    },
  },
  expected_power_shelves: { type: "powershelf", fields: { ...SHARED_FIELDS, serial: "shelf_serial_number" } },
};

/** The fields that are passed on to NICo, by each name that its files and listings have for them. */
const PASSED_ON = new Map([
  ...Object.keys(nicoFieldsSchema.shape).map((field) => [field, field] as const),
  ["metadata.labels", "labels"],
  ["is_dpf_enabled", "dpf_enabled"],
  ["expected_switch_id", "id"],
  ["expected_power_shelf_id", "id"],
]);
const PAUSE = "default_pause_ingestion_and_poweron";

export const isExpectedList = (document: Record<string, unknown>): boolean =>
  Object.keys(LISTS).some((list) => list in document);

/** Undefined for a value that is no text. A rack id may be a message, and NVOS MACs are a list. */
function asCell(value: unknown): string | undefined {
  if (isRecord(value)) return typeof value.id === "string" ? value.id : undefined;
  if (Array.isArray(value)) return value.every((item) => typeof item === "string") ? value.join(",") : undefined;
  return typeof value === "string" ? value : undefined;
}

function flatten({ metadata, ...entry }: Record<string, unknown>): [string, unknown][] {
  const inner = Object.entries(isRecord(metadata) ? metadata : {}).map(
    ([key, value]) => [`metadata.${key}`, value] as const,
  );
  return Object.entries({ ...entry, ...Object.fromEntries(inner) }).filter(
    ([, value]) => value !== null && value !== "" && !(Array.isArray(value) && value.length === 0),
  );
}

/** The `nico_fields` cell of an entry. Its mistakes are named as the file names them. */
function passedOn(given: [string, unknown][], where: string, { problems }: Sources): string {
  // A listing wraps an id in a message.
  const unwrap = (value: unknown): unknown => (isRecord(value) && "value" in value ? value.value : value);
  const fields = Object.fromEntries(given.map(([field, value]) => [PASSED_ON.get(field), unwrap(value)]));
  const { data, error } = nicoFieldsSchema.safeParse(fields);
  for (const {
    path: [name, ...rest],
    message,
  } of error ? fieldsOf(error) : []) {
    const field = given.find(([field]) => PASSED_ON.get(field) === name)?.[0];
    problems.push({ where: `${where}.${field}${formatPath(["_", ...rest]).slice(1)}`, message });
  }
  return data && given.length > 0 ? JSON.stringify(data) : "";
}

export function readExpectedLists(file: string, document: Record<string, unknown>, rack?: string): Sources {
  const sources = noSources();
  const ignored = new Set<string>();
  let isUnpaused = false;
  for (const [list, { type, fields }] of Object.entries(LISTS)) {
    const entries = document[list] ?? [];
    if (!Array.isArray(entries)) sources.problems.push({ where: `${file} ${list}`, message: "expected a list" });

    for (const [index, entry] of (Array.isArray(entries) ? entries : []).entries()) {
      const where = (column = ""): string => `${file} ${list}[${index}]${fields[column] ? `.${fields[column]}` : ""}`;
      if (!isRecord(entry)) {
        sources.problems.push({ where: where(), message: "expected an object" });
        continue;
      }
      const given = flatten(entry);
      const optional = given.filter(([field]) => PASSED_ON.has(field));
      const cells: Cells = { type, rack, bmc_mac: "", serial: "", nico_fields: passedOn(optional, where(), sources) };
      for (const [field, value] of given.filter(([field]) => !PASSED_ON.has(field))) {
        const column = Object.keys(fields).find((candidate) => fields[candidate] === field);
        if (field === PAUSE) isUnpaused ||= String(value).toLowerCase() !== "true";
        else if (!column) ignored.add(field);
        else if (asCell(value) === undefined)
          sources.problems.push({ where: where(column), message: "expected text, in quotes" });
        else cells[column] = asCell(value);
      }
      sources.rows.push({ cells, where, onlyType: type });
    }
  }
  if (ignored.size > 0) {
    const message = `these fields are not kept, and ingestion will not give them to NICo: ${[...ignored].join(", ")}`;
    sources.notes.push({ where: file, message });
  }
  if (isUnpaused) {
    const message = `${PAUSE} is always given to NICo as true, so that bring-up can pace the trays' power`;
    sources.notes.push({ where: file, message });
  }
  if (sources.rows.length + sources.problems.length === 0)
    sources.problems.push({ where: file, message: "lists nothing" });
  return sources;
}
