// What an import changes, as the API answers it. The CLI imports this too.
import { z } from "zod";
import { componentTypeSchema } from "../../hardware/types.ts";

const fieldChangeSchema = z.object({
  field: z.string(),
  /** Null where there was or is no value, and always for a password. */
  from: z.string().nullable(),
  to: z.string().nullable(),
});
export type FieldChange = z.infer<typeof fieldChangeSchema>;

const componentChangeSchema = z.object({
  action: z.enum(["add", "replace", "update", "remove", "move_in", "move_out"]),
  id: z.string(),
  type: componentTypeSchema,
  name: z.string(),
  slot: z.number().nullable(),
  fields: z.array(fieldChangeSchema),
  /** For `replace`: the component that had the slot, and is removed. */
  replaces: z.object({ id: z.string(), serial: z.string() }).optional(),
  /** For `move_in`: the rack that it comes from. */
  from: z.string().optional(),
});
export type ComponentChange = z.infer<typeof componentChangeSchema>;

export const importResultSchema = z.object({
  name: z.string(),
  dryRun: z.boolean(),
  outcome: z.enum(["created", "updated", "unchanged"]),
  /** Changes to the rack's own fields. */
  fields: z.array(fieldChangeSchema),
  changes: z.array(componentChangeSchema),
  /** How many listed components stay as they are. */
  unchanged: z.number(),
  /** What is accepted but deserves a look, each with the ids that it is about. */
  warnings: z.array(z.object({ code: z.string(), message: z.string(), components: z.array(z.string()) })),
});
export type ImportResult = z.infer<typeof importResultSchema>;
