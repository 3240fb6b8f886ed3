// How racks and components are named. The CLI and the console import this too, so it needs nothing but zod.
import { z } from "zod";

/** Safe as it is in a table key, a URL, a secret's name and NICo's rack id. */
export const rackNameSchema = z
  .string({ error: "expected a rack name" })
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/,
    'must be 1 to 64 letters, digits, ".", "_" or "-", starting with a letter or digit',
  );

export const isRackName = (text: string): boolean => rackNameSchema.safeParse(text).success;

const MAC_SPELLINGS = [
  /^[0-9a-f]{12}$/,
  /^[0-9a-f]{2}([:. -][0-9a-f]{2}){5}$/,
  /^[0-9a-f]{4}([:. -][0-9a-f]{4}){2}$/,
  /^[0-9a-f]{6}[:-][0-9a-f]{6}$/,
];
// As `arp` prints it on BSD and macOS.
const MAC_WITHOUT_LEADING_ZEROS = /^[0-9a-f]{1,2}(:[0-9a-f]{1,2}){5}$/;

/** A MAC in any usual spelling, as lower case with colons. Undefined if the text is no MAC. */
export function normaliseMac(text: string): string | undefined {
  const lower = text.trim().toLowerCase();
  if (MAC_WITHOUT_LEADING_ZEROS.test(lower)) return lower.replace(/\b(?=[0-9a-f]\b)/g, "0");
  if (!MAC_SPELLINGS.some((spelling) => spelling.test(lower))) return undefined;
  return lower.replace(/[:. -]/g, "").replace(/(..)(?!$)/g, "$1:");
}

/** A component with no BMC has an id that is not a MAC. */
export const hasBmc = ({ id }: { id: string }): boolean => normaliseMac(id) === id;
