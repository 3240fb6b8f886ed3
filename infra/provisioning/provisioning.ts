import { Duration, RemovalPolicy } from "aws-cdk-lib";
import { ComparisonOperator, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { Rule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { Construct } from "constructs";
import { resourceRoutes } from "../../shared/api/resources.ts";
import { CERTIFICATE_WARNING_DAYS } from "../../shared/health/conditions/metrics.ts";
import { EVENT_SOURCE } from "../../shared/platform/outbox.ts";
import { CERTIFICATE_DAYS_LEFT } from "../../shared/provisioning/certificate.ts";
import { SECRET_FOLDER } from "../../shared/provisioning/secrets.ts";
import { BUSY_STATES, STATE_CHANGED } from "../../shared/provisioning/views.ts";
import { IDLE_REQUEST, type ServedRoutes } from "../api.ts";
import type { Deployment } from "../deployment.ts";
import { RackwrightFunction } from "../function.ts";
import type { Usable } from "../usable.ts";

/** The optional part that hands hosts to workloads: its identity at NICo, its routes and its worker. */
export class Provisioning extends Construct {
  readonly api: ServedRoutes;
  /** Starts empty. Put NICo's CA and the SiteAgent certificate in it, as JSON: `{ca, cert, key}`. */
  readonly siteAgentSecretArn: string;
  /** What a function needs to admit a request. */
  readonly admission: Usable[];

  constructor(
    scope: Construct,
    id: string,
    readonly deployment: Deployment,
  ) {
    super(scope, id);
    const { store, bus, nico, secrets, monitoring } = deployment;
    // Not retained, or its name would be taken when the part is switched on again.
    const siteAgent = nico.identity(this, "site-agent", RemovalPolicy.DESTROY);
    this.siteAgentSecretArn = siteAgent.secretArn;
    this.admission = [store, bus, siteAgent, secrets.under(SECRET_FOLDER, "read", "write")];

    const handler = new RackwrightFunction(this, "Api", deployment, {
      name: "resources-api",
      description: "Serves the routes of provisioning",
      timeout: Duration.seconds(29),
      memorySize: 1024,
      idleEvent: IDLE_REQUEST,
      uses: this.admission,
    });
    this.api = { routes: resourceRoutes, handler };

    const provisioner = new RackwrightFunction(this, "Provisioner", deployment, {
      name: "provisioner",
      description: "Makes and removes VPCs, segments and instances in NICo",
      every: Duration.minutes(1),
      timeout: Duration.minutes(5),
      uses: [store, bus, siteAgent, secrets.under(SECRET_FOLDER, "read", "write", "delete")],
    });
    new Rule(this, "Admitted", {
      eventBus: bus.bus,
      eventPattern: { source: [EVENT_SOURCE], detailType: [STATE_CHANGED], detail: { state: [...BUSY_STATES] } },
      targets: [new LambdaFunction(provisioner.lambda)],
    });

    // The best of five minutes, so that one failed read wakes nobody.
    const daysLeft = monitoring.metric(CERTIFICATE_DAYS_LEFT, { statistic: "Maximum", period: Duration.minutes(5) });
    monitoring.alarm(this, "provisioning-certificate-expiring", {
      meaning: `Provisioning's certificate for NICo cannot be read, or expires within ${CERTIFICATE_WARNING_DAYS} days.`,
      metric: daysLeft,
      threshold: CERTIFICATE_WARNING_DAYS,
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      // A provisioner that does not run has its own alarm, and is no sign of a renewal.
      treatMissingData: TreatMissingData.IGNORE,
    });
    monitoring.graph("Days left on the certificate", daysLeft);
  }
}
