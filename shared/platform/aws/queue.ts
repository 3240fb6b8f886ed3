import { ChangeMessageVisibilityCommand, SendMessageBatchCommand, SQSClient } from "@aws-sdk/client-sqs";
import type { Queue, QueueMessage } from "../ports.ts";
import { type Refusal, sendWholeBatch, toBatches } from "./batches.ts";
import { clientConfig } from "./client-config.ts";

export class SqsQueue implements Queue {
  constructor(
    private readonly url: string,
    private readonly client = new SQSClient({ ...clientConfig, useQueueUrlAsEndpoint: false }),
  ) {}

  /** One batch at a time, which keeps a group in order unless SQS refuses part of a batch. */
  async send(messages: readonly QueueMessage[]): Promise<void> {
    for (const batch of toBatches(messages)) await sendWholeBatch("SQS", batch, (entries) => this.sendOnce(entries));
  }

  /** Has a received message delivered again after `seconds`, instead of after the queue's visibility timeout. */
  async giveBack(receiptHandle: string, seconds: number): Promise<void> {
    await this.client.send(
      new ChangeMessageVisibilityCommand({
        QueueUrl: this.url,
        ReceiptHandle: receiptHandle,
        VisibilityTimeout: seconds,
      }),
    );
  }

  private async sendOnce(messages: readonly QueueMessage[]): Promise<Refusal<QueueMessage>[]> {
    const { Failed = [] } = await this.client.send(
      new SendMessageBatchCommand({
        QueueUrl: this.url,
        Entries: messages.map(({ body, group, deduplicationId }, index) => ({
          Id: String(index),
          MessageBody: JSON.stringify(body),
          MessageGroupId: group,
          MessageDeduplicationId: deduplicationId,
        })),
      }),
    );
    return messages.flatMap((entry, index) =>
      Failed.filter(({ Id }) => Id === String(index)).map(({ Code }) => ({ entry, code: Code })),
    );
  }
}
