import { z } from "zod";
import { agentPorts } from "./agent-ports.ts";
import {
  annotationsSchema,
  credentialsSchema,
  dig,
  isMapping,
  mapping,
  namedObjects,
  objectName,
  podFields,
  portNumber,
  regionSchema,
} from "./fields.ts";

const MODES = ["deployment", "daemonset", "statefulset", "sidecar"] as const;
export type Mode = (typeof MODES)[number];

const portSchema = z.strictObject({
  name: z
    .string()
    .regex(
      /^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/,
      'must be 1 to 15 lower-case letters, digits or inner "-"',
    ),
  port: portNumber,
  protocol: z.enum(["TCP", "UDP"]).default("TCP"),
});

const amount = z.union([z.int().min(0), z.string().regex(/^(100|[1-9]?\d)%$/, "must be a number or a percentage")]);

const fieldsSchema = z.strictObject({
  ...podFields,
  mode: z.enum(MODES).default("deployment"),
  /** The agent's own JSON configuration. */
  config: mapping,
  otelConfig: mapping.optional(),
  prometheus: mapping.optional(),
  credentials: credentialsSchema.optional(),
  ports: z.array(portSchema).optional(),
  replicas: z.int().min(0).max(1000).optional(),
  autoscaler: z
    .strictObject({
      minReplicas: z.int().min(1).optional(),
      maxReplicas: z.int().min(1).max(1000),
      targetCpuUtilization: z.int().min(1).max(100).optional(),
      targetMemoryUtilization: z.int().min(1).max(100).optional(),
    })
    .optional(),
  disruptionBudget: z
    .strictObject({ minAvailable: amount.optional(), maxUnavailable: amount.optional() })
    .refine((budget) => Object.keys(budget).length === 1, "needs one of minAvailable and maxUnavailable")
    .optional(),
  updateStrategy: z.strictObject({ type: z.string(), rollingUpdate: mapping.optional() }).optional(),
  volumeClaimTemplates: z.array(mapping).optional(),
  additionalContainers: namedObjects.optional(),
  initContainers: namedObjects.optional(),
  hostNetwork: z.boolean().optional(),
  ingress: z
    .strictObject({
      type: z.enum(["ingress", "route"]).default("ingress"),
      hostname: objectName,
      className: objectName.optional(),
      tlsSecret: objectName.optional(),
      annotations: annotationsSchema.optional(),
    })
    .optional(),
  /** Taken, with a warning: the agent always switches its own metrics off. */
  prometheusMonitor: z.boolean().optional(),
});
export type AgentSpec = z.output<typeof fieldsSchema>;

const SCALED: Mode[] = ["deployment", "statefulset"];
const OWN_POD: Mode[] = [...SCALED, "daemonset"];

const MODES_OF: Partial<Record<keyof AgentSpec, Mode[]>> = {
  volumeClaimTemplates: ["statefulset"],
  replicas: SCALED,
  autoscaler: SCALED,
  disruptionBudget: SCALED,
  updateStrategy: OWN_POD,
  tolerations: OWN_POD,
  affinity: OWN_POD,
  nodeSelector: OWN_POD,
  priorityClassName: OWN_POD,
  runtimeClassName: OWN_POD,
  additionalContainers: OWN_POD,
  initContainers: OWN_POD,
  hostNetwork: OWN_POD,
  ingress: OWN_POD,
};

const SECRET_KEYS = new Set(["password", "bearer_token", "client_secret", "secret_key", "credentials"]);

function* inlineSecrets(value: unknown, path: PropertyKey[]): Generator<PropertyKey[]> {
  const entries = Array.isArray(value) ? value.entries() : Object.entries(isMapping(value) ? value : {});
  for (const [key, inner] of entries) {
    const isLiteral = typeof inner === "string" && !inner.startsWith("${");
    if (isLiteral && SECRET_KEYS.has(String(key))) yield [...path, key];
    yield* inlineSecrets(inner, [...path, key]);
  }
}

type Mistake = [path: PropertyKey[], message: string];

function* mistakesIn(agent: AgentSpec): Generator<Mistake> {
  const { mode, autoscaler, updateStrategy, ports: listed = [] } = agent;
  for (const [field, modes] of Object.entries(MODES_OF)) {
    const isGiven = agent[field as keyof AgentSpec] !== undefined;
    if (isGiven && !modes.includes(mode)) yield [[field], `is for the mode ${modes.join(" or ")}, not ${mode}`];
  }
  const strategies = ["RollingUpdate", mode === "deployment" ? "Recreate" : "OnDelete"];
  if (updateStrategy && !strategies.includes(updateStrategy.type)) {
    yield [["updateStrategy", "type"], `must be ${strategies.join(" or ")} in the mode ${mode}`];
  }
  if (autoscaler && (autoscaler.minReplicas ?? agent.replicas ?? 1) > autoscaler.maxReplicas) {
    yield [["autoscaler", "maxReplicas"], "is below the least number of replicas"];
  }
  const region = regionSchema.safeParse(dig(agent.config, "agent", "region"));
  for (const { message } of region.error?.issues ?? []) yield [["config", "agent", "region"], message];

  const { ports, mistakes, silent } = agentPorts(agent);
  for (const { path, message } of mistakes) yield [path, message];
  for (const [index, { name, port, protocol }] of listed.entries()) {
    const first = listed.findIndex((one) => one.name === name || (one.port === port && one.protocol === protocol));
    if (first < index) yield [["ports", index], `repeats the name or number of ports[${first}]`];
  }
  if (agent.ingress && silent.length === 0 && !ports.some(({ protocol }) => protocol === "TCP")) {
    yield [["ingress"], "needs a receiver on a TCP port"];
  }
  for (const field of ["config", "otelConfig", "prometheus"] as const) {
    for (const path of inlineSecrets(agent[field], [field])) {
      yield [path, "is a secret, and a monitor is stored in the clear. Mount a Secret and name its file"];
    }
  }
}

export const agentSchema = fieldsSchema.superRefine((agent, context) => {
  for (const [path, message] of mistakesIn(agent)) context.addIssue({ code: "custom", path, message });
});
