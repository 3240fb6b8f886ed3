// A rack as rows: which column holds which field of a manifest. Import and export both go by these tables.

import { drawsPower, typesThat } from "../../shared/hardware/types.ts";
import { type ManifestComponent, MOST_DPUS } from "../../shared/inventory/manifest/component.ts";
import type { Manifest } from "../../shared/inventory/manifest/schema.ts";

export type Cells = Record<string, string | undefined>;
export type Path = readonly (string | number)[];

export const LABEL_PREFIX = "label:";
/** In `bmc_mac`: the component has no BMC, and the cell was not just forgotten. */
export const NO_BMC = "none";

export const RACK_COLUMNS: Record<string, Path> = {
  power_domain: ["powerDomain"],
  management_power: ["managementPower"],
  region: ["location", "region"],
  datacenter: ["location", "datacenter"],
  room: ["location", "room"],
  rack_position: ["location", "position"],
  rack_manufacturer: ["info", "manufacturer"],
  rack_model: ["info", "model"],
  rack_serial: ["info", "serial_number"],
  rack_description: ["info", "description"],
  rack_uuid: ["info", "id"],
  rack_profile: ["rackProfile"],
  ...Object.fromEntries(typesThat(drawsPower).map((type) => [`rated_kw_${type}`, ["ratedKw", type]])),
  shed_order: ["shedOrder"],
};

export const COMPONENT_COLUMNS: Record<string, Path> = {
  type: ["type"],
  name: ["info", "name"],
  serial: ["info", "serial_number"],
  slot: ["position", "slot_id"],
  tray_index: ["position", "tray_index"],
  host_id: ["position", "host_id"],
  nvos_user: ["nvos", "user"],
  nvos_password: ["nvos", "password"],
  manufacturer: ["info", "manufacturer"],
  model: ["info", "model"],
  description: ["info", "description"],
  firmware_version: ["firmware_version"],
  nico_id: ["component_id"],
  uuid: ["info", "id"],
};

/** Each BMC has a column for each of its fields: `bmc_mac`, `dpu1_mac` and so on. */
export const BMC_PREFIXES = ["bmc", ...Array.from({ length: MOST_DPUS }, (_, index) => `dpu${index + 1}`)];
export const BMC_FIELDS = ["mac", "ip", "user", "password"] as const;

const FIRST_COLUMNS = ["rack", "type", "name", "serial", "slot", "bmc_mac", "bmc_user", "bmc_password", "bmc_ip"];

/** In the order of an export. */
export const COLUMNS = [
  ...new Set([
    ...FIRST_COLUMNS,
    "nvos_macs",
    ...Object.keys(COMPONENT_COLUMNS),
    ...BMC_PREFIXES.flatMap((prefix) => BMC_FIELDS.map((field) => `${prefix}_${field}`)),
    "nico_fields",
    ...Object.keys(RACK_COLUMNS),
  ]),
];

function cellsAt(source: object, columns: Record<string, Path>): Cells {
  const valueAt = (path: Path): unknown =>
    path.reduce<unknown>((value, key) => (value as Record<string, unknown> | undefined)?.[key], source);
  return Object.fromEntries(Object.entries(columns).map(([column, path]) => [column, valueAt(path)?.toString()]));
}

export function rackCells(manifest: Manifest): Cells {
  const labels = Object.entries(manifest.labels ?? {}).map(([key, value]) => [LABEL_PREFIX + key, value]);
  return { ...cellsAt(manifest, RACK_COLUMNS), ...Object.fromEntries(labels) };
}

export function componentCells(component: ManifestComponent): Cells {
  const { bmcs = [], nvos, nico } = component;
  const inOrder = [bmcs.find(({ type }) => type !== "dpu"), ...bmcs.filter(({ type }) => type === "dpu")];
  const ofBmcs = inOrder.flatMap((bmc, index) =>
    BMC_FIELDS.map((field) => [`${BMC_PREFIXES[index]}_${field}`, bmc?.[field]]),
  );
  return {
    ...cellsAt(component, COMPONENT_COLUMNS),
    ...Object.fromEntries(ofBmcs),
    bmc_mac: inOrder[0]?.mac ?? NO_BMC,
    nvos_macs: nvos?.macs?.join(" "),
    nico_fields: nico && JSON.stringify(nico),
  };
}

export type Grid = readonly (readonly string[])[];
