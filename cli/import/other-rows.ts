// The rows of a sheet that are no components of a rack. Each is named in a warning.
import { componentTypeSchema, typeSpelled } from "../../shared/hardware/types.ts";
import { componentType } from "../../shared/inventory/manifest/fields.ts";
import { normaliseMac } from "../../shared/inventory/names.ts";
import { type Cells, NO_BMC } from "./columns.ts";

const TOTAL = /^((sub-?|grand )?totals?|sum|count|average)\b|\b((sub-?)?total|count):?$/i;
const NUMBER = /^[\d\s.,]+$/;
/** What a row of hints shows for a MAC. */
const PATTERN_MACS = ["aa:bb:cc:dd:ee:ff", "00:11:22:33:44:55", "00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff"];
const DATE = /^\d{1,4}-\w{1,3}-\d{1,4}$/;

export const isType = (cell?: string): boolean => componentType.safeParse(cell).success;

export function isRealMac(cell: string): boolean {
  const mac = normaliseMac(cell);
  return !!mac && !PATTERN_MACS.includes(mac);
}

function resemblesMac(cell: string): boolean {
  const digits = cell.replace(/[:. -]/g, "");
  return !normaliseMac(cell) && /^\w{9,14}$/.test(digits) && digits.replace(/[0-9a-f]/gi, "").length <= 2;
}

/** One word with a digit, which is neither a count nor a date. */
const resemblesSerial = (cell: string): boolean => /^(?=.*\d)(?!\d{1,4}$)[\w-]+$/.test(cell) && !DATE.test(cell);

const resemblesType = (cell: string): boolean =>
  componentTypeSchema.options.some((type) => typeSpelled(cell).startsWith(type.slice(0, 5)));

interface Place {
  /** All of the row's cells that are not empty, read or not. */
  filled: readonly string[];
  /** It is before the first component, or after the last. */
  isOutside: boolean;
  /** The racks that components name. */
  racks: ReadonlySet<string>;
  byRole: boolean;
}

/** Why a row is left out. A row in doubt is not, and so is refused if it is no component. */
export function whyLeftOut(cells: Cells, { filled, isOutside, racks, byRole }: Place): string | undefined {
  const { type = "", rack, slot = "", serial = "", bmc_mac = "" } = cells;
  // In a list of all of a site's devices, an empty rack means none.
  if (byRole && isType(type) && rack === "" && !slot) return "in no rack";
  if (bmc_mac.toLowerCase() === NO_BMC || filled.some(isRealMac) || resemblesMac(bmc_mac)) return undefined;

  const isTotal = filled.some((cell) => TOTAL.test(cell)) || filled.every((cell) => NUMBER.test(cell));
  if (isType(type))
    return TOTAL.test(filled[0] ?? "") && !/\p{L}/u.test(serial) && !resemblesSerial(serial) ? "a total" : undefined;
  if (byRole && type && !bmc_mac && !isTotal) return "no BMC, and a role that is no type of component";
  if (isTotal) return "a total";
  if (filled.length === 1) return "a remark";
  const mayBeComponent =
    racks.has(rack ?? "") || resemblesType(type) || resemblesSerial(serial) || (!!type && NUMBER.test(slot));
  return isOutside && !mayBeComponent ? "no type and no MAC, above or below the components" : undefined;
}
