// What the API says of racks. Free of server code, so that clients can import it.
import { z } from "zod";
import { componentTypeSchema } from "../../hardware/types.ts";
import { conditionSchema, relatedObjectSchema } from "../../inventory/shapes/condition.ts";
import { rackSpecSchema } from "../../inventory/shapes/rack-spec.ts";
import { actionSchema } from "../../operations/request.ts";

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
  conditions: z.array(conditionSchema),
  /** What is deleted with the rack. */
  relatedObjects: z.array(relatedObjectSchema).optional(),
  tasks: z.object({ running: z.array(rackTaskSchema), waiting: z.array(rackTaskSchema) }),
  leaks: z.array(leakViewSchema),
  createdAt: z.string(),
  updatedAt: z.string(),
});
export type RackView = z.infer<typeof rackViewSchema>;
