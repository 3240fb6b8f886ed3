// The model restates a few of the stack's numbers, since loading CDK would cost each run seconds.

import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { BUNDLE_METADATA_KEY, TEMPLATE_FILE } from "../../../infra/package-paths.ts";
import { bundleOf } from "../../bench/built-stack.ts";
import { SHIPPED_TIMEOUTS as timeouts } from "./cloud.ts";
import type { FunctionName } from "./hooks.ts";
import { JOBS } from "./jobs.ts";
import { MOST_RECEIVES, VISIBILITY_MARGIN_MS } from "./queue.ts";
import { KEPT_WARM, MEMORY_MB, RESERVED } from "./quotas.ts";
import { STEP_RETRY, THROTTLE_ATTEMPTS } from "./state-machine.ts";

interface Resource {
  Type: string;
  Metadata?: Record<string, string>;
  Properties: {
    Timeout?: number;
    MemorySize?: number;
    ReservedConcurrentExecutions?: number;
    VisibilityTimeout?: number;
    RedrivePolicy?: { maxReceiveCount: number };
  };
}

const template = readFileSync(TEMPLATE_FILE, "utf8");
const resources = Object.values<Resource>(JSON.parse(template).Resources);
const lambdaOf = (name: FunctionName) =>
  resources.find(({ Metadata }) => Metadata?.[BUNDLE_METADATA_KEY] === bundleOf(name))?.Properties;

it("gives each function the timeout that it has in the stack", () => {
  const modelled = { ...timeouts, sweeper: JOBS.sweeper.timeout, leakWatch: JOBS.leakWatch.timeout };

  for (const [name, timeout] of Object.entries(modelled))
    expect([name, timeout / 1000]).toEqual([name, lambdaOf(name as FunctionName)?.Timeout]);
});

it.each(Object.keys(MEMORY_MB) as FunctionName[])("gives %s the stack's size and reservation", (name) => {
  expect(MEMORY_MB[name]).toBe(lambdaOf(name)?.MemorySize);
  expect(RESERVED[name]).toBe(lambdaOf(name)?.ReservedConcurrentExecutions);
});

it("redelivers and retries as the stack does", () => {
  const queues = resources.filter(({ Type, Properties }) => Type === "AWS::SQS::Queue" && Properties.RedrivePolicy);
  const { attempts, firstMs, longestMs } = STEP_RETRY;

  for (const timeout of [
    timeouts.worker,
    timeouts.reader,
    timeouts.urgentWorker,
    timeouts.intake,
    timeouts.leakIntake,
    timeouts.leakWorker,
    timeouts.leakStandby,
  ]) {
    expect(
      queues.map(({ Properties }) => [Properties.VisibilityTimeout, Properties.RedrivePolicy?.maxReceiveCount]),
    ).toContainEqual([(timeout + VISIBILITY_MARGIN_MS) / 1000, MOST_RECEIVES]);
  }
  for (const most of [attempts, THROTTLE_ATTEMPTS])
    expect(template.replaceAll("\\", "")).toContain(
      `"IntervalSeconds":${firstMs / 1000},"MaxAttempts":${most},"BackoffRate":2,"MaxDelaySeconds":${longestMs / 1000}`,
    );
});

it("keeps warm the functions that the stack pings", () => {
  const all: Record<string, { Metadata?: Record<string, string>; Properties: object }> = JSON.parse(template).Resources;
  const pinged = Object.entries(all)
    .filter(
      ([id, { Properties }]) => id.includes("KeepActive") && JSON.stringify(Properties).includes("rate(5 minutes)"),
    )
    .map(([, { Properties }]) => /"Fn::GetAtt":\["(\w+)"/.exec(JSON.stringify(Properties))?.[1] ?? "")
    .map((id) => all[id]?.Metadata?.[BUNDLE_METADATA_KEY]);

  expect(pinged.sort()).toEqual(KEPT_WARM.map(bundleOf).sort());
});
