// A rack as rows: which column holds which field of a manifest. Import and export both go by these tables.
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
    ...Object.keys(RACK_COLUMNS),
  ]),
];

/** What vendors and NICo call our columns, in lower case with nothing but letters and digits. */
const OTHER_NAMES: Record<string, string[]> = {
  rack: ["rackname", "rackid"],
  type: ["componenttype", "devicetype"],
  name: ["componentname", "devicename", "hostname"],
  serial: ["serialnumber", "serialno", "sn", "chassisserial", "chassisserialnumber", "chassissn"],
  slot: ["slotid", "slotnumber", "slotno"],
  bmc_mac: ["bmcmacaddress", "bmcmacaddr"],
  bmc_ip: ["bmcipaddress"],
  bmc_user: ["bmcusername", "bmclogin"],
  bmc_password: ["bmcpass", "bmcpasswd", "bmcpwd"],
  nvos_macs: ["nvosmac", "nvosmacaddress", "nvosmacaddresses"],
  nvos_user: ["nvosusername"],
  manufacturer: ["vendor"],
  firmware_version: ["firmware"],
  nico_id: ["componentid"],
  datacenter: ["datacentre"],
  dpu1_mac: ["dpumac", "dpubmcmac", "dpu1bmcmac"],
  dpu2_mac: ["dpu2bmcmac"],
};

const squash = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

const BY_HEADING = new Map(
  COLUMNS.flatMap((column) => [squash(column), ...(OTHER_NAMES[column] ?? [])].map((name) => [name, column] as const)),
);

/** The column that a heading names, whatever its case, spacing and punctuation. */
export function columnOf(heading: string): string | undefined {
  const [, word, key] = /^(label)\s*:\s*(.*)$/i.exec(heading.trim()) ?? [];
  if (key === undefined) return BY_HEADING.get(squash(heading));
  // A label's key has a case of its own, unless the whole header has been put in capitals.
  return LABEL_PREFIX + (word === "label" ? key : key.toLowerCase());
}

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
  const { bmcs = [], nvos } = component;
  const inOrder = [bmcs.find(({ type }) => type !== "dpu"), ...bmcs.filter(({ type }) => type === "dpu")];
  const ofBmcs = inOrder.flatMap((bmc, index) =>
    BMC_FIELDS.map((field) => [`${BMC_PREFIXES[index]}_${field}`, bmc?.[field]]),
  );
  return {
    ...cellsAt(component, COMPONENT_COLUMNS),
    ...Object.fromEntries(ofBmcs),
    bmc_mac: inOrder[0]?.mac ?? NO_BMC,
    nvos_macs: nvos?.macs?.join(" "),
  };
}
