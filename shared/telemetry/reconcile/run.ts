import { daysLeft } from "../../health/conditions/certificate.ts";
import { holds } from "../../inventory/shapes/condition.ts";
import { queryAll } from "../../platform/collection.ts";
import { messageOf } from "../../platform/errors.ts";
import { KUBECONFIG_DAYS_LEFT, MONITORS_DEGRADED } from "../constants.ts";
import { CLUSTERS, clusters, readMonitors } from "../records.ts";
import { reconcileCluster } from "./cluster.ts";
import type { ReconcilerPorts } from "./monitor.ts";

async function everyCluster({ store }: ReconcilerPorts): Promise<string[]> {
  const registered = (await queryAll(store, CLUSTERS)).map(({ sk }) => sk);
  const named = (await readMonitors(store)).readable.map(({ cluster }) => cluster);
  return [...new Set([...registered, ...named])];
}

async function countDegraded({ store, log }: ReconcilerPorts): Promise<void> {
  const { readable, unreadable } = await readMonitors(store);
  for (const monitor of unreadable) log.error("A monitor cannot be read, and its objects are left alone", { monitor });
  const degraded = readable.filter(({ conditions }) => holds(conditions, "Degraded"));
  log.metric(MONITORS_DEGRADED, degraded.length + unreadable.length);
}

async function countDaysLeft({ store, log, clock }: ReconcilerPorts): Promise<void> {
  const expiries = clusters.pick(await queryAll(store, CLUSTERS)).flatMap(({ value }) => value.expiresAt ?? []);
  if (expiries.length > 0) log.metric(KUBECONFIG_DAYS_LEFT, daysLeft(Math.min(...expiries), clock.now()));
}

/**
 * One pass over every cluster, or over the one that changed. What a cluster does wrong goes in its monitors' conditions.
 * This throws only for the stack's own faults, and only once every other cluster has been served.
 */
export async function reconcile(ports: ReconcilerPorts, only?: string): Promise<void> {
  const startedAt = ports.clock.now();
  const failed: string[] = [];
  await Promise.all(
    (only ? [only] : await everyCluster(ports)).map((cluster) =>
      reconcileCluster(ports, cluster, startedAt).catch((error) => {
        failed.push(cluster);
        ports.log.error("A cluster was not reconciled", { cluster, error: messageOf(error) });
      }),
    ),
  );
  if (!only) await countDegraded(ports);
  if (!only) await countDaysLeft(ports).catch(() => ports.log.error("The clusters' expiry dates cannot be read"));
  if (failed.length > 0) throw new Error(`These clusters were not reconciled: ${failed.join(", ")}`);
}
