import type { KubeObject } from "../objects.ts";
import type { AgentSpec } from "../spec/agent.ts";
import { agentPorts, type Port } from "../spec/agent-ports.ts";
import type { MonitorSpec } from "../spec/monitor.ts";
import { AGENT_IMAGE, agentPod } from "./agent-pod.ts";
import { Part } from "./part.ts";
import type { PodTemplate } from "./pod.ts";

/** What Prometheus's discovery of Kubernetes targets reads. */
const DISCOVERY = {
  "": ["endpoints", "nodes", "nodes/metrics", "pods", "services"],
  "discovery.k8s.io": ["endpointslices"],
  "networking.k8s.io": ["ingresses"],
};

function workload(part: Part, agent: AgentSpec, template: PodTemplate): KubeObject[] {
  const { mode, updateStrategy, autoscaler, volumeClaimTemplates } = agent;
  const pods = { selector: { matchLabels: part.selector }, template };
  if (mode === "sidecar") return [];
  if (mode === "daemonset") return [part.object("DaemonSet", { spec: { ...pods, updateStrategy } })];

  // Applying a number would undo the autoscaler's at every pass.
  const scaled = { ...pods, replicas: autoscaler ? undefined : (agent.replicas ?? 1) };
  const stateful = { serviceName: `${part.name}-headless`, podManagementPolicy: "Parallel", volumeClaimTemplates };
  const main =
    mode === "deployment"
      ? part.object("Deployment", { spec: { ...scaled, strategy: updateStrategy } })
      : part.object("StatefulSet", { spec: { ...scaled, ...stateful, updateStrategy } });
  const budget = { selector: pods.selector, ...(agent.disruptionBudget ?? { maxUnavailable: 1 }) };
  return [main, part.object("PodDisruptionBudget", { spec: budget }), ...scaling(part, agent, main)];
}

function scaling(part: Part, { autoscaler, replicas }: AgentSpec, { apiVersion, kind }: KubeObject): KubeObject[] {
  if (!autoscaler) return [];
  const { minReplicas = replicas || 1, maxReplicas, targetMemoryUtilization: memory } = autoscaler;
  const cpu = autoscaler.targetCpuUtilization ?? (memory ? undefined : 90);
  const metrics = Object.entries({ cpu, memory })
    .filter(([, percent]) => percent !== undefined)
    .map(([name, averageUtilization]) => ({
      type: "Resource",
      resource: { name, target: { type: "Utilization", averageUtilization } },
    }));
  const spec = { scaleTargetRef: { apiVersion, kind, name: part.name }, minReplicas, maxReplicas, metrics };
  return [part.object("HorizontalPodAutoscaler", { spec })];
}

function services(part: Part, agent: AgentSpec, ports: Port[]): KubeObject[] {
  const { selector } = part;
  if (ports.length === 0) return [];
  const spec = { selector, ports, internalTrafficPolicy: agent.mode === "daemonset" ? "Local" : "Cluster" };
  return [
    part.object("Service", { spec }),
    part.object("Service", { spec: { ...spec, clusterIP: "None" } }, { suffix: "headless" }),
  ];
}

/** One host name for each TCP port, since a receiver cannot be moved under a path. */
function entrances(part: Part, { ingress }: AgentSpec, ports: Port[]): KubeObject[] {
  if (!ingress) return [];
  const { hostname, annotations, tlsSecret } = ingress;
  const hosts = ports
    .filter(({ protocol }) => protocol === "TCP")
    .map(({ name, port }) => ({ name, port, host: `${name}.${hostname}` }));
  if (hosts.length === 0) return [];
  if (ingress.type === "route") {
    const shared = { to: { kind: "Service", name: part.name }, tls: { termination: "edge" } };
    return hosts.map(({ name, port, host }) =>
      part.object(
        "Route",
        { spec: { ...shared, host, port: { targetPort: name } } },
        { suffix: `${port}`, annotations },
      ),
    );
  }
  const rules = hosts.map(({ name, host }) => ({
    host,
    http: { paths: [{ path: "/", pathType: "Prefix", backend: { service: { name: part.name, port: { name } } } }] },
  }));
  const tls = tlsSecret ? [{ secretName: tlsSecret, hosts: hosts.map(({ host }) => host) }] : undefined;
  return [part.object("Ingress", { spec: { ingressClassName: ingress.className, rules, tls } }, { annotations })];
}

/** In the mode `sidecar` there is no workload, and `sidecar` is a patch for the pod template of someone else's. */
export function buildAgent(monitor: MonitorSpec, agent: AgentSpec): { objects: KubeObject[]; sidecar?: PodTemplate } {
  const part = new Part(monitor, "agent", agent, AGENT_IMAGE);
  const { configMaps, template } = agentPod(part, agent);
  const { ports } = agentPorts(agent);
  const objects = [
    ...part.account(agent.prometheus ? DISCOVERY : {}),
    ...configMaps,
    ...services(part, agent, ports),
    ...workload(part, agent, template),
    ...entrances(part, agent, ports),
  ];
  if (agent.mode !== "sidecar") return { objects };
  const { containers, volumes, imagePullSecrets } = template.spec;
  const metadata = { labels: part.selector, annotations: template.metadata.annotations };
  return { objects, sidecar: { metadata, spec: { containers, volumes, imagePullSecrets } } };
}
