// What the table of types is asked. The CLI and the console import this too, so it needs nothing but zod.
import { z } from "zod";
import { HARDWARE, UNMANAGED } from "./table.ts";
import type { Traits } from "./traits.ts";

export type ManagedType = keyof typeof HARDWARE;
export type ComponentType = ManagedType | keyof typeof UNMANAGED;
/** A type whose firmware version a request names. */
export type NamedType = {
  [T in ManagedType]: (typeof HARDWARE)[T]["namedPart"] extends string ? T : never;
}[ManagedType];

export const MANAGED_TYPES = Object.keys(HARDWARE) as ManagedType[];
export const managedTypeSchema = z.enum(MANAGED_TYPES);
export const componentTypeSchema = z.enum(Object.keys({ ...HARDWARE, ...UNMANAGED }) as ComponentType[]);

export const isManagedType = (type: unknown): type is ManagedType => MANAGED_TYPES.includes(type as ManagedType);

export const traitsOf = (type: ManagedType): Traits => HARDWARE[type];

type Test = (component: { type: string }) => boolean;

/** An unmanaged type passes no test. */
const test =
  (holds: (traits: Traits) => boolean): Test =>
  ({ type }) =>
    isManagedType(type) && holds(HARDWARE[type]);

export const suppliesPower = test((traits) => traits.suppliesPower);
export const drawsPower = test((traits) => !traits.suppliesPower);
export const isPaced = test((traits) => traits.isPaced);
export const carriesTenants = test((traits) => traits.carriesTenants);
export const canLeak = test((traits) => traits.canLeak);
export const hasNvos = test((traits) => traits.hasNvos);
export const hidesNamedPart = test((traits) => traits.hidesNamedPart);
export const hasGate = test((traits) => traits.creationSetting === undefined);
export const followsSiteFirmware = test((traits) => traits.namedPart === undefined);

export const typesThat = (passes: Test): ManagedType[] => MANAGED_TYPES.filter((type) => passes({ type }));

export const NAMED_TYPES = typesThat((each) => !followsSiteFirmware(each)) as NamedType[];
export const SITE_TYPES = typesThat(followsSiteFirmware) as Exclude<ManagedType, NamedType>[];
export const IN_POWER_ORDER = MANAGED_TYPES.toSorted((a, b) => HARDWARE[a].powerOrder - HARDWARE[b].powerOrder);

const SPELLINGS = new Map(
  Object.entries({ ...UNMANAGED, ...HARDWARE }).flatMap(([type, { spellings }]) =>
    spellings.map((spelling): [string, string] => [spelling, type]),
  ),
);

/** The name of the type that a word stands for. A word that is no type's comes back tidied. */
export function typeSpelled(text: string): string {
  const word = text.toLowerCase().replace(/[\s_-]/g, "");
  return SPELLINGS.get(word) ?? word;
}

/** A type as a rule may write it. */
export const ruleTypeSchema = z.preprocess(
  (text) => (typeof text === "string" ? (SPELLINGS.get(text) ?? text) : text),
  componentTypeSchema,
);

/** An object with an entry for each of `types`. */
export function byType<T extends string, Value>(types: readonly T[], valueFor: (type: T) => Value): Record<T, Value> {
  return Object.fromEntries(types.map((type) => [type, valueFor(type)])) as Record<T, Value>;
}
