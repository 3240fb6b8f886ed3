import { Duration } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { SYNC_EVERY_MS, SYNC_TIMEOUT_MS } from "../shared/inventory/sync/status.ts";
import { FEED_METRICS, SYNC_METRICS } from "../shared/platform/aws/metric-names.ts";
import type { Deployment } from "./deployment.ts";
import { RackwrightFunction } from "./function.ts";

const EVERY = Duration.millis(SYNC_EVERY_MS);

/** Keeps the components' records current. It cannot reach a rack's passwords, a queue or the state machine. */
export class InventorySync extends RackwrightFunction {
  constructor(scope: Construct, id: string, deployment: Deployment) {
    const { store, bus, nico, monitoring } = deployment;
    super(scope, id, deployment, {
      name: "sync",
      description: "Reads each component's state, power, firmware and health from NICo",
      every: EVERY,
      timeout: Duration.seconds(SYNC_TIMEOUT_MS / 1000),
      memorySize: 1024,
      uses: [store, bus, nico],
    });

    const stale = monitoring.metric(SYNC_METRICS.staleSources, { period: EVERY, statistic: "Maximum" });
    monitoring.alarm(this, "inventory-stale", {
      meaning: "Three syncs in a row could not read some part of the inventory from NICo.",
      metric: stale,
      evaluationPeriods: 3,
    });
    monitoring.graph("Stale inventory sources", stale);
    monitoring.alarm(this, "feed-over-limit", {
      meaning: "For two syncs in a row, a power feed's rated load has been over its limit.",
      metric: monitoring.metric(FEED_METRICS.overLimit, { period: EVERY, statistic: "Maximum" }),
      evaluationPeriods: 2,
    });
  }
}
