// Turns a request's target into racks and components. A name that matches nothing is an error, never "everything".

import pMap from "p-map";
import { suppliesPower } from "../../hardware/types.ts";
import {
  type Component,
  isManaged,
  listComponents,
  type ManagedComponent,
  refsOf,
  resolveComponent,
} from "../../inventory/components/components.ts";
import { foldRef } from "../../inventory/components/refs.ts";
import { normaliseMac } from "../../inventory/names.ts";
import { getRack, listRacks, type Rack } from "../../inventory/racks/racks.ts";
import { invalid, RequestError } from "../../platform/errors.ts";
import type { Store } from "../../platform/ports.ts";
import { READ_AT_ONCE } from "../batches.ts";
import { listSome } from "../outcomes.ts";
import { MOST_RACKS, type Target } from "../request.ts";
import type { Plan } from "../state/plan.ts";

/** For more, one query of all racks is quicker than a read of each. */
const MOST_RACKS_READ_SINGLY = 100;
/** Of a large target, only so many are loaded before it is accepted. */
const SAMPLE_SIZE = 10;

export interface RackSelection {
  rack: Rack;
  /** Every managed component of the rack. */
  components: ManagedComponent[];
  chosen: ManagedComponent[];
}

export interface RackWork extends RackSelection {
  plan: Plan;
  /** The chosen components that the plan has something for. */
  targets: ManagedComponent[];
  group?: string;
}

export interface Frozen {
  target: Target;
  racks: string[];
}

export interface Selection {
  racks: RackSelection[];
  summary: string;
  /** The request's `target.types`. */
  types?: Target["types"];
  namesShelves: boolean;
  namesComponents: boolean;
  /** The exclusions that took nothing out. */
  idleExclusions?: string[];
  /** Set if `racks` is only a sample: the whole target, with the racks that it matches now. */
  sampleOf?: Frozen;
}

const quoted = (names: readonly string[]): string =>
  listSome(
    names.map((name) => JSON.stringify(name)),
    10,
  );

async function resolve(store: Store, ref: string, field: string): Promise<Component> {
  try {
    return await resolveComponent(store, ref);
  } catch (error) {
    throw error instanceof RequestError ? invalid(`${field}: ${error.message}`) : error;
  }
}

function checkRackCount(count: number): void {
  if (count > MOST_RACKS) throw invalid(`target: matches ${count} racks, and an operation takes 2,000 at most`);
}

async function racksNamed(store: Store, names: readonly string[]): Promise<Rack[]> {
  const unique = [...new Set(names)];
  checkRackCount(unique.length);
  const listed =
    unique.length > MOST_RACKS_READ_SINGLY && new Map((await listRacks(store)).map((rack) => [rack.name, rack]));
  const found = await pMap(unique, (name) => (listed ? listed.get(name) : getRack(store, name)), READ_AT_ONCE);
  const unknown = unique.filter((_, index) => !found[index]);
  if (unknown.length > 0) throw invalid(`target.racks: there is no rack ${quoted(unknown)}`);
  return found.filter((rack) => rack !== undefined);
}

async function racksLabelled(store: Store, labels: Record<string, string> = {}): Promise<Rack[]> {
  const wanted = Object.entries(labels);
  const racks = (await listRacks(store)).filter((rack) => wanted.every(([key, value]) => rack.labels[key] === value));
  if (racks.length === 0) {
    throw invalid(
      wanted.length > 0 ? "target.labels: no rack has all of these labels" : "target.all: no rack has been imported",
    );
  }
  checkRackCount(racks.length);
  return racks;
}

async function componentsNamed(store: Store, refs: readonly string[]): Promise<Component[]> {
  const named = await pMap(refs, (ref, index) => resolve(store, ref, `target.components[${index}]`), READ_AT_ONCE);
  const unmanaged = named.filter((component) => !isManaged(component)).map(({ name }) => name);
  if (unmanaged.length > 0) throw invalid(`target.components: ${quoted(unmanaged)} is kept as inventory only`);
  return named;
}

