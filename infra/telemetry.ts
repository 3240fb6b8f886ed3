import { Duration, Stack } from "aws-cdk-lib";
import { ComparisonOperator } from "aws-cdk-lib/aws-cloudwatch";
import { Rule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { Construct } from "constructs";
import { monitorRoutes } from "../shared/api/monitors.ts";
import { CERTIFICATE_WARNING_DAYS } from "../shared/health/conditions/metrics.ts";
import { EVENT_SOURCE } from "../shared/platform/outbox.ts";
import {
  KUBECONFIG_DAYS_LEFT,
  KUBECONFIG_FOLDER,
  LEASE_MS,
  MONITORS_DEGRADED,
  TELEMETRY_CHANGED,
} from "../shared/telemetry/constants.ts";
import type { ServedRoutes } from "./api.ts";
import type { Deployment } from "./deployment.ts";
import { RackwrightFunction } from "./function.ts";

/** Keeps the GPU exporters and CloudWatch agents of each registered cluster as their monitors describe them. */
export class Telemetry extends Construct {
  readonly api: ServedRoutes;

  constructor(scope: Construct, id: string, deployment: Deployment) {
    super(scope, id);
    const { store, bus, secrets, nico, monitoring } = deployment;
    const reconciler = new RackwrightFunction(this, "Reconciler", deployment, {
      name: "reconciler",
      description: "Applies monitors to Kubernetes clusters, and repairs their drift",
      every: Duration.minutes(1),
      timeout: Duration.millis(LEASE_MS),
      memorySize: 1024,
      uses: [store, secrets.under(KUBECONFIG_FOLDER, "read"), nico.siteNetwork],
    });
    const handler = new RackwrightFunction(this, "Api", deployment, {
      name: "monitors-api",
      description: "Serves the routes for monitors and their clusters",
      timeout: Duration.seconds(29),
      // It stores a kubeconfig, and can never read one back.
      uses: [store, bus, secrets.under(KUBECONFIG_FOLDER, "write", "delete")],
    });
    this.api = { routes: monitorRoutes, handler };

    new Rule(this, "Changes", {
      eventBus: bus.bus,
      eventPattern: { source: [EVENT_SOURCE], detailType: [TELEMETRY_CHANGED], account: [Stack.of(this).account] },
      targets: [new LambdaFunction(reconciler.lambda)],
    });

    const degraded = monitoring.metric(MONITORS_DEGRADED, { statistic: "Maximum" });
    monitoring.alarm(this, "monitors-degraded", {
      meaning: "For ten minutes, a monitor has been degraded, so GPU metrics may be missing.",
      metric: degraded,
      evaluationPeriods: 10,
    });
    monitoring.alarm(this, "kubeconfig-expiring", {
      meaning: `The certificate in a registered cluster's kubeconfig expires within ${CERTIFICATE_WARNING_DAYS} days.`,
      metric: monitoring.metric(KUBECONFIG_DAYS_LEFT, { statistic: "Minimum", period: Duration.minutes(5) }),
      threshold: CERTIFICATE_WARNING_DAYS,
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
    });
    monitoring.graph("Degraded monitors", degraded);
  }
}
