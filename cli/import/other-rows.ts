// The rows of a sheet that are no components of a rack. Each is named in a warning.
import { componentType } from "../../shared/inventory/manifest/fields.ts";
import { normaliseMac } from "../../shared/inventory/names.ts";
import { type Cells, NO_BMC } from "./columns.ts";

const TOTAL = /^((sub-?|grand )?totals?|sum|count|average)\b|\b((sub-?)?total|count):?$/i;
const NUMBER = /^[\d\s.,]+$/;

export const isType = (cell?: string): boolean => componentType.safeParse(cell).success;

interface Place {
  /** All of the row's cells that are not empty, read or not. */
  filled: readonly string[];
  isFirst: boolean;
  byRole: boolean;
}

/** Why a row is left out. A row in doubt is not, and so is refused if it is no component. */
export function whyLeftOut(cells: Cells, { filled, isFirst, byRole }: Place): string | undefined {
  const { type, rack, slot, serial = "", bmc_mac = "" } = cells;
  if (byRole && isType(type) && rack === "" && !slot) return "in no rack";
  if (bmc_mac.toLowerCase() === NO_BMC || filled.some(normaliseMac)) return undefined;

  const isTotal = filled.some((cell) => TOTAL.test(cell)) || filled.every((cell) => NUMBER.test(cell));
  if (isType(type)) return TOTAL.test(filled[0] ?? "") && !/\p{L}/u.test(serial) ? "a total" : undefined;
  if (byRole && type && !bmc_mac && !isTotal) return "no BMC, and a role that is no type of component";
  if (isTotal) return "a total";
  if (filled.length === 1) return "a remark";
  return isFirst && !/\d/.test(filled.join()) ? "units or hints" : undefined;
}