/** An exclusion takes out whatever it names among the targets. It must name something. Returns those that took nothing out. */
async function exclude(store: Store, racks: RackSelection[], refs: readonly string[]): Promise<string[]> {
  const keyOf = (ref: string): string[] => [foldRef(ref), normaliseMac(ref) ?? foldRef(ref)];
  const excluded = new Set(refs.flatMap(keyOf));
  const seen = new Set<string>();
  for (const selection of racks) {
    const namesOf = (component: Component): string[] => [component.id, foldRef(component.rack), ...refsOf(component)];
    for (const name of selection.chosen.flatMap(namesOf)) if (excluded.has(name)) seen.add(name);
    selection.chosen = selection.chosen.filter((component) => !namesOf(component).some((name) => excluded.has(name)));
  }
  const isIdle = (ref: string): boolean => !keyOf(ref).some((key) => seen.has(key));
  const inRacks = new Set(racks.flatMap(({ components }) => components.flatMap((each) => [each.id, ...refsOf(each)])));
  const checkExists = async (ref: string, index: number): Promise<void> => {
    if (!isIdle(ref) || keyOf(ref).some((key) => inRacks.has(key)) || (await getRack(store, ref))) return;
    await resolve(store, ref, `target.exclude[${index}]`);
  };
  await pMap(refs, checkExists, READ_AT_ONCE);
  return refs.filter(isIdle);
}

export function loadRacks(
  store: Store,
  racks: readonly Rack[],
  isChosen: (component: ManagedComponent) => boolean,
): Promise<RackSelection[]> {
  const load = async (rack: Rack): Promise<RackSelection> => {
    const components = (await listComponents(store, rack.name)).filter(isManaged);
    return { rack, components, chosen: components.filter(isChosen) };
  };
  return pMap(racks, load, READ_AT_ONCE);
}

function summarise(
  { racks, labels, types, exclude: excluded = [] }: Target,
  named: readonly Component[] | undefined,
): string {
  const labelled = Object.entries(labels ?? {}).map((entry) => entry.join("="));
  const what = named
    ? listSome([...new Set(named.map(({ name }) => name))])
    : racks
      ? listSome([...new Set(racks)])
      : labels
        ? `racks with ${listSome(labelled)}`
        : "all racks";
  const only = types ? ` (${[...new Set(types)].join(", ")})` : "";
  return `${what}${only}${excluded.length > 0 ? ` except ${listSome(excluded)}` : ""}`;
}

/** A target of more than `mostRacks` is checked in full, but only a sample of it is loaded. */
export function selectTargets(store: Store, target: Target, mostRacks = MOST_RACKS): Promise<Selection> {
  return select(store, target, target.racks, mostRacks);
}

/** A rack that has been imported or labelled since is not taken in. */
export const selectFrozen = (store: Store, { target, racks }: Frozen): Promise<Selection> =>
  select(store, target, racks, MOST_RACKS);

async function select(
  store: Store,
  target: Target,
  given: string[] | undefined,
  mostRacks: number,
): Promise<Selection> {
  const named = target.components && (await componentsNamed(store, target.components));
  const ids = named && new Set(named.map(({ id }) => id));
  const rackNames = given ?? named?.map(({ rack }) => rack);
  const matched = rackNames ? await racksNamed(store, rackNames) : await racksLabelled(store, target.labels);
  const isSample = matched.length > mostRacks;
  const racks = await loadRacks(
    store,
    isSample ? matched.slice(0, SAMPLE_SIZE) : matched,
    ({ id, type }) => (ids?.has(id) ?? true) && (target.types?.includes(type) ?? true),
  );
  const unused = await exclude(store, racks, target.exclude ?? []);
  const idle = new Set(isSample ? [] : unused);
  return {
    racks,
    summary: summarise({ ...target, exclude: target.exclude?.filter((ref) => !idle.has(ref)) }, named),
    idleExclusions: [...idle],
    sampleOf: isSample ? { target, racks: matched.map(({ name }) => name) } : undefined,
    types: target.types,
    namesShelves: named !== undefined || (target.types?.some((type) => suppliesPower({ type })) ?? false),
    namesComponents: named !== undefined,
  };
}
