// The IAM policy for the credentials of monitors' agents, from the calls that the agent makes for each section.
import { canonicalJson } from "../platform/canonical.ts";
import { logGroupOf } from "./build/publisher.ts";
import { dig, type Mapping } from "./spec/fields.ts";
import type { MonitorSpec } from "./spec/monitor.ts";

const LOGS = ["logs:CreateLogGroup", "logs:CreateLogStream", "logs:DescribeLogStreams", "logs:PutLogEvents"];
const RETENTION = ["logs:DescribeLogGroups", "logs:PutRetentionPolicy"];
const TRACES = [
  "xray:GetSamplingRules",
  "xray:GetSamplingTargets",
  "xray:PutTelemetryRecords",
  "xray:PutTraceSegments",
];

const allow = (Action: string[], Resource: string, equals?: Mapping): Mapping => ({
  Effect: "Allow",
  Action,
  Resource,
  ...(equals && { Condition: { StringEquals: equals } }),
});

function logGroupArn(region: string, group: string): string {
  const partition = region.startsWith("cn-") ? "aws-cn" : region.startsWith("us-gov-") ? "aws-us-gov" : "aws";
  return `arn:${partition}:logs:${region}:*:log-group:${group}:*`;
}

function* statementsOf(monitor: MonitorSpec): Generator<Mapping> {
  const { publisher, agent } = monitor;
  // Its metrics travel inside log events, so it needs no right to put any.
  if (publisher) yield allow(LOGS, logGroupArn(publisher.region, logGroupOf(monitor, publisher)));
  if (!agent) return;
  const { metrics, logs, traces } = agent.config;
  const region = String(dig(agent.config, "agent", "region"));
  const inRegion = { "aws:RequestedRegion": region };
  const namespace = { "cloudwatch:namespace": dig(metrics, "namespace") ?? "CWAgent" };
  if (metrics) yield allow(["cloudwatch:PutMetricData"], "*", { ...inRegion, ...namespace });
  // Whoever sends it an embedded metric names the group.
  if (logs) yield allow(LOGS, logGroupArn(region, "*"));
  if (canonicalJson(logs ?? {}).includes('"retention_in_days"')) yield allow(RETENTION, "*", inRegion);
  if (traces) yield allow(TRACES, "*", inRegion);
}

/** It covers a publisher and an agent's `config`. The exporters of an `otelConfig` are the user's to allow. */
export function policyOf(monitors: MonitorSpec[]): { Version: string; Statement: Mapping[] } {
  const statements = monitors.flatMap((monitor) => [...statementsOf(monitor)]);
  return {
    Version: "2012-10-17",
    Statement: [...new Map(statements.map((one) => [canonicalJson(one), one])).values()],
  };
}
