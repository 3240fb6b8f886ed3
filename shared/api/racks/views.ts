// What the API says of racks. Free of server code, so that clients can import it.

import { z } from "zod";
import { componentTypeSchema } from "../../hardware/types.ts";
import { labelKey, labelsSchema } from "../../inventory/manifest/schema.ts";
import { conditionSchema, relatedObjectSchema } from "../../inventory/shapes/condition.ts";
import { rackSpecSchema } from "../../inventory/shapes/rack-spec.ts";
import { actionSchema } from "../../operations/request.ts";
import { freshnessSchema } from "../../platform/freshness.ts";

export { type ImportResult, importResultSchema } from "../../inventory/import/result.ts";

const rackTaskSchema = z.object({
  taskId: z.string(),
  operationId: z.string(),
  action: actionSchema,
  componentCount: z.number(),
});

export const leakViewSchema = z.object({
  latchId: z.string(),
  /** The id of the leaking component. Null for a leak of the whole rack. */
  origin: z.string().nullable(),
  message: z.string(),
  latchedAt: z.string(),
});
export type LeakView = z.infer<typeof leakViewSchema>;

export const rackViewSchema = rackSpecSchema.extend({
  powerDomain: z.string().nullable(),
  /** Components by type. */
  counts: z.partialRecord(componentTypeSchema, z.number()),
  /** How many of its managed components are so, held ones included. `outdated` is firmware. */
  tallies: z
    .object({
      held: z.number(),
      tenants: z.number(),
      unhealthy: z.number(),
      outdated: z.number(),
      silent: z.number(),
      notReady: z.number(),
    })
    .optional(),
  /** How old `tallies` and the conditions' knowledge of the hardware are. */
  freshness: freshnessSchema.optional(),
  conditions: z.array(conditionSchema),
  /** What is deleted with the rack. */
  relatedObjects: z.array(relatedObjectSchema).optional(),
  tasks: z.object({ running: z.array(rackTaskSchema), waiting: z.array(rackTaskSchema) }),
  leaks: z.array(leakViewSchema),
  createdAt: z.string(),
  updatedAt: z.string(),
});
export type RackView = z.infer<typeof rackViewSchema>;

export const labelChangeSchema = z.strictObject({
  set: labelsSchema.optional(),
  remove: z.array(labelKey).max(256).optional(),
});
export type LabelChange = z.infer<typeof labelChangeSchema>;

export const rackLabelsSchema = z.object({
  name: z.string(),
  dryRun: z.boolean(),
  labels: rackSpecSchema.shape.labels,
});
export type RackLabels = z.infer<typeof rackLabelsSchema>;

const namedSchema = z.array(z.object({ id: z.string(), name: z.string() }));

/** What deleting a rack would leave without a guard. */
export const deletionPreviewSchema = z.object({
  name: z.string(),
  dryRun: z.literal(true),
  components: z.number(),
  /** Those not known to be off, which no leak would shut down any more. */
  powered: z.number(),
  tenants: namedSchema,
  /** Trays of which NICo does not say whether they have one. */
  tenantsUnknown: namedSchema,
  holds: z.array(namedSchema.element.extend({ reason: z.string() })),
  /** They stay. One that names the rack or its components is then rejected at each run. */
  schedules: z.array(z.object({ name: z.string(), namesIt: z.boolean() })),
  /** Why the deletion would be refused. */
  refusal: z.object({ code: z.string(), message: z.string() }).nullable(),
});
export type DeletionPreview = z.infer<typeof deletionPreviewSchema>;
