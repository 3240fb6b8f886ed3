import { Duration, Tags } from "aws-cdk-lib";
import { ComparisonOperator, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { Construct } from "constructs";
import { MARKS_MISSING } from "../shared/inventory/components/hidden-marks.ts";
import { LEAK_METRICS, STANDBY_TIMEOUT_MS, WATCH_MARGIN_MS } from "../shared/leaks/constants.ts";
import { formatDuration } from "../shared/platform/duration.ts";
import type { Deployment } from "./deployment.ts";
import { RackwrightFunction } from "./function.ts";
import { WorkQueue } from "./work-queue.ts";

// Reserved, so that no amount of ordinary work in the account can keep these waiting. A worker serves whole racks.
const CONCURRENCY = { worker: 32, intake: 5, watch: 4, standby: 2 };

/** The leak watch, the intake of leak reports, and the emergency queue with its worker. */
export class Leaks extends Construct {
  readonly emergency: WorkQueue;
  readonly reports: WorkQueue;

  constructor(scope: Construct, id: string, deployment: Deployment) {
    super(scope, id);
    const { store, bus, nico, settings } = deployment;
    this.emergency = new WorkQueue(this, "Emergency", deployment, {
      name: "emergency",
      port: "emergencyQueue",
      maxConcurrency: CONCURRENCY.worker,
      // Lambda starts with five invocations and adds five a second, which is too slow for one rack each.
      batchSize: 10,
      alarmAge: Duration.minutes(2),
      consumer: {
        name: "emergency-worker",
        description: "Forces latched hardware off, and keeps it off",
        timeout: settings.commandTimeout,
        // All but one are started cold, and memory buys the processor for that.
        memorySize: 1769,
        keepWarm: true,
        reservedConcurrentExecutions: CONCURRENCY.worker,
        uses: [store, bus, nico],
      },
    });

    // The second certificate is for naming the tenants of a new latch.
    const uses = [store, bus, nico, nico.admin, this.emergency];
    this.reports = new WorkQueue(this, "Reports", deployment, {
      name: "leak-intake",
      maxConcurrency: CONCURRENCY.intake,
      alarmAge: Duration.minutes(1),
      consumer: {
        name: "leak-intake",
        description: "Latches the leaks that are reported by event",
        timeout: Duration.seconds(30),
        memorySize: 1769,
        keepWarm: true,
        reservedConcurrentExecutions: CONCURRENCY.intake,
        uses,
      },
    });
    bus.route(this, "Leak Reported", this.reports);

    // It runs only after a crash, so it costs no more than its queue. A second watch would double the idle bill.
    const standby = new WorkQueue(this, "Standby", deployment, {
      name: "leak-standby",
      maxConcurrency: CONCURRENCY.standby,
      alarmAge: Duration.minutes(3),
      consumer: {
        name: "leak-standby",
        description: "Asks NICo for leaks from a crash of the watch until its next run",
        timeout: Duration.millis(STANDBY_TIMEOUT_MS),
        memorySize: 1769,
        reservedConcurrentExecutions: CONCURRENCY.standby,
        uses,
      },
    });

    const watch = new RackwrightFunction(this, "Watch", deployment, {
      name: "leak-watch",
      description: "Asks NICo for leaks every few seconds, until the next run takes over",
      every: Duration.minutes(1),
      onFailure: standby.queue,
      // Long enough to bridge two ticks that never come.
      timeout: Duration.minutes(4),
      // It is always running, so its size is most of an idle site's bill.
      memorySize: 256,
      reservedConcurrentExecutions: CONCURRENCY.watch,
      uses,
    });
    Tags.of(watch.lambda).add("long-running", formatDuration(WATCH_MARGIN_MS));
    this.addAlarms(deployment);
  }

  private addAlarms({ monitoring }: Deployment): void {
    const alarms = {
      leak: [LEAK_METRICS.latched, "A coolant leak is latched."],
      "leak-not-off": [
        LEAK_METRICS.notOff,
        "Hardware under a leak latch has not been seen off, or can no longer be seen. Cut its power by hand.",
      ],
      "leak-unplaced": [
        LEAK_METRICS.unplaced,
        "A leak was reported that matches no imported hardware. Nothing was shut down.",
      ],
      "leak-sensor-fault": [LEAK_METRICS.sensorFaults, "A rack's leak sensor is broken."],
    } as const;
    for (const [name, [metricName, meaning]] of Object.entries(alarms)) {
      const metric = monitoring.metric(metricName, { statistic: "Maximum" });
      monitoring.alarm(this, name, { meaning, metric });
      monitoring.graph("Leaks", metric);
    }
    monitoring.alarm(this, "mark-missing", {
      meaning: "For five minutes, NICo has been free to give a held or latched tray to a tenant.",
      metric: monitoring.metric(MARKS_MISSING, { statistic: "Maximum" }),
      evaluationPeriods: 5,
    });
    monitoring.alarm(this, "leak-watch-blind", {
      meaning: "For two minutes the leak watch has not completed a pass, so a leak could go unseen.",
      metric: monitoring.metric(LEAK_METRICS.passes),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 2,
      treatMissingData: TreatMissingData.BREACHING,
    });
  }
}
