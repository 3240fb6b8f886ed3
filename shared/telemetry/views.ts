// What the API takes and shows. Free of server code, so that clients can import it.
import { z } from "zod";
import { conditionSchema } from "../inventory/shapes/condition.ts";
import { mapping } from "./spec/fields.ts";

export const MOST_KUBECONFIG_LENGTH = 256 * 1024;

export const workloadSchema = z.object({
  kind: z.string(),
  name: z.string(),
  image: z.string(),
  desired: z.number(),
  updated: z.number(),
  available: z.number(),
});
export type Workload = z.infer<typeof workloadSchema>;

export const monitorViewSchema = z.object({
  name: z.string(),
  cluster: z.string(),
  /** `pending` until this generation has been looked at, and `unknown` when the last look is too long ago. */
  state: z.enum(["pending", "progressing", "ready", "degraded", "unknown", "unmanaged", "deleting"]),
  /** Rises with each change of the spec. */
  generation: z.number(),
  /** The generation that the conditions and workloads describe. */
  observedGeneration: z.number().nullable(),
  checkedAt: z.string().nullable(),
  /** `Available`, `Progressing`, `Degraded` and `Located`. */
  conditions: z.array(conditionSchema),
  workloads: z.array(workloadSchema),
  spec: mapping,
  updatedAt: z.string(),
  updatedBy: z.string(),
});
export type MonitorView = z.infer<typeof monitorViewSchema>;

/** Of the DCGM fields that a publisher sends, for a GB200 NVL72 rack in us-east-1, at most. */
const costSchema = z.object({ metricsPerRack: z.number(), monthlyUsdPerRack: z.number() });
export type Cost = z.infer<typeof costSchema>;

export const monitorChangeSchema = monitorViewSchema.extend({
  change: z.enum(["created", "updated", "unchanged"]),
  cost: costSchema.nullable().default(null),
  /** The IAM policy that its agents' credentials need. */
  policy: mapping.nullable().default(null),
  warnings: z.array(z.string()).default([]),
});
export type MonitorChange = z.infer<typeof monitorChangeSchema>;

export const clusterRequestSchema = z.strictObject({
  kubeconfig: z.string().min(1).max(MOST_KUBECONFIG_LENGTH, "is larger than the limit of 256 KB"),
  context: z.string().min(1).optional(),
  server: z.string().min(1).optional(),
});
export type ClusterRequest = z.infer<typeof clusterRequestSchema>;

export const clusterViewSchema = z.object({
  name: z.string(),
  server: z.string(),
  /** When its client certificate expires. Null for a token. */
  expiresAt: z.string().nullable(),
  /** `Reachable`, once the reconciler has tried. */
  conditions: z.array(conditionSchema),
  updatedAt: z.string(),
  updatedBy: z.string(),
});
export type ClusterView = z.infer<typeof clusterViewSchema>;
