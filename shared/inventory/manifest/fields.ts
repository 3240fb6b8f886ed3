// The kinds of value in a manifest. No message here quotes a value: a shifted cell could make any of them a password.
import { z } from "zod";
import { componentTypeSchema, typeSpelled } from "../../hardware/types.ts";
import { normaliseMac } from "../names.ts";

/** Flow writes an empty string for what is absent, and Go writes null for an empty list. */
const unlessBlank = (value: unknown): unknown => (value === null || value === "" ? undefined : value);

function tidy(value: unknown): unknown {
  const given = Number.isSafeInteger(value) ? String(value) : value;
  return unlessBlank(typeof given === "string" ? given.trim().normalize("NFC").replace(/\r\n?/g, "\n") : given);
}

/** A field that may be left out, null or empty. */
export const optional = <T extends z.ZodType>(schema: T) => z.preprocess(unlessBlank, schema.optional()).optional();

export const optionalText = <T extends z.ZodType>(schema: T) => z.preprocess(tidy, schema.optional()).optional();

const text = z.string({ error: (issue) => (issue.input === undefined ? "is required" : "expected text, in quotes") });
const upTo = (longest: number) => text.max(longest, `must be ${longest} characters at most`);
const NO_CONTROLS = "must not hold a line break or another control character";

export const line = (longest: number) => optionalText(upTo(longest).regex(/^\P{Cc}*$/u, NO_CONTROLS));

export const paragraph = optionalText(upTo(1024).regex(/^[\P{Cc}\t\n]*$/u, "must not hold control characters"));

/** Taken exactly as it is given, and so never as a number: 1e3 and 1000 are one number and two passwords. */
export const password = optional(text.regex(/^\P{Cc}*$/u, NO_CONTROLS));

const PLACEHOLDER_MACS = ["00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff"];

export const mac = z.preprocess(
  (value) => (typeof value === "string" ? (normaliseMac(value) ?? tidy(value)) : unlessBlank(value)),
  text
    .refine((given) => normaliseMac(given) === given, "expected a MAC of 12 hex digits, such as 3a:0b:1c:00:12:ef")
    .refine((given) => !PLACEHOLDER_MACS.includes(given), "is a placeholder, not a device's MAC"),
);

export const ipAddress = optionalText(
  text.refine(
    (given) => z.regexes.ipv4.test(given) || z.ipv6().safeParse(given).success,
    "expected an IP address, such as 10.0.0.12",
  ),
);

/** YAML and CSV give numbers as text. A rack drawing writes slot 12 as U12, and what is two units high as U12-U13. */
function asNumber(value: unknown): unknown {
  const given = tidy(value);
  if (typeof given !== "string") return given;
  const ends = given
    .normalize("NFKC")
    .split(/ ?[-–] ?/)
    .map((end) => /^(?:r?u ?)?(\d+(?:[.,]\d{1,2})?)(?: ?u)?$/i.exec(end)?.[1]);
  const numbers = ends.map((end) => Number(end?.replace(",", ".")));
  return numbers.length > 2 || numbers.some(Number.isNaN) ? given : Math.min(...numbers);
}

function inStepsOf(step: number, kind: string) {
  const message = `expected a ${kind} number from 0 to 999`;
  const number = z.number(message).refine((n) => n % step === 0 && n >= 0 && n <= 999, message);
  return z.preprocess(asNumber, number.optional()).optional();
}

export const position = inStepsOf(1, "whole");
export const slot = inStepsOf(0.5, "whole or half");

/** A spreadsheet may write 6,5 or 6.5 kW. */
function numberIn(pattern: RegExp): (value: unknown) => unknown {
  return (value) => {
    const given = tidy(value);
    const digits = typeof given === "string" ? pattern.exec(given)?.[1] : undefined;
    return digits === undefined ? given : Number(digits.replace(",", "."));
  };
}

const KILOWATTS = "expected kW for one component, above 0 and up to 100, such as 6.5";
export const kilowatts = z
  .preprocess(
    numberIn(/^(\d+(?:\.\d+|,\d{1,2})?) ?(?:kw)?$/i),
    z.number(KILOWATTS).positive(KILOWATTS).max(100, KILOWATTS).optional(),
  )
  .optional();

export const rank = z.preprocess(numberIn(/^(-?\d+)$/), z.int("expected a whole number").optional()).optional();

export function oneOf<const T extends readonly [string, ...string[]]>(words: T) {
  const known = z.enum(words, `expected ${words.join(" or ")}`);
  const lower = (value: unknown): unknown => tidy(typeof value === "string" ? value.toLowerCase() : value);
  return z.preprocess(lower, known.optional()).optional();
}

export const componentType = z.preprocess(
  (value) => (typeof value === "string" ? typeSpelled(value) : value),
  z.enum(componentTypeSchema.options, `expected one of ${componentTypeSchema.options.join(", ")}`),
);

/** Refuses a long list before it looks at any entry. */
export function listOfAtMost<T extends z.ZodType>(most: number, entry: T, limit: string) {
  return z.preprocess(
    (value, context) => {
      if (Array.isArray(value) && value.length > most) context.addIssue(`has ${value.length} entries; ${limit}`);
      return value;
    },
    z.array(entry, { error: (issue) => (issue.input === undefined ? "is required" : "expected a list") }),
  );
}
