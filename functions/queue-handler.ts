import { BatchProcessor, EventType, processPartialResponse } from "@aws-lambda-powertools/batch";
import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import type { SqsQueue } from "../shared/platform/aws/queue.ts";
import { messageOf } from "../shared/platform/errors.ts";
import { environment, type Handler, lambdaHandler, ports } from "./runtime.ts";

const LONGEST_RETRY_SECONDS = 30;

let sourceQueue: SqsQueue | undefined;

/** Handles a batch's messages side by side, and reports those that threw. Where order matters, use batches of 1. */
export function queueHandler(handle: (body: unknown) => Promise<unknown>): Handler<SQSEvent, SQSBatchResponse> {
  async function handleRecord(record: SQSRecord): Promise<void> {
    try {
      await handle(JSON.parse(record.body));
    } catch (error) {
      const receives = Number(record.attributes.ApproximateReceiveCount);
      const operationId = /"operationId":"(\w+)"/.exec(record.body)?.[1];
      ports.log.error("A message failed", {
        messageId: record.messageId,
        operationId,
        receives,
        error: messageOf(error),
      });
      await giveBack(record, Math.min(2 ** (receives - 1), LONGEST_RETRY_SECONDS));
      throw error;
    }
  }

  return lambdaHandler((event, context) =>
    processPartialResponse(event, handleRecord, new BatchProcessor(EventType.SQS), {
      context,
      // Lambda answers a failed invocation by polling less, which would slow the healthy message groups too.
      throwOnFullBatchFailure: false,
    }),
  );
}

/** Left alone, a failed message would stay hidden, and block its group, for the whole visibility timeout. */
async function giveBack({ messageId, receiptHandle }: SQSRecord, seconds: number): Promise<void> {
  try {
    if (!environment.sourceQueueUrl) throw new Error("This function was not told of its queue");
    sourceQueue ??= new (await import("../shared/platform/aws/queue.ts")).SqsQueue(environment.sourceQueueUrl);
    await sourceQueue.giveBack(receiptHandle, seconds);
  } catch (error) {
    ports.log.warn("A failed message must wait out its visibility timeout", { messageId, error: messageOf(error) });
  }
}
