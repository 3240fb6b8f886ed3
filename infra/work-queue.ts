import { Duration } from "aws-cdk-lib";
import { MathExpression } from "aws-cdk-lib/aws-cloudwatch";
import { DeduplicationScope, FifoThroughputLimit, Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import type { Deployment } from "./deployment.ts";
import { RackwrightFunction, type RackwrightFunctionProps } from "./function.ts";
import type { Grantee, Usable } from "./usable.ts";

// A failed message comes back after 1, 2, 4, 8 and 16 s, so a bad one holds its group for about half a minute.
const MOST_RECEIVES = 6;
const VISIBILITY_MARGIN = Duration.seconds(15);
const PORT_VARIABLES = {
  commandQueue: "COMMAND_QUEUE_URL",
  readQueue: "READ_QUEUE_URL",
  urgentQueue: "URGENT_QUEUE_URL",
  emergencyQueue: "EMERGENCY_QUEUE_URL",
} as const;

export interface WorkQueueProps {
  /** Starts the names of its alarms, `NAME-dead-letters` and `NAME-queue-age`. */
  name: string;
  /** The port by which functions send to it, which makes it a FIFO queue. Without one, it takes events from the bus. */
  port?: keyof typeof PORT_VARIABLES;
  consumer: RackwrightFunctionProps;
  /** The most invocations of the consumer at once. */
  maxConcurrency: number;
  /** Default: 1 for a FIFO queue, and 10 for another. */
  batchSize?: number;
  /** How long a message may wait before the alarm fires. */
  alarmAge: Duration;
}

/** A queue, its dead letters, the function that empties it, and their alarms. */
export class WorkQueue extends Construct implements Usable {
  readonly queue: Queue;
  readonly deadLetters: Queue;
  readonly consumer: RackwrightFunction;
  private readonly port: WorkQueueProps["port"];

  constructor(scope: Construct, id: string, deployment: Deployment, props: WorkQueueProps) {
    super(scope, id);
    this.port = props.port;
    const fifo = props.port ? true : undefined;
    const common = { fifo, encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };
    this.deadLetters = new Queue(this, "DeadLetters", { ...common, retentionPeriod: Duration.days(14) });
    this.queue = new Queue(this, "Queue", {
      ...common,
      // Not the usual six timeouts: this is how long a group stays blocked after an invocation dies.
      visibilityTimeout: props.consumer.timeout.plus(VISIBILITY_MARGIN),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MOST_RECEIVES },
      // An ordinary FIFO queue takes 300 calls a second, and a fleet's workers receive and delete more than that.
      ...(fifo && {
        deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
        fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
      }),
    });

    this.consumer = new RackwrightFunction(this, "Consumer", deployment, {
      ...props.consumer,
      idleEvent: { Records: [] },
    });
    this.consumer.allow(
      ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility", "sqs:GetQueueAttributes"],
      [this.queue.queueArn],
    );
    this.consumer.setVariable("SOURCE_QUEUE_URL", this.queue.queueUrl);
    this.consumer.lambda.addEventSourceMapping("Messages", {
      eventSourceArn: this.queue.queueArn,
      batchSize: props.batchSize ?? (fifo ? 1 : 10),
      maxConcurrency: props.maxConcurrency,
      reportBatchItemFailures: true,
    });
    this.watch(deployment, props);
  }

  grantTo(user: Grantee): void {
    if (!this.port) throw new Error(`${this.node.path} has no port, so no function can send to it`);
    user.allow(["sqs:SendMessage"], [this.queue.queueArn]);
    user.setVariable(PORT_VARIABLES[this.port], this.queue.queueUrl);
  }

  private watch({ monitoring }: Deployment, { name, alarmAge }: WorkQueueProps): void {
    const period = Duration.minutes(1);
    const options = { label: name, period };
    const age = this.queue.metricApproximateAgeOfOldestMessage(options);
    const id = name.replaceAll("-", "_");
    // A message that someone is looking at is hidden, and still dead.
    const dead = new MathExpression({
      ...options,
      expression: `${id}_visible + ${id}_hidden`,
      usingMetrics: {
        [`${id}_visible`]: this.deadLetters.metricApproximateNumberOfMessagesVisible(),
        [`${id}_hidden`]: this.deadLetters.metricApproximateNumberOfMessagesNotVisible(),
      },
    });
    monitoring.alarm(this, `${name}-dead-letters`, {
      meaning: `A message of the ${name} queue could not be handled, and is in its dead-letter queue.`,
      metric: dead,
    });
    monitoring.alarm(this, `${name}-queue-age`, {
      meaning: `A message has waited in the ${name} queue for over ${alarmAge.toHumanString()}.`,
      metric: age,
      threshold: alarmAge.toSeconds(),
    });
    monitoring.graph("Messages waiting", this.queue.metricApproximateNumberOfMessagesVisible(options));
    monitoring.graph("Age of the oldest message", age);
    monitoring.graph("Dead letters", dead);
  }
}
