// How one rack's components differ from what is expected of them. A pure function of their records.
import { followsSiteFirmware, hasGate, suppliesPower } from "../../hardware/types.ts";
import type { Versions } from "../../managers/component.ts";
import { describeVersions, holds } from "../../managers/compute/firmware-status.ts";
import { groupBy } from "../../managers/locator.ts";
import { type Component, isManaged, type ManagedComponent } from "../components/components.ts";
import { type Latch, latchOver } from "../latches/latches.ts";
import { hasVersions } from "../node-records/conditions.ts";
import { outOfOrder } from "./order.ts";
import type { Drift } from "./views.ts";

type Finding = Pick<Drift, "kind" | "expected" | "actual" | "message">;

/** The value that more than half of them have. */
export function majority<T>(values: readonly T[], keyOf: (value: T) => unknown = (value) => value): T | undefined {
  return [...groupBy(values, keyOf).values()].find((same) => same.length * 2 > values.length)?.[0];
}

/** With every shelf off, no other BMC of the rack can answer. */
export function isDark(components: readonly Component[]): boolean {
  const shelves = components.filter(suppliesPower);
  return shelves.length > 0 && shelves.every(({ power }) => power.observed === "off" && !power.silent);
}

/** Shelves and switches get their ids long before a new rack is in service, so its trays decide. */
function isIngested(components: readonly Component[]): boolean {
  const trays = components.filter(hasGate);
  return (trays.length > 0 ? trays : components).some(({ bringUp }) => bringUp === "ready");
}

const isAbsent = ({ bringUp }: Component): boolean => bringUp === "not_discovered";

function missing({ rack, slot, formerNicoIds, power }: Component): Finding {
  const message = formerNicoIds
    ? "NICo had it, and has it no longer"
    : power.silent?.reason === "bmc_unreachable"
      ? "NICo sees its BMC and has never read it. Run bring-up on it"
      : "NICo has not found its BMC";
  return { kind: "missing", expected: { rack, slot }, actual: null, message };
}

function findReordered(components: readonly Component[]): Set<string> {
  const placed = components.flatMap(({ id, rack, slot, foundAt: { rack: at = rack, slot: found } = {} }) =>
    at === rack && slot !== undefined && found !== undefined ? [{ id, slot, found }] : [],
  );
  return outOfOrder(placed);
}

function moved({ id, rack, slot, foundAt }: Component, reordered: ReadonlySet<string>): Finding | undefined {
  const expected = { rack, slot };
  const actual = { rack: foundAt?.rack ?? rack, slot: foundAt?.slot ?? slot };
  if (actual.rack === rack && !reordered.has(id)) return undefined;
  const place = (at: typeof expected): string => (at.slot === undefined ? at.rack : `${at.rack} slot ${at.slot}`);
  const message =
    actual.rack === rack
      ? `NICo has it in another order among its neighbours: at its position ${actual.slot}, for slot ${slot} here`
      : `NICo has it in ${place(actual)}, not ${place(expected)}`;
  return { kind: "moved", expected, actual, message };
}

/** NICo has desired versions only for trays. The others go by their last update, or else by their neighbours. */
function wantedFirmware(component: Component, all: readonly Component[]): [Versions | undefined, basis: string] {
  if (followsSiteFirmware(component)) return [component.desiredFirmware, "the site wants"];
  if (component.lastUpdate) return [component.lastUpdate.installed, "its last update left"];
  const alike = all.filter(({ type, model }) => type === component.type && model === component.model);
  return [
    majority(alike.map(({ firmware }) => firmware).filter(hasVersions), describeVersions),
    "most in its rack have",
  ];
}

function firmware(component: Component, all: readonly Component[]): Finding | undefined {
  const [wanted, basis] = wantedFirmware(component, all);
  const installed = component.firmware;
  if (component.flashing || !wanted || !hasVersions(installed) || holds(installed, wanted)) return undefined;
  const parts = Object.keys(wanted).filter((part) => installed[part] !== wanted[part]);
  const list = (of: Versions): string => parts.map((part) => `${part} ${of[part] ?? "unknown"}`).join(", ");
  const message = `Has ${list(installed)}; ${basis} ${list(wanted)}`;
  return { kind: "firmware", expected: { firmware: wanted }, actual: { firmware: installed }, message };
}

function power(component: Component, latched: boolean, dark: boolean): Finding | undefined {
  const { observed, silent, source, nicoDesired, desired = nicoDesired } = component.power;
  const isKnown = (observed === "on" || observed === "off") && (!silent || (dark && source === "no_supply"));
  // NICo cycles a host as it flashes it, a held one is in someone's hands, and a latched one is meant to be off.
  const isExplained = component.flashing || component.hold || (latched && observed === "off");
  if (!isKnown || isExplained || !desired || desired === observed || component.bringUp === "ingesting")
    return undefined;
  const message = `Is ${observed}${dark && observed === "off" ? ", with every shelf off," : ""} and should be ${desired}`;
  return { kind: "power", expected: { power: desired }, actual: { power: observed }, message };
}

/** Takes all the components of one rack. Tasks are a higher layer's, so the caller leaves out what one is working on. */
export function findDrift(components: readonly Component[], latches: readonly Latch[]): Drift[] {
  const managed = components.filter(isManaged);
  const inService = isIngested(managed);
  const dark = isDark(managed);
  const reordered = findReordered(managed);
  const findings = (component: ManagedComponent): (Finding | undefined)[] => {
    if (isAbsent(component)) return inService || component.formerNicoIds ? [missing(component)] : [];
    if (!inService) return [];
    const latched = latchOver(latches, component) !== undefined;
    return [moved(component, reordered), firmware(component, managed), power(component, latched, dark)];
  };
  return managed.flatMap((component) => {
    const { id, rack, type, name } = component;
    return findings(component).flatMap((finding) => (finding ? [{ component: id, rack, type, name, ...finding }] : []));
  });
}
