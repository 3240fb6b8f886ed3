// Which of our columns each heading of a sheet names.
import { normaliseMac } from "../../shared/inventory/names.ts";
import { COLUMNS, type Grid, LABEL_PREFIX } from "./columns.ts";

type Names = Record<string, string[]>;

/** "Tray kW", "Rated kW (tray)", "kW per tray" and the like. Without the unit, a column may hold watts. */
const ratingsOf = (...nouns: string[]): string[] =>
  nouns.flatMap((noun) =>
    ["kw", "ratedkw", "ratingkw", "powerkw", "ratedpowerkw"].flatMap((kw) => [noun + kw, kw + noun, `${kw}per${noun}`]),
  );

/** What vendors and NICo call our columns, in lower case with nothing but letters and digits. */
const OTHER_NAMES: Names = {
  rack: ["rackname", "rackid", "rackno", "racknr", "racknumber"],
  type: ["componenttype", "devicetype"],
  name: ["componentname", "devicename", "hostname"],
  serial: ["serialnumber", "serialno", "sn", "chassisserial", "chassisserialnumber", "chassissn"],
  slot: ["slotid", "slotnumber", "slotno"],
  bmc_mac: ["bmcmacaddress", "bmcmacaddr", "ipmimac", "ipmimacaddress"],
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
  rated_kw_compute: ratingsOf("compute", "tray", "computetray"),
  rated_kw_nvswitch: ratingsOf("nvswitch", "switch", "switchtray", "nvlswitch", "nvlinkswitch"),
  shed_order: ["loadshedorder", "sheddingorder", "loadsheddingorder", "shedsequence"],
};

/** Read only if no other heading names the column. */
const SECOND_CHOICES: Names = {
  slot: ["positionu", "uposition", "rackpositionu", "u", "ru", "racku", "rackunit", "startu", "ulocation"],
  bmc_ip: ["oobip", "ipmiip", "ipmiipaddress"],
  bmc_user: ["ipmiuser", "ipmiusername"],
  bmc_password: ["ipmipassword"],
};

/** Words that have this meaning only beside a role, as in NetBox. There, the type is the model. */
const BESIDE_A_ROLE: Names = {
  slot: ["position"],
  model: ["type", "devicetype"],
  datacenter: ["site"],
  room: ["location"],
};

const squash = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

const BY_HEADING = new Map(
  COLUMNS.flatMap((column) => [squash(column), ...(OTHER_NAMES[column] ?? [])].map((name) => [name, column] as const)),
);

/** NetBox's prefix for a custom field, and a unit or remark after the name. */
const TRIMMINGS = /^cf_|[([](r?u|required|optional)[)\]]$/gi;

/** The column that a heading names, whatever its case, spacing and punctuation. */
export function columnOf(heading: string): string | undefined {
  const [, word, key] = /^(label)\s*:\s*(.*)$/i.exec(heading.trim()) ?? [];
  // A label's key has a case of its own, unless the whole header has been put in capitals.
  if (key !== undefined) return LABEL_PREFIX + (word === "label" ? key : key.toLowerCase());
  if (SECOND_CHOICES.slot?.includes(squash(heading))) return undefined;
  return BY_HEADING.get(squash(heading.trim().replace(TRIMMINGS, "")));
}

export interface Header {
  columns: (string | undefined)[];
  /** The kind of component is under Role. Such a list has all of a site's devices. */
  byRole: boolean;
}

const UNIT = /^(r?u ?)?\d{1,2}([.,]\d+)?( ?r?u)?( ?- ?(r?u)?\d{1,2})?$/i;

/** Whether a column holds rack units, and whether they differ within a rack, as a rack's own position cannot. */
function unitsUnder(body: Grid, at: number, rackAt: number): { areUnits: boolean; differ: boolean } {
  const given = body.filter((raw) => raw[at]?.trim() && raw.some(normaliseMac));
  const [cell, rack] = [at, rackAt].map((column) => given.map((raw) => raw[column]?.trim() ?? "")) as [
    string[],
    string[],
  ];
  return {
    areUnits: cell.filter((text) => UNIT.test(text)).length * 2 > cell.length,
    differ: cell.some(
      (text, row) => /u/i.test(text) || (row > 0 && text !== cell[row - 1] && [rack[row - 1], ""].includes(rack[row])),
    ),
  };
}

/** `typesUnder` counts the cells of a column that name a type of component. */
export function readHeader(headings: readonly string[], body: Grid, typesUnder: (at: number) => number): Header {
  const columns = headings.map(columnOf);
  const find = (names: string[]): number =>
    headings.findIndex((heading, at) => !columns[at] && names.includes(squash(heading)));

  const [role, type] = [find(["role", "devicerole"]), columns.indexOf("type")];
  const byRole = role >= 0 && (typesUnder(type) === 0 || typesUnder(role) > typesUnder(type));
  if (byRole && type >= 0) columns[type] = undefined;
  if (byRole) columns[role] = "type";
  for (const [column, names] of [SECOND_CHOICES, byRole ? BESIDE_A_ROLE : {}].flatMap(Object.entries<string[]>)) {
    const at = find(names);
    if (at >= 0 && !columns.includes(column)) columns[at] = column;
  }
  // These two headings can mean either position, so their cells decide.
  for (const at of [find(["position", "pos"]), columns.indexOf("rack_position")]) {
    if (at < 0 || headings[at] === "rack_position") continue;
    const { areUnits, differ } = unitsUnder(body, at, columns.indexOf("rack"));
    if (areUnits && (differ || !columns[at])) columns[at] = columns.includes("slot") ? undefined : "slot";
  }
  return { columns, byRole };
}
