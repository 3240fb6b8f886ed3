// What is written here is stored, compared and hashed into pods, so its bytes must never change.
import { derivedId } from "./ids.ts";

const sorted = (_key: string, value: unknown): unknown =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** The same for equal values, whatever the order of their keys. */
export const canonicalJson = (value: unknown, indent?: number): string => JSON.stringify(value, sorted, indent);

export const digestOf = (value: unknown): string => derivedId(canonicalJson(value) ?? "");
