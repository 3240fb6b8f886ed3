import type { Component } from "../../inventory/components/components.ts";
import type { Feed } from "../../inventory/feeds/feeds.ts";
import { ComponentError } from "../../managers/errors.ts";
import type { Primitives } from "../../managers/primitives.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import type { Stored } from "../../platform/collection.ts";
import type { Cause } from "../outcomes.ts";
import { type Answer, type CommandMessage, type CommandRecord, commandRecords, recordFor } from "../state/command.ts";
import type { Member, Task } from "../state/task.ts";
import { WORKER_TIMEOUT_MS } from "./limits.ts";

/** The poll has withdrawn the command, or a duplicate of its message got there first. */
export class Superseded extends Error {
  override readonly name = "Superseded";
}

/** A guard, a hold or a cancel stands in the way. */
export class Stopped extends Error {
  override readonly name = "Stopped";

  constructor(
    readonly outcome: Extract<Answer, { result: "stopped" }>["outcome"],
    readonly why: Cause,
  ) {
    super(why.message);
  }
}

/** Nothing is wrong, but the command must come again later. Sleeping instead would hold up its whole lane. */
export class NotYet extends Error {
  override readonly name = "NotYet";

  constructor(
    readonly retryAt: number,
    readonly why: Cause,
  ) {
    super(why.message);
  }
}

/** The feeds of a component's rack, and what it counts for on each. */
export interface Supply {
  feeds: Feed[];
  watts: number;
}

/** What an attempt has of the worker that runs it. */
export interface Worker {
  startedAt: number;
  findSupply(attempt: Attempt): Promise<Supply>;
}

/** Covers the difference between two Lambdas' clocks. */
const LEASE_MARGIN_MS = 1000;
const ANSWER_MARGIN_MS = 2000;

/** One worker's run of one command. It writes down what it is about to do before it does it. */
export class Attempt {
  record: CommandRecord;
  /** When the main call was begun. */
  sentAt: number | undefined;
  readonly manager: Primitives;
  /** A call begun later might still be in flight when the function times out. */
  readonly lastCallAt: number;
  private supply: Promise<Supply> | undefined;

  constructor(
    readonly ports: SitePorts,
    readonly message: CommandMessage,
    readonly task: Task,
    readonly member: Member,
    readonly component: Component,
    private stored: Stored<CommandRecord> | undefined,
    private readonly worker: Worker,
  ) {
    this.lastCallAt = worker.startedAt + WORKER_TIMEOUT_MS - ports.settings.timeouts.nicoCall - ANSWER_MARGIN_MS;
    this.record = recordFor(message, stored?.value);
    this.manager = ports.managers.get(member.type);
  }

  async write(change: Partial<CommandRecord>): Promise<void> {
    const record = { ...this.record, ...change };
    const written = await commandRecords.write(this.ports.store, record, this.stored);
    if (!written) throw new Superseded();
    this.stored = written;
    this.record = record;
  }

  /**
   * Stores `change` with a lease long enough for `calls` NICo calls begun by the returned time. The poll treats the
   * command as over once the lease has run out, so the worker must not begin them later.
   */
  async lease(change: Partial<CommandRecord>, calls: number, beginBy?: number): Promise<number> {
    const { nicoCall } = this.ports.settings.timeouts;
    const latest = beginBy ?? this.ports.clock.now() + nicoCall;
    await this.write({ ...change, leaseUntil: latest + calls * nicoCall + LEASE_MARGIN_MS });
    this.requireBefore(latest);
    return latest;
  }

  /** Throws `Stopped` unless the component has room on each of its feeds. It asks once for each command. */
  checkFeeds(): Promise<Supply> {
    this.supply ??= this.worker.findSupply(this);
    return this.supply;
  }

  requireBefore(latest: number): void {
    if (this.ports.clock.now() <= latest) return;
    throw new ComponentError("passing", "too_slow", "The worker ran out of time before it could send the command.");
  }

  /**
   * Stores the `sending` state, runs the last `check`, and returns what that gave. The caller then makes the main
   * call at once, and `calls` in all at most.
   */
  async beginSending<T>(calls: number, check: () => Promise<T>, more: Partial<CommandRecord> = {}): Promise<T> {
    const { clock } = this.ports;
    const beginBy = await this.lease({ ...more, sendingAt: clock.now() }, calls);
    const checked = await check();
    this.requireBefore(Math.min(beginBy, this.lastCallAt));
    this.sentAt = clock.now();
    return checked;
  }

  async sleepUntil(time: number): Promise<void> {
    const { clock } = this.ports;
    // A timer can fire a millisecond early.
    while (clock.now() < time) await clock.sleep(time - clock.now());
  }
}
