import type { RackView } from "../../shared/api/racks/views.ts";

export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** What a rack can be grouped and filtered by: its place, its power domain and its labels. */
function facetsOf({ location, powerDomain, labels }: RackView): Map<string, string> {
  const { region, datacenter, room } = location;
  const facets = [...Object.entries({ region, datacenter, room, powerDomain }), ...Object.entries(labels)];
  return new Map(facets.filter((facet): facet is [string, string] => Boolean(facet[1])));
}

export function facetNames(racks: readonly RackView[]): string[] {
  return [...new Set(racks.flatMap((rack) => [...facetsOf(rack).keys()]))].sort(byName);
}

/** Every word must match. `key=value` matches a facet exactly, since `row=1` must not select row 10. */
export function matches(rack: RackView, search: string): boolean {
  const pairs = [...facetsOf(rack)].map(([key, value]) => `${key}=${value}`.toLowerCase());
  const text = [rack.name, rack.serial, rack.model, rack.location.position, ...facetsOf(rack).values()]
    .join("\n")
    .toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => (word.includes("=") ? pairs.includes(word) : text.includes(word)));
}

/** Racks without the facet come last, under the empty name. */
export function groupRacks(racks: readonly RackView[], facet: string): { name: string; racks: RackView[] }[] {
  const sorted = racks.toSorted((a, b) => byName(a.name, b.name));
  return [...Map.groupBy(sorted, (rack) => facetsOf(rack).get(facet) ?? "")]
    .map(([name, members]) => ({ name, racks: members }))
    .sort((a, b) => Number(!a.name) - Number(!b.name) || byName(a.name, b.name));
}
