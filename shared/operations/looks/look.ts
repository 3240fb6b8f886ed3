import { isLinkFault } from "../../nico/link-fault.ts";
import { toTimestamp } from "../../platform/clock.ts";
import type { Settings } from "../../platform/settings.ts";
import { type Cause, isBrief, listSome, type Outcome } from "../outcomes.ts";
import type { CommandRecord, Order } from "../state/command.ts";
import type { Member, Task } from "../state/task.ts";
import { mostTelling, type WaitingOn, type WaitReason } from "../waiting.ts";

/** What an action makes of a component in one look. */
export type Progress = Waiting | Finished | Ended;
export interface Waiting {
  is: "waiting";
  reason: WaitReason;
  activity: string;
  /** When it should end, where that is known. */
  until?: number;
}
interface Finished {
  is: "finished";
}
export interface Ended {
  is: "ended";
  outcome: Outcome;
  cause: Cause;
  /** A rule's `retry` must not repeat the action. */
  final?: boolean;
}

export const FINISHED: Finished = { is: "finished" };
export const waiting = (reason: WaitReason, activity: string): Waiting => ({ is: "waiting", reason, activity });
export const failed = (cause: Cause): Ended => ({ is: "ended", outcome: "failed", cause });
export const refused = (cause: Cause): Ended => ({ is: "ended", outcome: "refused", cause, final: true });

/** An error that is being retried is shown at once, and not only when the retries have run out. */
function withTrouble(wait: Waiting, trouble: Cause): Waiting {
  if (isLinkFault(trouble)) return waiting("nico_unreachable", `NICo does not answer: ${trouble.message}`);
  if (trouble.code === "feed_ramp") return waiting("feed_ramp", trouble.message);
  if (trouble.code === "tenant_pending") return waiting("delay", trouble.message);
  return isBrief(trouble) ? wait : waiting(wait.reason, `${wait.activity}. The last try failed: ${trouble.message}`);
}

/** Copies the parts that a look changes in place, which costs a fraction of a deep copy. The rest it only replaces. */
export function workingCopy(task: Task): Task {
  const copy = <T extends object | undefined>(part: T): T => part && { ...part };
  const members = task.members.map((member) => {
    const { place, run, command } = member;
    return { ...member, place: copy(place), run: copy(run), command: copy(command) };
  });
  return { ...task, members, stageTimes: task.stageTimes.map(copy) };
}

/**
 * One look at a task: the stored state, the time, and what is decided from them. Deciding changes only `task`, which
 * is a copy. The caller stores it, and only then sends the commands in it.
 */
export class Look {
  /** The components that were given a command. */
  readonly issued = new Set<Member>();
  /** The earliest time at which there is something to do. */
  private dueAt = Number.POSITIVE_INFINITY;
  private readonly waits = new Map<Member, Waiting>();
  private taskWait: WaitingOn | undefined;

  constructor(
    readonly task: Task,
    readonly records: ReadonlyMap<string, CommandRecord>,
    readonly now: number,
    readonly settings: Settings,
    readonly random: () => number,
  ) {}

  get wakeAt(): number {
    return this.dueAt;
  }

  wake(at: number): void {
    this.dueAt = Math.min(this.dueAt, at);
  }

  /** Issues an order unless one is out or a back-off is running. Returns the cause if there is no use in trying. */
  issue(member: Member, order: Order): Cause | undefined {
    const { trouble } = member;
    if (member.command) return undefined;
    if (trouble && trouble.retryAt === undefined) return trouble.cause;
    if (trouble?.retryAt !== undefined && this.now < trouble.retryAt) this.wake(trouble.retryAt);
    else {
      member.command = { send: ++member.sends, order, issuedAt: this.now, queuedAt: this.now };
      this.issued.add(member);
    }
    return undefined;
  }

  /** The outcome shows once the component has no command that could still be sent. */
  end(member: Member, outcome: Outcome, error?: Cause): void {
    member.ending ??= { outcome, error, since: this.now, lastSend: member.sends };
    this.waits.delete(member);
  }

  wait(member: Member, wait: Waiting | undefined): void {
    if (wait) this.waits.set(member, wait);
    else this.waits.delete(member);
  }

  waitAsTask(reason: WaitReason, message: string, more: { until?: number; operationId?: string } = {}): void {
    const until = more.until === undefined ? undefined : toTimestamp(more.until);
    this.taskWait = { reason, message, until, operationId: more.operationId };
  }

  /** Writes into the task what it and each of its components wait on. */
  describeWaits(): void {
    const { task } = this;
    for (const member of task.members) {
      const wait = this.waits.get(member);
      const { trouble } = member;
      if (wait && trouble) this.waits.set(member, withTrouble(wait, trouble.cause));
      member.activity = member.outcome === "pending" && !member.witness ? this.waits.get(member)?.activity : undefined;
    }
    const waits = [...this.waits].map(([{ name }, { reason, activity, until }]) => ({
      name,
      reason,
      message: activity,
      until: until === undefined ? undefined : toTimestamp(until),
    }));
    const first = mostTelling(waits);
    const names = waits.filter(({ message }) => message === first?.message).map(({ name }) => name);
    task.waitingOn =
      this.taskWait ??
      (first && { reason: first.reason, until: first.until, message: `${listSome(names)}: ${first.message}` });
  }
}
