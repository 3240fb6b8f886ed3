import { z } from "zod";

/** One fact about a rack or the site, in the Kubernetes manner. It is stored as the API shows it. */
export const conditionSchema = z.object({
  type: z.string(),
  status: z.enum(["True", "False", "Unknown"]),
  /** In CamelCase, for programs. */
  reason: z.string(),
  message: z.string(),
  /** RFC 3339. It moves only when `status` does. */
  lastTransitionTime: z.string(),
});
export type Condition = z.infer<typeof conditionSchema>;

/** Something that belongs to a status record's owner, and goes when the owner does. */
export const relatedObjectSchema = z.object({ kind: z.string(), name: z.string() });
export type RelatedObject = z.infer<typeof relatedObjectSchema>;

/** A condition as worked out. `since` is when it came to hold, where the facts tell. */
export type Verdict = Omit<Condition, "lastTransitionTime"> & { since?: number };

export interface ConditionChange {
  condition: Condition;
  previous: Condition | undefined;
}

export interface Merged {
  conditions: Condition[];
  /** Empty when nothing changed. */
  changes: ConditionChange[];
}

/** Merges by type. A type that `verdicts` does not mention stays, and a new reason or message keeps the time. */
export function mergeConditions(current: readonly Condition[], verdicts: readonly Verdict[], now: number): Merged {
  const byType = new Map(current.map((condition) => [condition.type, condition]));
  const changes: ConditionChange[] = [];
  for (const { type, status, reason, message, since } of verdicts) {
    const previous = byType.get(type);
    if (previous?.status === status && previous.reason === reason && previous.message === message) continue;
    const isPlausible = since !== undefined && (!previous || since > Date.parse(previous.lastTransitionTime));
    const lastTransitionTime =
      previous?.status === status ? previous.lastTransitionTime : new Date(isPlausible ? since : now).toISOString();
    const condition = { type, status, reason, message, lastTransitionTime };
    byType.set(type, condition);
    changes.push({ condition, previous });
  }
  return { conditions: [...byType.values()], changes };
}

export function conditionOf(conditions: readonly Condition[], type: string): Condition | undefined {
  return conditions.find((condition) => condition.type === type);
}

export const holds = (conditions: readonly Condition[], type: string): boolean =>
  conditionOf(conditions, type)?.status === "True";
