import { type CfnResource, Duration, Validations } from "aws-cdk-lib";
import { ComparisonOperator, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { Rule, RuleTargetInput, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import type { Variables } from "../functions/environment.ts";
import type { Deployment } from "./deployment.ts";
import { BUNDLE_METADATA_KEY, bundleDirectory } from "./package-paths.ts";
import type { Grantee, Usable } from "./usable.ts";

export interface RackwrightFunctionProps
  extends Pick<lambda.FunctionOptions, "memorySize" | "recursiveLoop" | "reservedConcurrentExecutions"> {
  /** Its folder under functions/, which also starts the names of its alarms. */
  name: string;
  description: string;
  timeout: Duration;
  uses: readonly Usable[];
  /** Runs it on a schedule, with the alarms `NAME-not-running` and `NAME-failing`. */
  every?: Duration;
  /** With `every`: the queue that Lambda tells of a run that has crashed, thrown or timed out. */
  onFailure?: IQueue;
  /** An event on which it does nothing. In a VPC it is sent one each day, which keeps it active. */
  idleEvent?: object;
  /** It is sent `idleEvent` every few minutes instead, anywhere, so that urgent work is likely to find one instance warm. */
  keepWarm?: boolean;
  /** For one that may be in another stack, which the dashboard cannot refer to. */
  offDashboard?: boolean;
}

/** One built bundle, with a role and a log group of its own. */
export class RackwrightFunction extends Construct implements Grantee {
  readonly lambda: lambda.Function;
  private readonly role: Role;

  constructor(scope: Construct, id: string, deployment: Deployment, props: RackwrightFunctionProps) {
    super(scope, id);
    const { name, uses, every, onFailure, idleEvent, keepWarm, offDashboard, ...options } = props;
    const network = uses.find((usable) => usable.network)?.network;
    const logGroup = new LogGroup(this, "Logs", { retention: deployment.logRetention });
    this.role = new Role(this, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    logGroup.grantWrite(this.role);

    this.lambda = new lambda.Function(this, "Lambda", {
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: lambda.Code.fromAsset(bundleDirectory(name)),
      handler: "index.handler",
      memorySize: 512,
      role: this.role,
      logGroup,
      environment: { DEPLOYMENT: deployment.name, ...deployment.settings.variables },
      ...network,
      ...options,
    });
    (this.lambda.node.defaultChild as CfnResource).addMetadata(BUNDLE_METADATA_KEY, name);
    Validations.of(this.lambda).acknowledge({
      id: "AwsSolutions-L1",
      reason: "The bundles are built for this runtime, so it moves with a release and not with the user's CDK.",
    });

    for (const usable of uses) usable.grantTo(this);
    if (!offDashboard) deployment.monitoring.watchFunction(name, this.lambda);
    if (every) this.schedule(deployment, name, every, onFailure);
    if ((network || keepWarm) && idleEvent)
      this.keepActive(idleEvent, keepWarm ? Duration.minutes(5) : Duration.days(1));
  }

  allow(actions: string[], resources: string[], whyWildcard?: string): void {
    this.role.addToPolicy(new PolicyStatement({ actions, resources }));
    if (whyWildcard) Validations.of(this.role).acknowledge({ id: "AwsSolutions-IAM5", reason: whyWildcard });
  }

  setVariable(name: keyof Variables, value: string): void {
    this.lambda.addEnvironment(name, value);
  }

  /**
   * Lambda takes the network away from a function that has been idle for weeks, and then fails its invocations until
   * that is rebuilt. The emergency worker may be idle for years.
   */
  private keepActive(idleEvent: object, every: Duration): void {
    new Rule(this, "KeepActive", {
      schedule: Schedule.rate(every),
      targets: [new LambdaFunction(this.lambda, { event: RuleTargetInput.fromObject(idleEvent) })],
    });
  }

  private schedule({ monitoring }: Deployment, name: string, every: Duration, queue?: IQueue): void {
    if (queue) this.allow(["sqs:SendMessage"], [queue.queueArn]);
    // CDK's own destination would grant more than sending.
    const onFailure = queue && { bind: () => ({ destination: queue.queueArn }) };
    // The next pass is the retry, so a failed or throttled one is dropped.
    this.lambda.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: every, onFailure });
    new Rule(this, "Schedule", { schedule: Schedule.rate(every), targets: [new LambdaFunction(this.lambda)] });

    const period = Duration.seconds(every.toSeconds() * 5);
    monitoring.alarm(this, `${name}-not-running`, {
      meaning: `The scheduled ${name} function has missed five runs in a row.`,
      metric: this.lambda.metricInvocations({ period }),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      // Lambda reports nothing, not zero, for a function that is not invoked.
      treatMissingData: TreatMissingData.BREACHING,
    });
    monitoring.alarm(this, `${name}-failing`, {
      meaning: `At least three of the last five runs of the scheduled ${name} function failed.`,
      metric: this.lambda.metricErrors({ period }),
      threshold: 3,
    });
  }
}
