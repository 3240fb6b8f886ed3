// What a rack counts for against a feed. It is rated and not measured, because no call to NICo gives watts.
import { drawsPower, isManagedType, traitsOf } from "../../hardware/types.ts";
import type { Component } from "../components/components.ts";
import { isDark } from "../drift/find.ts";
import type { RackSpec } from "../shapes/rack-spec.ts";

// Sums are kept in whole watts, which add up exactly.
export const toWatts = (kw: number): number => Math.round(kw * 1000);
export const toKw = (watts: number): number => watts / 1000;

type Rated = Pick<RackSpec, "ratedKw">;

export function ratedWatts({ ratedKw }: Rated, { type }: { type: string }): number {
  return isManagedType(type) && drawsPower({ type }) ? toWatts(ratedKw?.[type] ?? traitsOf(type).ratedKw ?? 0) : 0;
}

export const wattsOf = (rack: Rated, components: readonly { type: string }[]): number =>
  components.reduce((sum, component) => sum + ratedWatts(rack, component), 0);

/** Those of a rack's components that count as on: all that are not known to be off. A flash switches a host by itself. */
export function countedAsOn<T extends Component>(components: readonly T[]): T[] {
  if (isDark(components)) return [];
  const isOff = ({ power, flashing }: Component): boolean =>
    power.observed === "off" && !flashing && (!power.silent || power.source === "no_supply");
  return components.filter((component) => drawsPower(component) && !isOff(component));
}
