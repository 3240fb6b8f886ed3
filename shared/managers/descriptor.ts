import { z } from "zod";
import { managedTypeSchema } from "../hardware/types.ts";

export const capabilitySchema = z.enum([
  "power_control",
  "power_status",
  "firmware_control",
  "firmware_status",
  "bring_up_control",
  "bring_up_status",
  "inject_expectation",
]);
export type Capability = z.infer<typeof capabilitySchema>;

/** What a manager is for, what it needs in order to be built, and what it can do. */
export const descriptorSchema = z.object({
  type: managedTypeSchema,
  implementation: z.string(),
  requiredProviders: z.array(z.string()),
  capabilities: z.array(capabilitySchema),
});
export type Descriptor = z.infer<typeof descriptorSchema>;
