import { Duration } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { ADMISSION_TIMEOUT_MS } from "../shared/operations/admission/event-claims.ts";
import { BACKGROUND_WORK } from "../shared/operations/background.ts";
import { FEED_METRICS } from "../shared/platform/aws/metric-names.ts";
import { SHED_OPERATION_ENDED, SHED_REQUESTED } from "../shared/sheds/views.ts";
import type { Deployment } from "./deployment.ts";
import { WorkQueue } from "./work-queue.ts";

/** Admits the operations and sheds that are requested on the bus, and prepares large operations. */
export class Intake extends WorkQueue {
  constructor(scope: Construct, id: string, deployment: Deployment) {
    const { store, bus, executions, nico, monitoring } = deployment;
    super(scope, id, deployment, {
      name: "intake",
      maxConcurrency: 10,
      // Well before a request is rejected as stale, at 15 minutes.
      alarmAge: Duration.minutes(5),
      consumer: {
        name: "intake",
        description: "Admits what is requested by event, and prepares large operations",
        timeout: Duration.millis(ADMISSION_TIMEOUT_MS),
        // It holds the records of up to 2,000 racks at once.
        memorySize: 1769,
        uses: [store, bus, executions, nico],
      },
    });
    bus.route(this, "Operation Requested", this);
    bus.route(this, SHED_REQUESTED, this);
    bus.routeOwn(this, { detailType: BACKGROUND_WORK }, this);
    bus.routeOwn(this, SHED_OPERATION_ENDED, this);

    monitoring.alarm(this, "shed-short", {
      meaning: "A load shed could not bring its feed down as far as was asked, or its event was rejected.",
      metric: monitoring.metric(FEED_METRICS.shedsShort),
    });
  }
}
