import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { AGENT_IMAGE } from "../../shared/telemetry/build/agent-pod.ts";
import { renderMonitor } from "../../shared/telemetry/build/monitor.ts";
import { warningsOf } from "../../shared/telemetry/warnings.ts";

function build(sections: object, more: object = {}) {
  const agent = { config: { agent: { region: "us-east-1" }, ...sections }, ...more };
  const { objects, spec } = renderMonitor({ name: "a", cluster: "one", agent });
  const { data } = objects.find(({ kind }) => kind === "ConfigMap");
  const ports = objects.flatMap(({ kind, spec }) => (kind === "Service" ? spec.ports : []));
  return {
    config: JSON.parse(data["cwagentconfig.json"]),
    otel: parse(data["cwagentotelconfig.yaml"] ?? ""),
    ports: [...new Set(ports.map(({ port, protocol }) => `${port}/${protocol}`))].sort(),
    kinds: objects.map(({ kind }) => kind),
    warnings: warningsOf(spec),
  };
}

const traces = (traces_collected: object) => ({ traces: { traces_collected } });
const OPEN = { grpc_endpoint: "0.0.0.0:4317", http_endpoint: "0.0.0.0:4318" };

describe("the agent", () => {
  it("is a release that reads otelConfig, or else is warned of", () => {
    expect(Number(/:1\.(\d+)\./.exec(AGENT_IMAGE)[1])).toBeGreaterThanOrEqual(300048);
    const image = "amazon/cloudwatch-agent:1.300045.0b810";
    expect(build({}, { otelConfig: {}, image }).warnings).toEqual([expect.stringContaining("1.300048 or later")]);
    expect(build({}, { otelConfig: {} }).warnings).toEqual([]);
  });

  it("is told to listen beyond its pod wherever it would not", () => {
    const { config, ports } = build({
      ...traces({ otlp: [{}], xray: {} }),
      metrics: { metrics_collected: { collectd: {} } },
    });
    expect(config.traces.traces_collected).toEqual({
      otlp: [OPEN],
      xray: { bind_address: "0.0.0.0:2000", tcp_proxy: { bind_address: "0.0.0.0:2000" } },
    });
    expect(config.metrics.metrics_collected.collectd).toEqual({ service_address: "udp://0.0.0.0:25826" });
    expect(ports).toEqual(["2000/TCP", "2000/UDP", "25826/UDP", "4317/TCP", "4318/TCP"]);
  });

  it("opens the receivers of otelConfig, and publishes those that a pipeline starts", () => {
    const receivers = { otlp: { protocols: { grpc: null } }, zipkin: {} };
    const otelConfig = { receivers, service: { pipelines: { traces: { receivers: ["otlp"] } } } };
    const { otel, ports, warnings } = build({}, { otelConfig });
    expect(otel.receivers.otlp).toEqual({ protocols: { grpc: { endpoint: "0.0.0.0:4317" } } });
    expect([ports, warnings]).toEqual([["4317/TCP"], [expect.stringMatching(/zipkin: is in no pipeline/)]]);
  });

  it("gives two sections on one port the same address", () => {
    const { config } = build({
      ...traces({ otlp: { grpc_endpoint: ":4317" } }),
      metrics: { metrics_collected: { otlp: {} } },
    });
    expect(config.metrics.metrics_collected.otlp).toEqual({ ...OPEN, grpc_endpoint: ":4317" });
  });

  it.each([
    [traces({ otlp: { http_endpoint: ":9000" } }), ["9000/TCP"], 0],
    [traces({ otlp: { grpc_endpoint: "127.0.0.1:4317", http_endpoint: "localhost:4318" } }), [], 2],
    [{ logs: { metrics_collected: { emf: { service_address: "udp://:25888" } } } }, ["25888/UDP"], 0],
    [{ logs: { metrics_collected: { emf: { service_address: "tcp:localhost:25888" } } } }, [], 1],
    [{ logs: { metrics_collected: { application_signals: {} } } }, ["4315/TCP", "4316/TCP"], 0],
  ])("publishes only the ports that answer (%#)", (sections, ports, warnings) => {
    expect(build(sections)).toMatchObject({ ports, warnings: { length: warnings } });
  });

  it("has no metrics of its own to scrape, and says so", () => {
    const { ports, kinds, warnings } = build({}, { prometheusMonitor: true });
    expect([ports, warnings]).toEqual([[], [expect.stringContaining("prometheusMonitor: does nothing")]]);
    expect(kinds).not.toContain("ServiceMonitor");
  });
});
