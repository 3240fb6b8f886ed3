import { z } from "zod";
import { ACCOUNT, arnOf, REGION } from "./account.ts";
import { type AwsCall, type AwsService, parseCall, readReply } from "./aws-protocol.ts";
import { buildApp } from "./emulators.ts";
import { type Journal, jsonOrText } from "./journal.ts";
import type { Stack } from "./stack.ts";

const attribute = z.coerce.string().optional();
const queueSchema = z.object({
  ContentBasedDeduplication: attribute,
  DeduplicationScope: attribute,
  DelaySeconds: attribute,
  FifoQueue: attribute,
  MaximumMessageSize: attribute,
  MessageRetentionPeriod: attribute,
  ReceiveMessageWaitTimeSeconds: attribute,
  VisibilityTimeout: attribute,
  RedrivePolicy: z.object({ deadLetterTargetArn: z.string(), maxReceiveCount: z.coerce.number() }).optional(),
});
const callSchema = z.object({ QueueUrl: z.string().optional(), QueueName: z.string().optional() });

/** The start of fauxqs's own queue URLs. Nothing connects to it: it is only the key of a queue. */
const EMULATOR_ORIGIN = `http://sqs.${REGION}.localhost`;

export interface DeadLetter {
  queue: string;
  body: unknown;
}

const queueNameOf = (arnOrUrl: string): string => arnOrUrl.replace(/.*[:/]/, "");

export class Sqs implements AwsService {
  /** The ARNs of the queues that something names as its dead-letter queue. */
  readonly deadLetterQueues = new Set<string>();
  /** It never listens: requests are injected. */
  private readonly emulator = buildApp({ logger: false, defaultRegion: REGION });

  constructor(
    private readonly endpoint: string,
    private readonly journal: Journal,
  ) {}

  async createQueues(stack: Stack): Promise<void> {
    for (const { name, properties } of stack.resources("AWS::SQS::Queue", queueSchema)) {
      const { RedrivePolicy } = properties;
      if (RedrivePolicy) this.deadLetterQueues.add(RedrivePolicy.deadLetterTargetArn);
      const Attributes = { ...properties, RedrivePolicy: JSON.stringify(RedrivePolicy) };
      await this.call("CreateQueue", name, { QueueName: name, Attributes });
    }
  }

  async serve(call: AwsCall): Promise<unknown> {
    const { QueueUrl, QueueName = "*" } = parseCall(callSchema, call);
    const name = queueNameOf(QueueUrl ?? QueueName);
    // A batch needs the permission of its single form.
    call.authorize(`sqs:${call.operation.replace(/Batch$/, "")}`, arnOf("sqs", name));
    const output = await this.call(call.operation, name, call.input);
    if (!["CreateQueue", "GetQueueUrl", "ListQueues"].includes(call.operation)) return output;
    return JSON.parse(JSON.stringify(output).replaceAll(EMULATOR_ORIGIN, this.endpoint));
  }

  /** An operation on a queue, given by name or ARN, with no check of permissions. */
  async call<Output>(operation: string, queue: string, input: Record<string, unknown>): Promise<Output> {
    const name = queueNameOf(queue);
    const reply = await this.emulator.inject({
      method: "POST",
      url: "/",
      headers: {
        host: "localhost",
        "content-type": "application/x-amz-json-1.0",
        "x-amz-target": `AmazonSQS.${operation}`,
      },
      payload: JSON.stringify({ ...input, QueueUrl: `${EMULATOR_ORIGIN}/${ACCOUNT}/${name}` }),
    });
    const output = readReply<Output>(reply.statusCode, reply.body);
    if (operation.startsWith("SendMessage")) {
      for (const { MessageBody, ...rest } of (input.Entries ?? [input]) as Record<string, unknown>[]) {
        this.journal.record("message", name, { ...rest, MessageBody: jsonOrText(String(MessageBody)) });
      }
    }
    return output;
  }

  async deadLetters(): Promise<DeadLetter[]> {
    const letters: DeadLetter[] = [];
    for (const queue of [...this.deadLetterQueues].map(queueNameOf)) {
      const reply = await this.emulator.inject(`/_fauxqs/queues/${queue}`);
      const { ready } = reply.json<{ messages: { ready: { body: string }[] } }>().messages;
      letters.push(...ready.map(({ body }) => ({ queue, body: jsonOrText(body) })));
    }
    return letters;
  }

  /** Ends every long poll. */
  async close(): Promise<void> {
    await this.emulator.close();
  }
}
