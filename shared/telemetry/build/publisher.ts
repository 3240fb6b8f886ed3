// The CloudWatch agents that scrape a monitor's exporters. They are not a DaemonSet, because the agent expands no
// variable in its scrape configuration: each copy would scrape every node, or else know no node's labels.
import { toSelector } from "../labels.ts";
import type { KubeObject } from "../objects.ts";
import type { PublisherSpec } from "../spec/exporters.ts";
import type { Mapping } from "../spec/fields.ts";
import type { MonitorSpec } from "../spec/monitor.ts";
import { AGENT_IMAGE, agentPod } from "./agent-pod.ts";
import { trayFields } from "./dcgm-fields.ts";
import { type Exporter, METRICS_PORT } from "./exporters.ts";
import { LOCATION_RELABELINGS } from "./location.ts";
import { Part } from "./part.ts";
import type { Mount } from "./pod.ts";

const RACK = ["ClusterName", "Rack"];
const TRAY = [...RACK, "Slot"];

const authorityDirectory = ({ part }: Exporter): string => `/etc/${part.component}-ca`;

function authorityMounts(exporter: Exporter): Mount[] {
  if (!exporter.tlsSecret) return [];
  const secret = { secretName: exporter.tlsSecret, items: [{ key: "ca.crt", path: "ca.crt" }] };
  return [{ name: `${exporter.part.component}-ca`, path: authorityDirectory(exporter), source: { secret } }];
}

function scrapeJob(exporter: Exporter, shard: number, shards: number): Mapping {
  const { part, tlsSecret, serverName } = exporter;
  const keep = (label: string, regex: string): Mapping => ({ action: "keep", source_labels: [label], regex });
  const share = [
    {
      action: "hashmod",
      source_labels: ["__meta_kubernetes_pod_node_name"],
      modulus: shards,
      target_label: "__tmp_shard",
    },
    keep("__tmp_shard", String(shard)),
  ];
  return {
    job_name: part.name,
    ...(tlsSecret && {
      scheme: "https",
      tls_config: { ca_file: `${authorityDirectory(exporter)}/ca.crt`, server_name: serverName },
    }),
    kubernetes_sd_configs: [
      {
        role: "pod",
        namespaces: { names: [part.monitor.namespace] },
        selectors: [{ role: "pod", label: toSelector(part.selector) }],
        attach_metadata: { node: true },
      },
    ],
    relabel_configs: [
      keep("__meta_kubernetes_pod_container_port_name", METRICS_PORT),
      ...(shards > 1 ? share : []),
      ...LOCATION_RELABELINGS.map(({ sourceLabels, targetLabel, ...rest }) => ({
        ...rest,
        source_labels: sourceLabels,
        target_label: targetLabel,
      })),
    ],
  };
}

export const logGroupOf = ({ cluster }: MonitorSpec, { logGroup }: PublisherSpec): string =>
  logGroup ?? `/rackwright/telemetry/${cluster}`;

/** Each metric is billed, so most fields get one for a rack. Their log events still name the slot and the GPU. */
function declarationsOf({ dcgm }: MonitorSpec, spec: PublisherSpec, exporter: Exporter): Mapping[] {
  const declare = (dimensions: string[][], metric_selectors: string[]): Mapping[] =>
    metric_selectors.length > 0
      ? [{ source_labels: ["job"], label_matcher: `^${exporter.part.name}$`, dimensions, metric_selectors }]
      : [];
  const detailed = spec.perDevice ? [TRAY, [...TRAY, exporter.deviceLabel]] : [TRAY];
  if (exporter.accelerator === "neuron") return declare(detailed, ["^(neuron|execution_|hardware_ecc_)"]);
  const chosen = dcgm && trayFields(dcgm, spec)?.map((name) => `^${name}$`);
  return chosen ? [...declare(detailed, chosen), ...declare([RACK], ["^DCGM_"])] : declare(detailed, ["^DCGM_"]);
}

function agentConfig(monitor: MonitorSpec, spec: PublisherSpec, exporters: Exporter[]): Mapping {
  const declarations = exporters.flatMap((exporter) => declarationsOf(monitor, spec, exporter));
  const prometheus = {
    cluster_name: monitor.cluster,
    log_group_name: logGroupOf(monitor, spec),
    emf_processor: { metric_namespace: spec.metricNamespace, metric_declaration: declarations },
  };
  return { agent: { region: spec.region }, logs: { metrics_collected: { prometheus } } };
}

export function buildPublisher(monitor: MonitorSpec, spec: PublisherSpec, exporters: Exporter[]): KubeObject[] {
  const whole = new Part(monitor, "publisher", spec, AGENT_IMAGE);
  const config = agentConfig(monitor, spec, exporters);
  const shards = Array.from({ length: spec.shards }, (_, shard) => {
    const part = new Part(
      monitor,
      `publisher-${shard}`,
      { ...spec, serviceAccount: whole.serviceAccount },
      AGENT_IMAGE,
    );
    const prometheus = {
      global: { scrape_interval: `${spec.intervalSeconds}s`, scrape_timeout: "10s" },
      scrape_configs: exporters.map((exporter) => scrapeJob(exporter, shard, spec.shards)),
    };
    const agent = { ...spec, mode: "deployment" as const, config, prometheus };
    const { configMaps, template } = agentPod(part, agent, exporters.flatMap(authorityMounts));
    // Two at once would count every error twice.
    const strategy = { type: "Recreate" };
    const deployment = { replicas: 1, strategy, selector: { matchLabels: part.selector }, template };
    return [...configMaps, part.object("Deployment", { spec: deployment })];
  });
  return [...whole.account({ "": ["nodes", "pods"] }), ...shards.flat()];
}
