// The CloudWatch agent's pod and configuration, for a monitor's `agent` and for its publisher.
import { canonicalJson } from "../../platform/canonical.ts";
import type { KubeObject } from "../objects.ts";
import type { AgentSpec } from "../spec/agent.ts";
import { agentPorts, withOpenPorts } from "../spec/agent-ports.ts";
import { type Credentials, dig, isMapping, type Mapping, type Variable } from "../spec/fields.ts";
import { type Part, toYaml } from "./part.ts";
import { fromField, joinedArgs, type Mount, type PodTemplate, podTemplate } from "./pod.ts";

export const AGENT_IMAGE = "public.ecr.aws/cloudwatch-agent/cloudwatch-agent:1.300064.1b1344";

const WINDOWS_HOME = "C:\\Program Files\\Amazon\\AmazonCloudWatchAgent";
const AWS_DIRECTORY = "/var/run/secrets/aws";
const PROMETHEUS_FILE = "prometheus.yaml";

/** With no instance metadata, the agent reads only a profile of its own name, unless it is told to use the SDK's chain. */
function signIn({ secret, roleArn }: Credentials = {}): { env: Variable[]; mounts: Mount[] } {
  if (!secret && !roleArn) return { env: [], mounts: [] };
  const token = { serviceAccountToken: { audience: "sts.amazonaws.com", path: "token" } };
  const source = secret ? { secret: { secretName: secret } } : { projected: { sources: [token] } };
  const variables = roleArn
    ? { AWS_ROLE_ARN: roleArn, AWS_WEB_IDENTITY_TOKEN_FILE: `${AWS_DIRECTORY}/token` }
    : { AWS_SHARED_CREDENTIALS_FILE: `${AWS_DIRECTORY}/credentials` };
  return {
    env: Object.entries({ RUN_WITH_IRSA: "True", ...variables }).map(([name, value]) => ({ name, value })),
    mounts: [{ name: "aws-credentials", path: AWS_DIRECTORY, source }],
  };
}

/** Points each `prometheus` section that names no file of its own at the one that is mounted. */
function withPrometheusPath(config: Mapping, path: string): Mapping {
  const filled = structuredClone(config);
  for (const section of ["logs", "metrics"]) {
    const prometheus = dig(filled, section, "metrics_collected", "prometheus");
    if (isMapping(prometheus)) prometheus.prometheus_config_path ??= path;
  }
  return filled;
}

export function agentPod(
  part: Part,
  agent: AgentSpec,
  moreMounts: Mount[] = [],
): { configMaps: KubeObject[]; template: PodTemplate } {
  const { config: opened, otelConfig, prometheus, hostNetwork } = withOpenPorts(agent);
  const isWindows = agent.nodeSelector?.["kubernetes.io/os"] === "windows";
  const pathTo = (...names: string[]): string =>
    isWindows ? [WINDOWS_HOME, ...names].join("\\") : ["/etc", ...names].join("/");

  const config = prometheus ? withPrometheusPath(opened, pathTo("prometheusconfig", PROMETHEUS_FILE)) : opened;
  const data = {
    "cwagentconfig.json": canonicalJson(config, 2),
    ...(otelConfig && { "cwagentotelconfig.yaml": toYaml(otelConfig) }),
  };
  const configs = [
    { volume: "otc-internal", directory: pathTo("cwagentconfig"), configMap: part.object("ConfigMap", { data }) },
  ];
  if (prometheus) {
    const body = { data: { [PROMETHEUS_FILE]: toYaml(prometheus) } };
    const configMap = part.object("ConfigMap", body, { suffix: "prometheus" });
    configs.push({ volume: "prometheus-config", directory: pathTo("prometheusconfig"), configMap });
  }

  const { env, mounts } = signIn(agent.credentials);
  const ports = agentPorts(agent).ports.map(({ name, port, protocol }) => ({ name, containerPort: port, protocol }));
  const args = joinedArgs(agent.args);
  const template = podTemplate(part, {
    containerName: "otc-container",
    configs,
    mounts: [...mounts, ...moreMounts],
    env: [
      fromField("POD_NAME", "metadata.name"),
      fromField("K8S_NAMESPACE", "metadata.namespace"),
      fromField("HOST_NAME", "spec.nodeName"),
      fromField("HOST_IP", "status.hostIP"),
      { name: "AWS_REGION", value: String(dig(config, "agent", "region")) },
      ...env,
    ],
    container: { ...(args.length > 0 && { args }), ...(ports.length > 0 && { ports }) },
    pod: {
      initContainers: agent.initContainers,
      ...(hostNetwork && { hostNetwork, dnsPolicy: "ClusterFirstWithHostNet" }),
    },
    moreContainers: agent.additionalContainers,
  });
  return { configMaps: configs.map(({ configMap }) => configMap), template };
}
