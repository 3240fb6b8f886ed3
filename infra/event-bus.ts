import { Stack } from "aws-cdk-lib";
import * as events from "aws-cdk-lib/aws-events";
import { SqsQueue } from "aws-cdk-lib/aws-events-targets";
import { AccountPrincipal, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { EVENT_SOURCE } from "../shared/platform/outbox.ts";
import { SHED_REQUESTED } from "../shared/sheds/views.ts";
import type { Grantee, Usable } from "./usable.ts";

const INCOMING = ["Operation Requested", "Leak Reported", SHED_REQUESTED] as const;

/** The bus on which requests arrive and results leave. */
export class EventBus extends Construct implements Usable {
  readonly bus: events.EventBus;
  private readonly senders: readonly string[];

  constructor(scope: Construct, id: string, { name, senders }: { name: string; senders: readonly string[] }) {
    super(scope, id);
    this.senders = senders;
    this.bus = new events.EventBus(this, "Bus", { eventBusName: name });
    if (senders.length === 0) return;
    this.bus.addToResourcePolicy(
      new PolicyStatement({
        sid: "EventSenders",
        principals: senders.map((account) => new AccountPrincipal(account)),
        actions: ["events:PutEvents"],
        resources: [this.bus.eventBusArn],
        // Another account may ask for work, but not pass off results as ours.
        conditions: { "ForAllValues:StringEquals": { "events:detail-type": INCOMING } },
      }),
    );
  }

  /** Puts the events of one type, from this account or a listed sender, in a standard queue. */
  route(
    scope: Construct,
    detailType: (typeof INCOMING)[number],
    { queue, deadLetters }: Record<"queue" | "deadLetters", IQueue>,
  ): void {
    new events.Rule(scope, detailType.replaceAll(" ", ""), {
      eventBus: this.bus,
      eventPattern: { detailType: [detailType], account: [Stack.of(this).account, ...this.senders] },
      targets: [new SqsQueue(queue, { deadLetterQueue: deadLetters })],
    });
  }

  /** The same for an event that only this stack's own functions put. */
  routeOwn(
    scope: Construct,
    { detailType, detail }: { detailType: string; detail?: object },
    { queue, deadLetters }: Record<"queue" | "deadLetters", IQueue>,
  ): void {
    new events.Rule(scope, detailType.replaceAll(" ", ""), {
      eventBus: this.bus,
      eventPattern: { source: [EVENT_SOURCE], detailType: [detailType], detail, account: [Stack.of(this).account] },
      targets: [new SqsQueue(queue, { deadLetterQueue: deadLetters })],
    });
  }

  grantTo(user: Grantee): void {
    user.allow(["events:PutEvents"], [this.bus.eventBusArn]);
    user.setVariable("BUS_NAME", this.bus.eventBusName);
  }
}
