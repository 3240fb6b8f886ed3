import { ArnFormat, Duration, Stack, Validations } from "aws-cdk-lib";
import { PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { RecursiveLoop } from "aws-cdk-lib/aws-lambda";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import { LambdaInvoke } from "aws-cdk-lib/aws-stepfunctions-tasks";
import { Construct } from "constructs";
import type { TaskCursor } from "../shared/operations/tasks/cursor.ts";
import type { Deployment } from "./deployment.ts";
import { RackwrightFunction } from "./function.ts";
import type { Grantee, Usable } from "./usable.ts";

const STEP_TIMEOUT = Duration.seconds(60);
/** No task has this id, so the step stops. */
const IDLE_STEP: TaskCursor = { operationId: "none", taskId: "none", rack: "none", generation: 0 };

// Waits of up to 1, 2, 4, 8, 16 and 20 s: 51 s at worst, inside the two minutes after which the sweeper steps in.
const STEP_RETRY: sfn.RetryProps = {
  errors: [sfn.Errors.ALL],
  interval: Duration.seconds(1),
  backoffRate: 2,
  maxAttempts: 6,
  maxDelay: Duration.seconds(20),
  jitterStrategy: sfn.JitterType.FULL,
};

// A fleet's tasks can use up the account's concurrency, which is no fault of the task and must not fail it. Ten
// minutes at worst. By then the sweeper has started another execution, and this one stops at its next step.
const THROTTLE_RETRY: sfn.RetryProps = { ...STEP_RETRY, errors: ["Lambda.TooManyRequestsException"], maxAttempts: 32 };

/**
 * The right to start the state machine. The machine calls a function that also starts it, which CloudFormation would
 * refuse as a cycle, so its ARN is built from its name and not from a reference.
 */
export class TaskExecutions implements Usable {
  readonly stateMachineName: string;
  private readonly arn: string;

  constructor(scope: Construct, deploymentName: string) {
    this.stateMachineName = `${deploymentName}-tasks`;
    this.arn = Stack.of(scope).formatArn({
      service: "states",
      resource: "stateMachine",
      resourceName: this.stateMachineName,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
  }

  grantTo(user: Grantee): void {
    user.allow(["states:StartExecution"], [this.arn]);
    user.setVariable("STATE_MACHINE_ARN", this.arn);
  }
}

/** Runs one rack's task. The machine only routes and waits; the task function makes every decision. */
export class TaskMachine extends Construct {
  readonly stateMachine: sfn.StateMachine;

  constructor(scope: Construct, id: string, deployment: Deployment, queues: readonly Usable[]) {
    super(scope, id);
    const { store, bus, executions, monitoring } = deployment;
    const step = new RackwrightFunction(this, "Step", deployment, {
      name: "task",
      description: "Takes one rack's task one step further",
      timeout: STEP_TIMEOUT,
      uses: [store, bus, executions, ...queues],
      idleEvent: IDLE_STEP,
      keepWarm: true,
      // A task starts its successor and the next racks, so a long rollout is a chain that Lambda could cut at 16.
      recursiveLoop: RecursiveLoop.ALLOW,
    });

    const role = new Role(this, "Role", { assumedBy: new ServicePrincipal("states.amazonaws.com") });
    role.addToPolicy(new PolicyStatement({ actions: ["lambda:InvokeFunction"], resources: [step.lambda.functionArn] }));
    this.stateMachine = new sfn.StateMachine(this, "Machine", {
      stateMachineName: executions.stateMachineName,
      definitionBody: sfn.DefinitionBody.fromChainable(this.defineStates(step)),
      // CDK would add every version and alias of the function.
      role: role.withoutPolicyUpdates(),
    });
    Validations.of(this.stateMachine).acknowledge(
      { id: "AwsSolutions-SF1", reason: "A standard workflow keeps each execution's whole history for 90 days." },
      { id: "AwsSolutions-SF2", reason: "A task can poll for days, far past the size of an X-Ray trace." },
    );

    const period = Duration.minutes(1);
    const failed = this.stateMachine.metricFailed({ label: "failed", period });
    monitoring.alarm(this, "executions-failed", {
      meaning: "A rack's task could not even record its own failure. The sweeper restarts it.",
      metric: failed,
    });
    monitoring.graph(
      "Task executions",
      this.stateMachine.metricStarted({ label: "started", period }),
      this.stateMachine.metricSucceeded({ label: "ended", period }),
      failed,
    );
  }

  /** A round is a Task, the one Choice, and a Wait only if the task asks for it. */
  private defineStates({ lambda }: RackwrightFunction): sfn.IChainable {
    const route = new sfn.Choice(this, "What next?");
    const state = (next: string, name: string): LambdaInvoke => {
      const task = new LambdaInvoke(this, name, {
        lambdaFunction: lambda,
        payloadResponseOnly: true,
        retryOnServiceExceptions: false,
        taskTimeout: sfn.Timeout.duration(STEP_TIMEOUT.plus(Duration.seconds(10))),
      });
      task.addRetry(THROTTLE_RETRY).addRetry(STEP_RETRY).next(route);
      const wait = new sfn.Wait(this, `Wait to ${name.toLowerCase()}`, {
        time: sfn.WaitTime.secondsPath("$.waitSeconds"),
      });
      const isNext = sfn.Condition.stringEquals("$.next", next);
      route.when(sfn.Condition.and(isNext, sfn.Condition.numberGreaterThan("$.waitSeconds", 0)), wait.next(task));
      route.when(isNext, task);
      return task;
    };

    const takeTurn = state("takeTurn", "Take turn");
    const working = [
      takeTurn,
      state("preflight", "Preflight"),
      state("startStage", "Start stage"),
      state("poll", "Poll"),
    ];
    // Finish has no catch: if it fails too, so does the execution, and the sweeper starts another.
    const finish = state("finish", "Finish");
    for (const task of working) task.addCatch(finish, { resultPath: "$.broken" });
    route.when(sfn.Condition.stringEquals("$.next", "stop"), new sfn.Succeed(this, "Stop"));
    return takeTurn;
  }
}
