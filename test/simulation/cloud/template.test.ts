// The model restates a few of the stack's numbers, since loading CDK would cost each run seconds.
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { BUNDLE_METADATA_KEY, TEMPLATE_FILE } from "../../../infra/package-paths.ts";
import { settingsSchema } from "../../../shared/platform/settings.ts";
import { functionTimeouts } from "./cloud.ts";
import { JOBS } from "./jobs.ts";
import { MOST_RECEIVES, VISIBILITY_MARGIN_MS } from "./queue.ts";
import { STEP_RETRY } from "./state-machine.ts";

interface Resource {
  Type: string;
  Metadata?: Record<string, string>;
  Properties: { Timeout?: number; VisibilityTimeout?: number; RedrivePolicy?: { maxReceiveCount: number } };
}

const template = readFileSync(TEMPLATE_FILE, "utf8");
const resources = Object.values<Resource>(JSON.parse(template).Resources);
// The template takes its settings at deployment, so it allows for the longest.
const longest = { leakResponse: "alert", powerDelay: "1m", timeouts: { nicoCall: "1m", freshRead: "2m" } };
const timeouts = functionTimeouts(settingsSchema.parse(longest));

it("gives each function the timeout that it has in the stack", () => {
  const timeoutOf = (bundle: string): number =>
    1000 * (resources.find(({ Metadata }) => Metadata?.[BUNDLE_METADATA_KEY] === bundle)?.Properties.Timeout ?? 0);

  expect({ ...timeouts, sweeper: JOBS.sweeper.timeout, leakWatch: JOBS.leakWatch.timeout }).toEqual({
    ...Object.fromEntries(
      ["api", "task", "worker", "reader", "intake", "sweeper"].map((name) => [name, timeoutOf(name)]),
    ),
    urgentWorker: timeoutOf("urgent-worker"),
    leakWatch: timeoutOf("leak-watch"),
    leakStandby: timeoutOf("leak-standby"),
    leakIntake: timeoutOf("leak-intake"),
    leakWorker: timeoutOf("emergency-worker"),
  });
});

it("redelivers and retries as the stack does", () => {
  const queues = resources.filter(({ Type, Properties }) => Type === "AWS::SQS::Queue" && Properties.RedrivePolicy);
  const { attempts, firstMs, longestMs } = STEP_RETRY;

  for (const timeout of [timeouts.worker, timeouts.intake, timeouts.leakIntake]) {
    expect(
      queues.map(({ Properties }) => [Properties.VisibilityTimeout, Properties.RedrivePolicy?.maxReceiveCount]),
    ).toContainEqual([(timeout + VISIBILITY_MARGIN_MS) / 1000, MOST_RECEIVES]);
  }
  expect(template.replaceAll("\\", "")).toContain(
    `"IntervalSeconds":${firstMs / 1000},"MaxAttempts":${attempts},"BackoffRate":2,"MaxDelaySeconds":${longestMs / 1000}`,
  );
});
