import { z } from "zod";
import { conditionSchema, holds } from "../inventory/shapes/condition.ts";
import { toTimestamp } from "../platform/clock.ts";
import { Collection, queryAll } from "../platform/collection.ts";
import { leaseSchema } from "../platform/lease.ts";
import type { Key, Store } from "../platform/ports.ts";
import { KUBECONFIG_FOLDER } from "./constants.ts";
import { isMapping, mapping } from "./spec/fields.ts";
import { type ClusterView, type MonitorView, workloadSchema } from "./views.ts";

export const MONITORS = "MONITORS";
export const CLUSTERS = "TELEMETRY-CLUSTERS";

const STALE_AFTER_MS = 5 * 60_000;

export const monitorKey = (name: string): Key => ({ pk: MONITORS, sk: name });
export const clusterKey = (name: string): Key => ({ pk: CLUSTERS, sk: name });
export const kubeconfigSecret = (cluster: string): string => `${KUBECONFIG_FOLDER}/${cluster}`;

const changeFields = { updatedAt: z.number(), updatedBy: z.string() };

/** For each workload that is rolling out: how it stood, and since when. */
const rolloutsSchema = z.record(z.string(), z.object({ mark: z.string(), since: z.number() }));
export type Rollouts = z.infer<typeof rolloutsSchema>;

const monitorSchema = z.object({
  name: z.string(),
  cluster: z.string(),
  /** Checked again at each use, so that a spec which a later release refuses can still be shown and replaced. */
  spec: mapping,
  generation: z.number(),
  /** New at every change, even where a monitor is deleted and made again with the same generation. */
  changeId: z.string(),
  deleting: z.boolean(),
  ...changeFields,
  observedGeneration: z.number().optional(),
  checkedAt: z.number().optional(),
  conditions: z.array(conditionSchema),
  workloads: z.array(workloadSchema),
  rollouts: rolloutsSchema,
});
export type Monitor = z.infer<typeof monitorSchema>;

export const monitors = new Collection<Monitor>({
  kind: "monitor",
  // Version 1 published every field for each tray, and its users' alarms may rest on any of them.
  schemaVersion: 2,
  schema: monitorSchema,
  migrate(value) {
    const monitor = monitorSchema.parse(value);
    const { publisher } = monitor.spec;
    if (!isMapping(publisher)) return monitor;
    return { ...monitor, spec: { ...monitor.spec, publisher: { perTray: "all", ...publisher } } };
  },
  key: ({ name }) => monitorKey(name),
});

const clusterSchema = z.object({
  name: z.string(),
  server: z.string(),
  expiresAt: z.number().optional(),
  changeId: z.string(),
  ...changeFields,
  conditions: z.array(conditionSchema),
  /** One run at a time, or an older one could prune what a newer one has just made. */
  lease: leaseSchema.optional(),
});
export type Cluster = z.infer<typeof clusterSchema>;

export const clusters = new Collection<Cluster>({
  kind: "telemetry-cluster",
  schemaVersion: 1,
  schema: clusterSchema,
  key: ({ name }) => clusterKey(name),
});

/** One damaged record does not hide the others. */
export async function readMonitors(store: Store): Promise<{ readable: Monitor[]; unreadable: string[] }> {
  const readable: Monitor[] = [];
  const unreadable: string[] = [];
  for (const item of await queryAll(store, MONITORS)) {
    try {
      readable.push(monitors.decode(item).value);
    } catch {
      unreadable.push(item.sk);
    }
  }
  return { readable, unreadable };
}

export const isUnmanaged = ({ spec }: Monitor): boolean => spec.managementState === "unmanaged";

function stateOf(monitor: Monitor, now: number): MonitorView["state"] {
  const { conditions, checkedAt = 0 } = monitor;
  if (monitor.deleting) return "deleting";
  if (monitor.observedGeneration !== monitor.generation) return "pending";
  if (isUnmanaged(monitor)) return "unmanaged";
  if (now - checkedAt > STALE_AFTER_MS) return "unknown";
  if (holds(conditions, "Degraded")) return "degraded";
  return holds(conditions, "Available") && !holds(conditions, "Progressing") ? "ready" : "progressing";
}

export function viewMonitor(monitor: Monitor, now: number): MonitorView {
  const { name, cluster, generation, observedGeneration = null, checkedAt, conditions, workloads, spec } = monitor;
  return {
    name,
    cluster,
    state: stateOf(monitor, now),
    generation,
    observedGeneration,
    checkedAt: checkedAt === undefined ? null : toTimestamp(checkedAt),
    conditions,
    workloads,
    spec,
    updatedAt: toTimestamp(monitor.updatedAt),
    updatedBy: monitor.updatedBy,
  };
}

export function viewCluster({ name, server, expiresAt, conditions, updatedAt, updatedBy }: Cluster): ClusterView {
  const expiry = expiresAt === undefined ? null : toTimestamp(expiresAt);
  return { name, server, expiresAt: expiry, conditions, updatedAt: toTimestamp(updatedAt), updatedBy };
}
