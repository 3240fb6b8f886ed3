import { ago } from "../../client/words.ts";
import { type Condition, conditionOf } from "../../shared/inventory/shapes/condition.ts";
import type { ClusterView, MonitorChange, MonitorView } from "../../shared/telemetry/views.ts";
import { fields, section, stateWord, table } from "../frame/format.ts";
import type { Line } from "../frame/text.ts";

/** The one thing that most needs saying about a monitor. */
export function headline({ conditions, generation, observedGeneration }: MonitorView): string {
  if (observedGeneration !== generation) return "waiting for the reconciler";
  const said = ["Degraded", "Progressing", "Located"].map((type) => conditionOf(conditions, type)?.message);
  return said.find(Boolean) ?? "";
}

/** What a monitor will cost, and what it will not do. */
export function previewLines({ name, cost, warnings }: MonitorChange): string[] {
  const price =
    cost &&
    `CloudWatch will charge about $${cost.monthlyUsdPerRack} a month for each NVL72 rack, ` +
      `for up to ${cost.metricsPerRack} metrics and their logs.`;
  return [...(price ? [price] : []), ...warnings].map((line) => `${name}: ${line}`);
}

export function monitorTable(monitors: MonitorView[]): Line[] {
  return table(
    monitors,
    {
      name: ({ name }) => name,
      cluster: ({ cluster }) => cluster,
      state: ({ state }) => stateWord(state),
      checked: ({ checkedAt }) => checkedAt && ago(checkedAt),
      detail: headline,
    },
    "No monitors. Add one with: rackwright monitors apply FILE",
  );
}

export function monitorLines(monitor: MonitorView): Line[] {
  const { name, cluster, state, checkedAt, updatedAt, updatedBy, conditions, workloads } = monitor;
  return [
    ...fields({
      Monitor: name,
      Cluster: cluster,
      State: stateWord(state),
      Checked: checkedAt && ago(checkedAt),
      Changed: `${ago(updatedAt)} by ${updatedBy}`,
    }),
    ...section(
      "Conditions",
      table<Condition>(conditions, {
        type: ({ type }) => type,
        status: ({ status }) => status,
        since: ({ lastTransitionTime }) => ago(lastTransitionTime),
        reason: ({ reason }) => reason,
        message: ({ message }) => message,
      }),
    ),
    ...section(
      "Workloads",
      table(workloads, {
        workload: (workload) => `${workload.kind} ${workload.name}`,
        updated: ({ updated, desired }) => `${updated}/${desired}`,
        available: ({ available, desired }) => `${available}/${desired}`,
        image: ({ image }) => image,
      }),
    ),
  ];
}

export function clusterTable(clusters: ClusterView[]): Line[] {
  return table(
    clusters,
    {
      name: ({ name }) => name,
      server: ({ server }) => server,
      "certificate expires": ({ expiresAt }) => expiresAt && ago(expiresAt),
      reachable: ({ conditions }) => {
        const reachable = conditionOf(conditions, "Reachable");
        return !reachable ? "not tried yet" : reachable.status === "True" ? "yes" : `no: ${reachable.message}`;
      },
    },
    "No clusters. Add one with: rackwright monitors register NAME --kubeconfig FILE",
  );
}
