import {
  InvalidRequestException,
  ResourceExistsException,
  ResourceNotFoundException,
} from "@aws-sdk/client-secrets-manager";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { toBatches } from "../../../shared/platform/aws/batches.ts";
import { EventBridgeBus } from "../../../shared/platform/aws/bus.ts";
import { createAwsPorts } from "../../../shared/platform/aws/index.ts";
import { SqsQueue } from "../../../shared/platform/aws/queue.ts";
import { SecretsManagerSecrets } from "../../../shared/platform/aws/secrets.ts";
import { newEvent } from "../../../shared/platform/outbox.ts";
import { settingsSchema } from "../../../shared/platform/settings.ts";

// The answers that AWS can give and the emulators never do.

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

async function settle<T>(work: Promise<T>): Promise<T> {
  await Promise.allSettled([work, vi.runAllTimersAsync()]);
  return work;
}

/** A client that gives these answers in turn, and then repeats the last. */
function answering(...answers: unknown[]) {
  const send = vi.fn(async (_command) => {
    const answer = answers.length > 1 ? answers.shift() : answers[0];
    if (answer instanceof Error) throw answer;
    return answer;
  });
  const sent = (field: string) => send.mock.calls.map(([{ input }]) => input.Entries.map((entry) => entry[field]));
  return { send, sent };
}

describe("a batch that is partly refused", () => {
  const messages = [..."abc"].map((id) => ({ body: id, group: id, deduplicationId: id }));

  it("has only its refused messages sent again", async () => {
    const client = answering({ Failed: [{ Id: "2" }, { Id: "1" }] }, { Failed: [{ Id: "1" }] }, {});
    await settle(new SqsQueue("url", client).send(messages));
    expect(client.sent("MessageDeduplicationId")).toEqual([["a", "b", "c"], ["b", "c"], ["c"]]);
  });

  it("has only its refused events sent again", async () => {
    const client = answering(
      { Entries: [{ EventId: "1" }, { ErrorCode: "InternalFailure" }] },
      { Entries: [{ EventId: "2" }] },
    );
    await settle(new EventBridgeBus("bus", client).publish([newEvent("A", "a", {}), newEvent("B", "b", {})]));
    expect(client.sent("DetailType")).toEqual([["A", "B"], ["B"]]);
  });

  it("fails with the cause when the refusals go on", async () => {
    const client = answering({ Failed: [{ Id: "0", Code: "RequestThrottled" }] });
    await expect(settle(new SqsQueue("url", client).send(messages))).rejects.toThrow(
      "SQS refused 1 of 3 entries: RequestThrottled",
    );
  });

  it("was split by size as well as by count", () => {
    expect(toBatches(Array(5).fill("x".repeat(100_000))).map((batch) => batch.length)).toEqual([2, 2, 1]);
  });
});

describe("a secret that is still being deleted", () => {
  const refusal = (Type, message = "") => new Type({ message, $metadata: {} });
  const deleting = refusal(InvalidRequestException, "a secret with this name is already scheduled for deletion");
  const absent = refusal(ResourceNotFoundException);

  it("reads as absent, and counts as deleted", async () => {
    const secrets = new SecretsManagerSecrets("p/", answering(deleting));
    expect([await secrets.get("a"), await secrets.delete("a")]).toEqual([undefined, undefined]);
  });

  it("is written once its name is free, even if another writer creates it first", async () => {
    const client = answering(deleting, absent, deleting, absent, refusal(ResourceExistsException), {});
    await settle(new SecretsManagerSecrets("p/", client).put("a", "value"));
    expect(client.send).toHaveBeenCalledTimes(6);
    expect(client.send.mock.lastCall[0].input).toEqual({ SecretId: "p/a", SecretString: "value" });
  });

  it("tells the caller to try again if its name stays taken", async () => {
    const put = new SecretsManagerSecrets("p/", answering(deleting)).put("a", "value");
    await expect(settle(put)).rejects.toMatchObject({ status: 503, code: "secret_being_deleted" });
  });

  it("is not confused with another refusal", async () => {
    const secrets = new SecretsManagerSecrets("p/", answering(refusal(InvalidRequestException, "managed elsewhere")));
    await expect(secrets.get("a")).rejects.toThrow("managed elsewhere");
  });
});

it("names the port that a function uses without a grant", async () => {
  const ports = createAwsPorts("test", settingsSchema.parse({ leakResponse: "alert" }), {});
  await expect(ports.executions.start("a", {})).rejects.toThrow(/not granted the executions port/);
  await expect(ports.emergencyQueue.send([{ body: 1, group: "a", deduplicationId: "a" }])).rejects.toThrow(
    /not granted the emergencyQueue port/,
  );
});
