import { mergeConditions, type Verdict } from "../../inventory/shapes/condition.ts";
import { messageOf } from "../../platform/errors.ts";
import { newId } from "../../platform/ids.ts";
import { isHeld } from "../../platform/lease.ts";
import { LEASE_MS, RUN_MS } from "../constants.ts";
import { KubeApi } from "../kube/api.ts";
import { hasStatus, type KubeConnection, KubeError } from "../kube/client.ts";
import { readKubeconfig } from "../kube/kubeconfig.ts";
import {
  type Cluster,
  clusterKey,
  clusters,
  isUnmanaged,
  kubeconfigSecret,
  type Monitor,
  readMonitors,
} from "../records.ts";
import { type Finding, unobserved } from "./conditions.ts";
import { type ReconcilerPorts, reconcileMonitor, recordFinding } from "./monitor.ts";
import { labelNodes, type NodeReport } from "./nodes.ts";
import { nodeManager } from "./ownership.ts";

const REACHABLE: Verdict = { type: "Reachable", status: "True", reason: "AsExpected", message: "" };
const unreachable = (reason: string, message: string): Verdict => ({ ...REACHABLE, status: "False", reason, message });

async function monitorsOf({ store }: ReconcilerPorts, cluster: string): Promise<Monitor[]> {
  return (await readMonitors(store)).readable.filter((monitor) => monitor.cluster === cluster);
}

async function recordAll(ports: ReconcilerPorts, all: Monitor[], finding: Finding): Promise<void> {
  for (const monitor of all) await recordFinding(ports, monitor, finding);
}

async function open({ secrets, connect }: ReconcilerPorts, cluster: string): Promise<KubeConnection> {
  const kubeconfig = await secrets.get(kubeconfigSecret(cluster));
  if (!kubeconfig) throw new Error("Its kubeconfig is not in Secrets Manager. Register the cluster again");
  // Checked as at registration, since the secret can be replaced without the API.
  return connect(readKubeconfig(kubeconfig));
}

function apiUntil({ clock }: ReconcilerPorts, connection: KubeConnection, deadline: number): KubeApi {
  return new KubeApi({
    ...connection,
    send: (request) =>
      clock.now() < deadline ? connection.send(request) : Promise.reject(new KubeError("The run was out of time")),
  });
}

/** Serves the managed monitors of a cluster, and says whether it could be reached. */
async function serve(ports: ReconcilerPorts, cluster: string, managed: Monitor[], deadline: number): Promise<Verdict> {
  const { clock, store, deployment } = ports;
  let connection: KubeConnection | undefined;
  try {
    let api: KubeApi;
    try {
      connection = await open(ports, cluster);
      api = apiUntil(ports, connection, deadline);
      await api.discover();
    } catch (error) {
      const isRefused = hasStatus(error, 401) || hasStatus(error, 403);
      const reason = !connection ? "KubeconfigUnreadable" : isRefused ? "CredentialsRefused" : "ClusterUnreachable";
      await recordAll(ports, managed, unobserved("True", reason, messageOf(error)));
      return unreachable(reason, messageOf(error));
    }

    let nodes: NodeReport = { nodes: [], errors: [] };
    if (managed.some(({ spec, deleting }) => !deleting && (spec.dcgm || spec.neuron))) {
      const halfTime = (clock.now() + deadline) / 2;
      nodes = await labelNodes(apiUntil(ports, connection, halfTime), store, nodeManager(deployment));
    }
    // Longest unchecked first, so that a slow cluster starves none.
    for (const monitor of managed.toSorted((a, b) => (a.checkedAt ?? 0) - (b.checkedAt ?? 0))) {
      if (clock.now() >= deadline) break;
      const finding = await reconcileMonitor(ports, api, monitor, nodes);
      if (finding) await recordFinding(ports, monitor, finding);
    }
    return REACHABLE;
  } finally {
    connection?.close();
  }
}

const changesOf = (cluster: Cluster | undefined, all: Monitor[]): string =>
  [cluster, ...all].map((record) => record?.changeId).join();

/** One pass under the cluster's lease. True if something changed meanwhile, whose own wake-up found the lease taken. */
async function pass(ports: ReconcilerPorts, name: string, startedAt: number): Promise<boolean> {
  const { store, clock } = ports;
  const key = clusterKey(name);
  const lease = { holder: newId(clock), until: startedAt + LEASE_MS };
  const taken = await clusters.update(store, key, (current) =>
    current && !isHeld(current.lease, clock.now()) ? { ...current, lease } : undefined,
  );
  if (!taken) {
    const finding = unobserved("True", "ClusterNotRegistered", `There is no cluster "${name}"`);
    await recordAll(ports, await monitorsOf(ports, name), finding);
    return false;
  }
  if (taken.value.lease?.holder !== lease.holder) return false;

  let all: Monitor[];
  let verdict: Verdict | undefined;
  try {
    all = await monitorsOf(ports, name);
    const message = "Rackwright neither changes nor watches its objects.";
    await recordAll(ports, all.filter(isUnmanaged), unobserved("Unknown", "Unmanaged", message));
    const managed = all.filter((monitor) => !isUnmanaged(monitor));
    verdict = await serve(ports, name, managed, startedAt + RUN_MS);
  } finally {
    await clusters.update(store, key, (current) => {
      if (current?.lease?.holder !== lease.holder) return undefined;
      const verdicts = verdict && current.changeId === taken.value.changeId ? [verdict] : [];
      const { conditions } = mergeConditions(current.conditions, verdicts, clock.now());
      return { ...current, conditions, lease: undefined };
    });
  }
  return changesOf(taken.value, all) !== changesOf(await clusters.get(store, key), await monitorsOf(ports, name));
}

export async function reconcileCluster(ports: ReconcilerPorts, name: string, startedAt: number): Promise<void> {
  let hasChanged = true;
  while (hasChanged && ports.clock.now() < startedAt + RUN_MS / 2) hasChanged = await pass(ports, name, startedAt);
}
