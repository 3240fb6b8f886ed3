import { canonicalJson } from "../../platform/canonical.ts";
import type { Accelerator } from "../labels.ts";
import type { KubeObject } from "../objects.ts";
import type { DcgmSpec, ExporterSpec, NeuronSpec } from "../spec/exporters.ts";
import type { MonitorSpec } from "../spec/monitor.ts";
import { countersFile } from "./dcgm-fields.ts";
import { LOCATION_RELABELINGS } from "./location.ts";
import { Part, toYaml } from "./part.ts";
import { acceleratorAffinity } from "./placement.ts";
import { fromField, joinedArgs, type PodPlan, podTemplate, sortedArgs } from "./pod.ts";

// DCGM 3 knows nothing of Blackwell.
const DCGM_IMAGE = "nvcr.io/nvidia/k8s/dcgm-exporter:4.4.1-4.6.0-ubuntu22.04";
const NEURON_IMAGE = "public.ecr.aws/neuron/neuron-monitor:1.3.0";

const TLS_DIRECTORY = "/etc/exporter-tls";
const TLS_FILES = { certificate: `${TLS_DIRECTORY}/tls.crt`, key: `${TLS_DIRECTORY}/tls.key` };
const POD_RESOURCES = "/var/lib/kubelet/pod-resources";

export const METRICS_PORT = "metrics";

const DEFAULT_NEURON_CONFIG = {
  period: "5s",
  neuron_runtimes: [
    { tag_filter: ".*", metrics: ["neuroncore_counters", "memory_used", "execution_stats"].map((type) => ({ type })) },
  ],
  system_metrics: [{ type: "neuron_hw_counters" }],
};

/** An exporter's objects, and what a scraper must know of it. */
export interface Exporter {
  part: Part;
  accelerator: Accelerator;
  tlsSecret?: string;
  /** The name that its certificate must hold. */
  serverName: string;
  /** The label that tells one device of a host from another. */
  deviceLabel: string;
  objects: KubeObject[];
}

interface Program extends Pick<Exporter, "accelerator" | "deviceLabel">, Omit<PodPlan, "configs"> {
  port: number;
  directory: string;
  files: Record<string, string>;
}

function buildExporter(part: Part, spec: ExporterSpec, program: Program): Exporter {
  const { accelerator, deviceLabel, port, directory, files } = program;
  const { tlsSecret } = spec;
  const serverName = `${part.name}.${part.monitor.namespace}.svc`;
  const configMap = part.object("ConfigMap", { data: files });
  const tlsMounts = tlsSecret
    ? [{ name: "tls", path: TLS_DIRECTORY, source: { secret: { secretName: tlsSecret } } }]
    : [];
  const template = podTemplate(part, {
    containerName: program.containerName,
    configs: [{ volume: "config", directory, configMap }],
    mounts: [...(program.mounts ?? []), ...tlsMounts],
    env: [fromField("NODE_NAME", "spec.nodeName"), ...(program.env ?? [])],
    container: {
      ...program.container,
      ports: [{ name: METRICS_PORT, containerPort: port, protocol: "TCP" }],
      readinessProbe: { tcpSocket: { port } },
    },
    pod: {
      affinity: acceleratorAffinity(accelerator, spec),
      // A node that is tainted, for its GPUs or for a fault, is still one to watch.
      tolerations: spec.tolerations ?? [{ operator: "Exists" }],
    },
  });
  const selector = { matchLabels: part.selector };
  // One at a time, a single dead node would stop the rollout, and a large cluster would take days.
  const updateStrategy = { type: "RollingUpdate", rollingUpdate: { maxUnavailable: "25%" } };
  const ports = [{ name: METRICS_PORT, port, protocol: "TCP" }];
  const objects = [
    ...part.account(),
    configMap,
    part.object(
      "Service",
      { spec: { type: "ClusterIP", selector: part.selector, ports, internalTrafficPolicy: "Local" } },
      { labels: { "k8s-app": `${program.containerName}-service` }, annotations: { "prometheus.io/scrape": "true" } },
    ),
    part.object("DaemonSet", { spec: { selector, updateStrategy, template } }),
  ];
  if (spec.prometheusMonitor) {
    const tls = tlsSecret && {
      scheme: "https",
      tlsConfig: { serverName, ca: { secret: { name: tlsSecret, key: "ca.crt" } } },
    };
    const podMetricsEndpoints = [{ port: METRICS_PORT, relabelings: LOCATION_RELABELINGS, ...tls }];
    objects.push(
      part.object("PodMonitor", { spec: { selector, attachMetadata: { node: true }, podMetricsEndpoints } }),
    );
  }
  return { part, accelerator, tlsSecret, serverName, deviceLabel, objects };
}

export function buildDcgmExporter(monitor: MonitorSpec, spec: DcgmSpec): Exporter {
  const { port = 9400, tlsSecret } = spec;
  const directory = "/etc/dcgm-exporter";
  const webConfig = toYaml({ tls_server_config: { cert_file: TLS_FILES.certificate, key_file: TLS_FILES.key } });
  const args = joinedArgs({ ...spec.args, ...(tlsSecret && { "web-config-file": `${directory}/web-config.yaml` }) });
  return buildExporter(new Part(monitor, "dcgm", spec, DCGM_IMAGE), spec, {
    accelerator: "nvidia",
    deviceLabel: "gpu",
    containerName: "dcgm-exporter",
    port,
    directory,
    files: { "dcp-metrics-included.csv": countersFile(spec), ...(tlsSecret && { "web-config.yaml": webConfig }) },
    mounts: [{ name: "pod-resources", path: POD_RESOURCES, source: { hostPath: { path: POD_RESOURCES } } }],
    env: [
      { name: "DCGM_EXPORTER_COLLECTORS", value: `${directory}/dcp-metrics-included.csv` },
      { name: "DCGM_EXPORTER_KUBERNETES", value: "true" },
      { name: "DCGM_EXPORTER_LISTEN", value: `:${port}` },
    ],
    container: {
      ...(args.length > 0 && { args }),
      // For the profiling fields.
      securityContext: { runAsUser: 0, capabilities: { add: ["SYS_ADMIN"] } },
    },
  });
}

export function buildNeuronMonitor(monitor: MonitorSpec, spec: NeuronSpec): Exporter {
  const { port = 8000, tlsSecret } = spec;
  const directory = "/etc/neuron-monitor-config";
  const tls = tlsSecret && { "cert-file": TLS_FILES.certificate, "key-file": TLS_FILES.key };
  return buildExporter(new Part(monitor, "neuron", spec, NEURON_IMAGE), spec, {
    accelerator: "neuron",
    deviceLabel: "neuroncore",
    containerName: "neuron-monitor",
    port,
    directory,
    files: { "monitor.json": canonicalJson(spec.config ?? DEFAULT_NEURON_CONFIG, 2) },
    env: [{ name: "PATH", value: "/usr/local/bin:/usr/bin:/bin:/opt/aws/neuron/bin" }],
    container: {
      command: ["/opt/bin/entrypoint.sh"],
      args: [
        ...sortedArgs({ ...spec.args, ...tls, port }).flat(),
        "--neuron-monitor-config",
        `${directory}/monitor.json`,
      ],
      securityContext: { privileged: true },
    },
  });
}
