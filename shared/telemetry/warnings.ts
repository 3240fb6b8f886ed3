// What a monitor asks for and will not get. These are not errors, since a stored monitor must go on being applied.
import { dcgmFields } from "./build/dcgm-fields.ts";
import { agentPorts } from "./spec/agent-ports.ts";
import { DEFAULT_PER_TRAY } from "./spec/exporters.ts";
import type { MonitorSpec } from "./spec/monitor.ts";

/** The first that reads an `otelConfig`. */
const OTEL_RELEASE = 300048;

export function warningsOf({ agent, dcgm, publisher }: MonitorSpec): string[] {
  const warnings = agent
    ? agentPorts(agent).silent.map(({ path, message }) => `agent.${path.join(".")}: ${message}`)
    : [];
  if (agent?.otelConfig && Number(/cloudwatch-agent:1\.(\d{6})\./.exec(agent.image ?? "")?.[1]) < OTEL_RELEASE) {
    warnings.push(`agent.otelConfig: is ignored by this image. It needs 1.${OTEL_RELEASE} or later`);
  }
  if (agent?.prometheusMonitor) {
    warnings.push("agent.prometheusMonitor: does nothing, because the CloudWatch agent serves no metrics of its own");
  }
  if (dcgm && publisher && publisher.perTray !== "all") {
    const known = [...DEFAULT_PER_TRAY, ...dcgmFields(dcgm).map(({ name }) => name)];
    const unknown = publisher.perTray.filter((name) => !known.includes(name));
    warnings.push(...unknown.map((name) => `publisher.perTray: ${name} is not collected. Add it to dcgm.extraFields`));
  }
  return warnings;
}
