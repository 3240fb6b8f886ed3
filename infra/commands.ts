import { Duration } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { Deployment } from "./deployment.ts";
import { WorkQueue } from "./work-queue.ts";

/** The command queue, and the workers that carry its commands to NICo. */
export class Commands extends WorkQueue {
  constructor(scope: Construct, id: string, deployment: Deployment) {
    const { store, bus, nico, secrets, settings } = deployment;
    super(scope, id, deployment, {
      name: "command",
      port: "commandQueue",
      maxConcurrency: settings.workerConcurrency,
      // A fleet-wide operation queues for a while by design.
      alarmAge: Duration.minutes(30),
      consumer: {
        name: "worker",
        description: "Runs one command on one component through NICo",
        timeout: settings.commandTimeout,
        // It spends nearly all of its time waiting for a BMC, so its size is most of an operation's bill.
        memorySize: 256,
        uses: [store, bus, nico, nico.admin, secrets.under("racks", "read", "delete")],
      },
    });
  }
}
