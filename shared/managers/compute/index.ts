import { capabilitySchema } from "../descriptor.ts";
import type { Implementation } from "../primitives.ts";
import { createTrayDriver, machineDirectory } from "./driver.ts";

export const compute: Implementation = {
  descriptor: {
    type: "compute",
    implementation: "nico",
    requiredProviders: ["nico"],
    capabilities: [...capabilitySchema.options],
  },
  createPrimitives: createTrayDriver,
  lists: machineDirectory,
};
