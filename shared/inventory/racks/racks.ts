import { z } from "zod";
import { componentTypeSchema } from "../../hardware/types.ts";
import { Collection } from "../../platform/collection.ts";
import { notFound, type RequestError } from "../../platform/errors.ts";
import type { Key, Page, Range, Store } from "../../platform/ports.ts";
import { isRackName } from "../names.ts";
import { rackSpecSchema } from "../shapes/rack-spec.ts";

const rackSchema = rackSpecSchema.extend({
  /** How many components of each type the last import left, so that a list of racks need not read them. */
  counts: z.partialRecord(componentTypeSchema, z.number()),
  createdAt: z.number(),
  updatedAt: z.number(),
  /** Set while the rack is being deleted, which hides it. The sweeper finishes a deletion that is still there then. */
  deletingUntil: z.number().optional(),
});
export type Rack = z.infer<typeof rackSchema>;

const RACKS = "RACKS";

export const rackKey = (name: string): Key => ({ pk: RACKS, sk: name });

export const racks = new Collection<Rack>({
  kind: "rack",
  schemaVersion: 1,
  schema: rackSchema,
  key: ({ name }) => rackKey(name),
  dueAt: ({ deletingUntil }) => deletingUntil,
});

const isPresent = (rack: Rack): boolean => rack.deletingUntil === undefined;

export async function getRack(store: Store, name: string): Promise<Rack | undefined> {
  const rack = isRackName(name) ? await racks.get(store, rackKey(name)) : undefined;
  return rack && isPresent(rack) ? rack : undefined;
}

export const noSuchRack = (name: string): RequestError =>
  notFound(`There is no rack ${JSON.stringify(name.slice(0, 100))}`);

/** `getRack` for a name that a caller gave: an unknown one is a 404. */
export async function requireRack(store: Store, name: string): Promise<Rack> {
  const rack = await getRack(store, name);
  if (!rack) throw noSuchRack(name);
  return rack;
}

/** Every rack, by name, from a consistent read. */
export async function listRacks(store: Store): Promise<Rack[]> {
  return (await racks.all(store, RACKS)).filter(isPresent);
}

export async function pageRacks(store: Store, range: Range): Promise<Page<Rack>> {
  const { items, next } = await racks.page(store, RACKS, range);
  return { items: items.filter(isPresent), next };
}
