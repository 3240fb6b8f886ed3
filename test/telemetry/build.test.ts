import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { renderMonitor } from "../../shared/telemetry/build/monitor.ts";
import { CONFIG_HASH, LABEL_VALUE, toLabelValue } from "../../shared/telemetry/labels.ts";
import { ALL_KINDS, describeObject } from "../../shared/telemetry/objects.ts";
import { config, SECTIONS } from "./specs.ts";

const render = (sections: object, name = "gpus") => renderMonitor({ name, cluster: "one", ...sections });
const find = (sections: object, kind: string, name: string) =>
  render(sections).objects.find((object) => object.kind === kind && object.metadata.name === name);
const everything = (name = "gpus") => Object.values(SECTIONS).flatMap((sections) => render(sections, name).objects);

describe("the builders", () => {
  it.each([
    ["deployment", ["Deployment", "PodDisruptionBudget"]],
    ["statefulset", ["StatefulSet", "PodDisruptionBudget"]],
    ["daemonset", ["DaemonSet"]],
    ["sidecar", []],
  ])("give an agent in the mode %s its workload", (mode, kinds) => {
    const { objects, sidecar } = render({ agent: { config, mode } });
    expect(objects.map(({ kind }) => kind)).toEqual(["ServiceAccount", "ConfigMap", "Service", "Service", ...kinds]);
    expect(sidecar !== undefined).toBe(mode === "sidecar");
  });

  it("take ports from the configs, and let the spec's win", () => {
    const otelConfig = {
      receivers: { "otlp/more": { protocols: { grpc: { endpoint: "[::]:5317" } } } },
      service: { pipelines: { traces: { receivers: ["otlp/more"] } } },
    };
    const agent = { config, otelConfig, ports: [{ name: "collectd", port: 1, protocol: "UDP" }] };
    const { ports } = find({ agent }, "Service", "gpus-agent").spec;
    expect(ports.map(({ name, port, protocol }) => `${name} ${port}/${protocol}`).join(", ")).toBe(
      "collectd 1/UDP, emf-tcp 25888/TCP, emf-udp 25888/UDP, otlp-grpc 4317/TCP, otlp-http 4318/TCP, " +
        "statsd 9125/UDP, tcp-5317 5317/TCP, xray 2000/UDP, xray-proxy 2000/TCP",
    );
    expect(find({ agent: { config: { agent: config.agent } } }, "Service", "gpus-agent")).toBeUndefined();
  });

  it.each([
    ["agent", { config }, { config: { agent: config.agent } }],
    ["agent", { config }, { otelConfig: { exporters: {} } }],
    ["agent", { config, prometheus: {} }, { prometheus: { global: {} } }],
    ["dcgm", {}, { extraFields: [{ name: "DCGM_FI_DEV_SM_CLOCK", type: "gauge" }] }],
    ["neuron", {}, { config: { period: "1s" } }],
  ])("roll the pods of %s when its configuration changes", (section, before, change) => {
    const hash = (spec: object) =>
      render({ [section]: spec }).objects.find((one) => one.spec?.template).spec.template.metadata.annotations[
        CONFIG_HASH
      ];
    expect(hash({ ...before, ...change })).not.toBe(hash(before));
  });

  it("give the same objects whatever the order of keys", () => {
    const one = render({ neuron: { args: { a: 1, b: 2 }, config: { a: 1, b: 2 } } });
    expect(render({ neuron: { config: { b: 2, a: 1 }, args: { b: 2, a: 1 } } }).objects).toEqual(one.objects);
  });

  it("never give two monitors one name, even where one is called after the other's object", () => {
    const ours = new Set(everything().map(describeObject));
    const names = everything().flatMap(({ metadata }) =>
      metadata.name.split("-").map((_, at, parts) => parts.slice(0, at + 1).join("-")),
    );
    for (const name of new Set(names.filter((one) => one.startsWith("gpus-")))) {
      expect(
        everything(name)
          .map(describeObject)
          .filter((id) => ours.has(id)),
      ).toEqual([]);
    }
    // A ServiceMonitor is only ever pruned: an earlier release made one for the agent.
    expect(new Set([...everything().map(({ kind }) => kind), "ServiceMonitor"])).toEqual(new Set(ALL_KINDS));
  });

  it("collect the errors of every section", () => {
    const broken = { metrics: { metrics_collected: { statsd: { service_address: ":99999" } } } };
    const { errors } = render({
      agent: { mode: "sidecar", config: broken, tolerations: [], volumeClaimTemplates: [] },
      dcgm: { port: 0, env: [{ name: "AWS_SECRET_ACCESS_KEY", value: "hunter2" }] },
      neuron: { colour: "red" },
    });
    expect(errors.map((error) => error.split(":")[0]).sort()).toEqual([
      "agent.config.agent.region",
      "agent.config.metrics.metrics_collected.statsd.service_address",
      "agent.tolerations",
      "agent.volumeClaimTemplates",
      "dcgm.env[0].value",
      "dcgm.port",
      "neuron.colour",
    ]);
    expect(errors.join()).not.toContain("hunter2");
    expect(render({ neuron: { config: { a: "x".repeat(100_001) } } }).errors).toContain("is larger than 100 KB");
  });

  it("watch XID, ECC and NVLink errors by default", () => {
    const counters = find({ dcgm: {} }, "ConfigMap", "gpus-dcgm").data["dcp-metrics-included.csv"];
    for (const name of [
      "XID_ERRORS",
      "ECC_DBE_VOL_TOTAL",
      "NVLINK_CRC_DATA_ERROR_COUNT_TOTAL",
      "NVLINK_COUNT_RX_ERRORS",
    ]) {
      expect(counters).toContain(`DCGM_FI_DEV_${name}, `);
    }
    expect(counters).toMatch(/^(DCGM_\w+, (gauge|counter|label), [^,\n]+\n)+$/);
  });

  it("scrape each exporter with its node's rack and slot, and make dimensions of them", () => {
    const data = (name: string) => find(SECTIONS.exporters, "ConfigMap", `gpus-publisher-1${name}`).data;
    const [job] = parse(data("-prometheus")["prometheus.yaml"]).scrape_configs;
    expect(job.kubernetes_sd_configs[0].attach_metadata).toEqual({ node: true });
    const source = ["__meta_kubernetes_node_label_rackwright_io_slot"];
    expect(job.relabel_configs).toContainEqual({ source_labels: source, regex: "(.+)", target_label: "Slot" });
    const { prometheus } = JSON.parse(data("")["cwagentconfig.json"]).logs.metrics_collected;
    expect(prometheus.prometheus_config_path).toBe("/etc/prometheusconfig/prometheus.yaml");
    const [{ dimensions, label_matcher }] = prometheus.emf_processor.metric_declaration;
    expect(dimensions).toEqual([["ClusterName", "Rack", "Slot"]]);
    expect(job.job_name).toMatch(new RegExp(label_matcher));
  });

  it.each(["r1.", "r".repeat(64)])("make a label of the rack name %s", (rack) => {
    expect(toLabelValue(rack)).toMatch(LABEL_VALUE);
  });
});
