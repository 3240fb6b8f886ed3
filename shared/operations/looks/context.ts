import type { Answer, Order } from "../state/command.ts";
import type { Member, Run } from "../state/task.ts";
import { type Ended, failed, type Look, type Waiting } from "./look.ts";
import { type ReadRequest, requestReading } from "./readings.ts";

/** One component at one action. An action is called on every look until it has finished or ended. */
export interface ActionContext<State = unknown> {
  look: Look;
  member: Member;
  run: Omit<Run, "state">;
  /** What the action has noted in this run. Its changes are stored with the task. */
  state: State;
  /** The answer to its last order, given once. */
  answer: Answer | undefined;
}

/** Asks for a reading and waits for it as `wait`, or fails if there can be none. */
export function readThen({ look, member }: ActionContext, request: ReadRequest, wait: Waiting): Waiting | Ended {
  const failure = requestReading(look, member, request);
  return failure ? failed(failure) : wait;
}

/** Sends an order and waits for its answer as `wait`, or fails if it cannot be sent. */
export function sendThen({ look, member }: ActionContext, order: Order, wait: Waiting): Waiting | Ended {
  const failure = look.issue(member, order);
  return failure ? failed(failure) : wait;
}

export function endIfStopped(answer: Answer | undefined): Ended | undefined {
  if (answer?.result !== "stopped") return undefined;
  return { is: "ended", outcome: answer.outcome, cause: answer.cause, final: true };
}
