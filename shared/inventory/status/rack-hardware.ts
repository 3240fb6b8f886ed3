// How a rack's hardware stands. Held components are out of service, and count for nothing.

import { z } from "zod";
import { IN_POWER_ORDER, type ManagedType } from "../../hardware/types.ts";
import { derivedId } from "../../platform/ids.ts";
import type { Store } from "../../platform/ports.ts";
import { listComponents } from "../components/components.ts";
import { digestOf, type RackDigest, tallyOf } from "./digest.ts";

const tallySchema = z.object({ count: z.number(), names: z.array(z.string()) });

const hardwareSchema = z.object({
  missing: z.number(),
  moved: z.number(),
  notReady: z.number(),
  unsynced: z.number(),
  unhealthy: tallySchema,
  /** Only of the types that have been brought up. Until then a BMC is silent for good reason. */
  silent: tallySchema,
  /** What the rack is there for: its trays, or with none its switches, or its shelves. */
  load: z.object({ total: z.number(), ready: z.number(), on: z.number(), off: z.number() }),
});
export type RackHardware = z.infer<typeof hardwareSchema>;

/** A digest counts held components too. So for a rack with holds this is kept, until the digest changes. */
export const inServiceSchema = z.object({ digestId: z.string(), hardware: hardwareSchema });
export type InService = z.infer<typeof inServiceSchema>;

export function hardwareOf(digest: RackDigest): RackHardware {
  const { types, drift } = digest;
  // In one order, so that a message does not depend on how the digest was stored.
  const inOrder = Object.fromEntries(Object.entries(types).sort(([a], [b]) => a.localeCompare(b)));
  const broughtUp = Object.entries(inOrder).filter(([, { traits }]) => !traits.notReady);
  const { total = 0, traits = {} } = IN_POWER_ORDER.map((type) => types[type]).findLast(Boolean) ?? {};
  const ready = total - (traits.notReady?.count ?? 0) - (traits.unsynced?.count ?? 0);
  return {
    missing: drift.missing ?? 0,
    moved: drift.moved ?? 0,
    notReady: tallyOf(digest, "notReady").count,
    unsynced: tallyOf(digest, "unsynced").count,
    unhealthy: tallyOf({ ...digest, types: inOrder }, "unhealthy"),
    silent: tallyOf({ ...digest, types: Object.fromEntries(broughtUp) }, "silent"),
    load: { total, ready, on: traits.on?.count ?? 0, off: traits.off?.count ?? 0 },
  };
}

/** Sorted, because the keys of a stored digest come back in any order. */
function namesIn({ types }: RackDigest): string[] {
  const ofType = ({ traits }: NonNullable<RackDigest["types"][ManagedType]>): string[] =>
    Object.entries(traits).map(([standing, { names }]) => `${standing} ${names.join()}`);
  return Object.values(types).flatMap(ofType).sort();
}

/** Undefined for a rack with no hold. */
export function digestIdOf(digest: RackDigest | undefined): string | undefined {
  if (!digest) return undefined;
  const held = tallyOf(digest, "held");
  if (held.count === 0) return undefined;
  const { unhealthy, silent, ...counts } = hardwareOf(digest);
  return derivedId(JSON.stringify([counts, held.count, unhealthy.count, silent.count]), ...namesIn(digest));
}

/** Reads the components only of a rack that has holds. */
export async function readInService(store: Store, digest: RackDigest | undefined): Promise<InService | undefined> {
  const digestId = digestIdOf(digest);
  if (!digest || !digestId) return undefined;
  const components = (await listComponents(store, digest.rack)).filter(({ hold }) => !hold);
  return { digestId, hardware: hardwareOf(digestOf(digest.rack, components, [])) };
}

/** A BMC may be silent while a task works on its rack. */
export function hasFaults({ missing, moved, unhealthy, silent }: RackHardware, isBusy: boolean): boolean {
  return missing + moved + unhealthy.count + (isBusy ? 0 : silent.count) > 0;
}
