// What the API says of drift. Free of server code, so that clients can import it.
import { z } from "zod";
import { managedTypeSchema } from "../../hardware/types.ts";
import { versionsSchema } from "../../managers/component.ts";

export const driftKindSchema = z.enum(["missing", "unexpected", "moved", "firmware", "power"]);
export type DriftKind = z.infer<typeof driftKindSchema>;

const sideSchema = z.object({
  rack: z.string().optional(),
  slot: z.number().optional(),
  nicoId: z.string().optional(),
  bmcIp: z.string().optional(),
  firmware: versionsSchema.optional(),
  power: z.enum(["on", "off"]).optional(),
});

export const driftSchema = z.object({
  kind: driftKindSchema,
  /** The BMC MAC, or the NICo id of unexpected hardware for which NICo gives no MAC. */
  component: z.string(),
  /** Each of these three is null only for unexpected hardware, where NICo does not say. */
  rack: z.string().nullable(),
  type: managedTypeSchema.nullable(),
  name: z.string().nullable(),
  /** Null for unexpected hardware. */
  expected: sideSchema.nullable(),
  /** Null for missing hardware. */
  actual: sideSchema.nullable(),
  message: z.string(),
});
export type Drift = z.infer<typeof driftSchema>;

export const driftSourceSchema = z.enum([...managedTypeSchema.options, "unknownBmcs"]);

export const driftPageSchema = z.object({
  items: z.array(driftSchema),
  next: z.string().nullable(),
  /** The last success of the source that is furthest behind, and how long ago that is. Null until each has had one. */
  syncedAt: z.string().nullable(),
  age: z.string().nullable(),
  /** On the first page: the racks, or parts of them, that there is nothing to compare with yet. */
  notCompared: z.array(z.object({ rack: z.string(), reason: z.enum(["not_synced", "not_brought_up"]) })).optional(),
  /** The sources whose findings are from an earlier sync. */
  stale: z.array(
    z.object({
      type: driftSourceSchema,
      syncedAt: z.string().nullable(),
      error: z.object({ code: z.string(), message: z.string() }).nullable(),
    }),
  ),
});
export type DriftPage = z.infer<typeof driftPageSchema>;
