import { Duration } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { ADMISSION_TIMEOUT_MS } from "../shared/operations/admission/event-claims.ts";
import type { Deployment } from "./deployment.ts";
import { WorkQueue } from "./work-queue.ts";

/** Admits the operations that are requested on the bus. */
export class Intake extends WorkQueue {
  constructor(scope: Construct, id: string, deployment: Deployment) {
    const { store, bus, executions, nico } = deployment;
    super(scope, id, deployment, {
      name: "intake",
      maxConcurrency: 10,
      // Well before a request is rejected as stale, at 15 minutes.
      alarmAge: Duration.minutes(5),
      consumer: {
        name: "intake",
        description: "Admits operations that are requested by event",
        timeout: Duration.millis(ADMISSION_TIMEOUT_MS),
        memorySize: 1024,
        uses: [store, bus, executions, nico],
      },
    });
    bus.route(this, "Operation Requested", this);
  }
}
