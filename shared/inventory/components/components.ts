import pMap from "p-map";
import { isManagedType, type ManagedType } from "../../hardware/types.ts";
import { Collection } from "../../platform/collection.ts";
import { notFound, RequestError } from "../../platform/errors.ts";
import { flushOutbox, outboxDueAt } from "../../platform/outbox.ts";
import type { Key, Ports, Store } from "../../platform/ports.ts";
import { rackPartition, storedAlike } from "../keys.ts";
import { hasBmc, normaliseMac } from "../names.ts";
import { withNodeRecordEvents } from "../node-records/events.ts";
import { type Component, componentSchema, holdIsUnsettled } from "../shapes/component-record.ts";
import type { ComponentSpec } from "../shapes/rack-spec.ts";
import { type ComponentAddress, claimants, claimKey, claims, findRef, foldRef } from "./refs.ts";

export type { Component } from "../shapes/component-record.ts";
export type ManagedComponent = Component & { type: ManagedType };
export type InventoryPorts = Pick<Ports, "store" | "bus" | "log" | "clock">;

const PREFIX = "COMPONENT#";

export const componentKey = (rack: string, id: string): Key => ({ pk: rackPartition(rack), sk: PREFIX + id });

export const components = new Collection<Component>({
  kind: "component",
  schemaVersion: 1,
  schema: componentSchema,
  key: ({ rack, id }) => componentKey(rack, id),
  dueAt: (component) => (holdIsUnsettled(component) ? 0 : outboxDueAt(component)),
});

/** A component that nothing is known of yet but what its manifest says. */
export function newComponent(spec: ComponentSpec, now: number): Component {
  return {
    ...spec,
    installedAt: now,
    bringUp: "unknown",
    tenant: "unknown",
    flashing: false,
    power: { observed: "unknown" },
    firmware: {},
    health: { state: "unknown", alerts: [] },
    registered: false,
    loginVersion: 0,
    outbox: [],
  };
}

/** Whether operations can act on it. The rest is inventory only. */
export function isManaged<T extends { id: string; type: string }>(
  component: T,
): component is T & { type: ManagedType } {
  return isManagedType(component.type) && hasBmc(component);
}

export function getComponent(store: Store, rack: string, id: string): Promise<Component | undefined> {
  return components.get(store, componentKey(rack, id));
}

/** A rack's components from the bottom slot up, from a consistent read. */
export async function listComponents(store: Store, rack: string): Promise<Component[]> {
  const slotOf = ({ slot }: Component): number => slot ?? Number.MAX_SAFE_INTEGER;
  return (await components.all(store, rackPartition(rack), PREFIX)).sort((a, b) => slotOf(a) - slotOf(b));
}

/** The component with exactly this id, in whichever rack it is. */
export async function findComponent(store: Store, id: string): Promise<Component | undefined> {
  for (const rack of claimants(await claims.get(store, claimKey(id)))) {
    const component = await getComponent(store, rack, id);
    if (component) return component;
  }
  return undefined;
}

/** What a component can be called, besides its id. */
export function refsOf({ name, serial, nicoId, formerNicoIds = [] }: Component): string[] {
  return [...new Set([name, serial, nicoId ?? "", ...formerNicoIds].map(foldRef))].filter(Boolean);
}

const LONGEST_REF = 256;
const CANDIDATES_SHOWN = 10;

/** The components that a MAC in any usual spelling, a NICo id, a serial or a name stands for. */
export async function matchComponents(store: Store, ref: string): Promise<Component[]> {
  const folded = foldRef(ref);
  if (folded === "" || folded.length > LONGEST_REF) return [];

  const byId = await findComponent(store, normaliseMac(folded) ?? folded);
  // Twelve bare hex digits could be another component's serial as well. Any other spelling of an id is only that.
  if (byId && !/^[0-9a-f]{12}$/.test(folded)) return [byId];

  const read = ({ rack, id }: ComponentAddress): Promise<Component | undefined> => getComponent(store, rack, id);
  const named = (await pMap(await findRef(store, folded), read, { concurrency: 16 }))
    .filter((component) => component !== undefined)
    .filter((component) => component.id !== byId?.id && refsOf(component).includes(folded));
  return byId ? [byId, ...named] : named;
}

/** `matchComponents` for a ref that must stand for exactly one. */
export async function resolveComponent(store: Store, ref: string): Promise<Component> {
  const shown = JSON.stringify(ref.slice(0, 100));
  const [first, ...others] = await matchComponents(store, ref);
  if (!first) throw notFound(`No component has the MAC, NICo id, serial or name ${shown}`);
  if (others.length === 0) return first;

  const all = [first, ...others];
  const listed = all.slice(0, CANDIDATES_SHOWN).map(({ id, name, rack }) => `${id} (${name} in ${rack})`);
  const more = all.length > listed.length ? ` and ${all.length - listed.length} more` : "";
  const message = `${shown} names ${all.length} components: ${listed.join(", ")}${more}. Use the MAC.`;
  throw new RequestError(409, "ambiguous_ref", message);
}

/**
 * The one writer of an existing component. `change` may run several times and must not mutate its argument. Nothing
 * is written unless the result differs, and a change to a host's node record is stored with its event. Undefined
 * means that the component is no longer in this rack.
 */
export async function updateComponent(
  ports: InventoryPorts,
  rack: string,
  id: string,
  change: (current: Component) => Component,
): Promise<Component | undefined> {
  const key = componentKey(rack, id);
  const stored = await components.update(ports.store, key, (current) => {
    if (!current) return undefined;
    const changed = change(current);
    return storedAlike(changed, current) ? current : withNodeRecordEvents(current, changed, ports.clock.now());
  });
  if (stored) await flushOutbox(ports, components, key, stored.value);
  return stored?.value;
}
