import { mergeConditions } from "../../inventory/shapes/condition.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Ports } from "../../platform/ports.ts";
import { renderMonitor } from "../build/monitor.ts";
import type { KubeApi } from "../kube/api.ts";
import type { KubeConnection } from "../kube/client.ts";
import type { Access } from "../kube/kubeconfig.ts";
import { type Monitor, monitorKey, monitors } from "../records.ts";
import { type Finding, judge, listed, unobserved } from "./conditions.ts";
import type { NodeReport } from "./nodes.ts";
import { applyObjects, removeObjects, type Target } from "./objects.ts";
import { monitorManager } from "./ownership.ts";

export interface ReconcilerPorts extends Pick<Ports, "store" | "secrets" | "log" | "clock" | "settings"> {
  /** The stack's own name, which marks what it owns. */
  deployment: string;
  connect(access: Access): KubeConnection;
}

/** Stores a finding, unless the monitor has changed since it was read. */
export async function recordFinding(ports: ReconcilerPorts, seen: Monitor, finding: Finding): Promise<void> {
  const now = ports.clock.now();
  await monitors.update(ports.store, monitorKey(seen.name), (current) => {
    if (current?.changeId !== seen.changeId) return undefined;
    const { conditions } = mergeConditions(current.conditions, finding.verdicts, now);
    const { workloads, rollouts = current.rollouts } = finding;
    return { ...current, observedGeneration: seen.generation, checkedAt: now, conditions, workloads, rollouts };
  });
}

function targetOf({ store, log, deployment }: ReconcilerPorts, api: KubeApi, monitor: Monitor): Target {
  const { name, cluster, changeId } = monitor;
  return {
    api,
    monitor: name,
    manager: monitorManager(deployment, name),
    async confirmCurrent() {
      if ((await monitors.get(store, monitorKey(name)))?.changeId !== changeId) throw new Error("The monitor changed");
    },
    report: (action, object) => log.info(`A Kubernetes object was ${action}`, { cluster, monitor: name, object }),
  };
}

/** Undefined once the monitor has gone. */
async function remove({ store }: ReconcilerPorts, target: Target, monitor: Monitor): Promise<Finding | undefined> {
  const { left, errors } = await removeObjects(target);
  if (errors.length > 0) return unobserved("True", "DeleteFailed", listed(errors));
  if (left.length > 0) return unobserved("False", "Deleting", `Still there: ${listed(left, ", ")}`);
  const stored = await monitors.read(store, monitorKey(monitor.name));
  if (stored?.value.changeId === monitor.changeId) await store.delete(monitorKey(monitor.name), stored.revision);
  return undefined;
}

async function apply(ports: ReconcilerPorts, target: Target, monitor: Monitor, nodes: NodeReport): Promise<Finding> {
  const built = renderMonitor(monitor.spec);
  if ("errors" in built) return unobserved("True", "InvalidSpec", listed(built.errors));
  const applied = await applyObjects(target, built);
  const hungAfter = ports.settings.timeouts.hung;
  return judge({ built, applied, nodes, earlier: monitor.rollouts, now: ports.clock.now(), hungAfter });
}

/** One pass over one managed monitor. */
export async function reconcileMonitor(
  ports: ReconcilerPorts,
  api: KubeApi,
  monitor: Monitor,
  nodes: NodeReport,
): Promise<Finding | undefined> {
  const target = targetOf(ports, api, monitor);
  try {
    return await (monitor.deleting ? remove(ports, target, monitor) : apply(ports, target, monitor, nodes));
  } catch (error) {
    return unobserved("True", "ClusterUnreadable", messageOf(error));
  }
}
