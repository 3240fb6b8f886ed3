// What the engine runs. Stages go in order and the steps of a stage side by side. Each component of a step's type goes
// through the step's actions on its own. Times are milliseconds.
import { z } from "zod";
import { type ManagedType, managedTypeSchema } from "../../hardware/types.ts";

/** The other fields are the parameters of the action's definition. */
const planActionSchema = z.looseObject({
  kind: z.string(),
  timeout: z.number().optional(),
  interval: z.number().optional(),
});
export type PlanAction = z.infer<typeof planActionSchema>;

const stepSchema = z.object({
  type: managedTypeSchema,
  actions: z.array(planActionSchema),
  /** Absent is unlimited. */
  maxParallel: z.number().optional(),
  /** How many failures still let later stages run. Absent is any number. */
  tolerate: z.number().optional(),
  retry: z.object({ attempts: z.number(), interval: z.number(), factor: z.number(), longest: z.number() }).optional(),
});
export type Step = z.infer<typeof stepSchema>;

export const planSchema = z.object({
  rule: z.string(),
  stages: z.array(z.object({ name: z.string(), steps: z.array(stepSchema) })),
});
export type Plan = z.infer<typeof planSchema>;

/** What the plan does to one type, in order, from a stage on. */
export function actionsFor(plan: Plan, type: ManagedType, fromStage = 0): PlanAction[] {
  return plan.stages
    .slice(fromStage)
    .flatMap(({ steps }) => steps.filter((step) => step.type === type))
    .flatMap(({ actions }) => actions);
}
