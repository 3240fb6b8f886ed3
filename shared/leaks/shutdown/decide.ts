// When to visit a latched component, and what a reading means. Pure functions.

import type { ManagedComponent } from "../../inventory/components/components.ts";
import type { Latch } from "../../inventory/latches/latches.ts";
import { isLinkFault } from "../../nico/link-fault.ts";
import { type Cause, cause, isBrief } from "../../operations/outcomes.ts";
import { derivedId } from "../../platform/ids.ts";
import type { Settings } from "../../platform/settings.ts";
import { isNewLeak, type Shutdown, type ShutdownResult, type Subject } from "./record.ts";

/** `unasked`: NICo gave no answer. `silent`: it did, and the BMC did not. */
export interface PowerSeen {
  state: "on" | "off" | "changing" | "pending" | "silent" | "unasked";
  begunAt: number;
  problem?: Cause;
  /** Continues a `pending` reading. */
  ticket?: string;
}

// A live read is heavy, so what has been seen off is read only every so many passes.
const PASSES_PER_READ = { origin: 4, other: 8 };
const MOST_DOUBLINGS = 3;

export function isDue({ component, over }: Subject, shutdown: Shutdown | undefined, now: number): boolean {
  if (!shutdown || isNewLeak(over, shutdown)) return over.length > 0;
  if (shutdown.nextAt <= now) return true;
  if (shutdown.claim) return false;
  // Someone else's reading may be stale, so it only brings our own forward.
  const { observed, observedAt = 0 } = component?.power ?? {};
  return observed === "on" && shutdown.offAt !== undefined && observedAt > shutdown.offAt && !shutdown.problem;
}

export const mayHaveSent = ({ sentAt, lapsed }: Shutdown): boolean => sentAt !== undefined || lapsed === true;

function withOperation(shutdown: Shutdown, id: string, reason: string, at: number, alone = false): Shutdown {
  return { ...shutdown, operations: [...shutdown.operations, { id, reason, at, alone }] };
}

/** The start of a shutdown. What an earlier one still owes is carried over. */
export function begin(component: ManagedComponent, latch: Latch, earlier: Shutdown | undefined, now: number): Shutdown {
  const { rack, id, name, type, slot, installedAt } = component;
  const { marks = [], operations = [] } = earlier ?? {};
  const fresh = { rack, target: { id, name, type, slot }, latchIds: [], since: now, nextAt: now };
  // One that was put in later cannot join the latch's own operation.
  const operationId = installedAt > latch.latchedAt ? derivedId(latch.id, id) : latch.id;
  return withOperation({ ...fresh, unsent: true, accepted: 0, marks, operations }, operationId, latch.message, now);
}

function withOwnOperation(shutdown: Shutdown, what: string, now: number): Shutdown {
  const { id, name } = shutdown.target;
  return withOperation(shutdown, derivedId("leak", id, String(now)), `${name} ${what}`, now, true);
}

export function withResult(shutdown: Shutdown, result: ShutdownResult): Shutdown {
  return {
    ...shutdown,
    operations: shutdown.operations.map((owed) => ({ ...owed, result: owed.result ?? result })),
  };
}

/** How long a force-off gets to show. It doubles for a BMC that accepts and does nothing. */
function patience({ accepted }: Shutdown, { expected, intervals }: Settings): number {
  const doublings = Math.min(Math.max(accepted - 1, 0), MOST_DOUBLINGS);
  return Math.max(3 * expected.powerChange, 2 * intervals.leakWatch) * 2 ** doublings;
}

/** The record after a reading, and whether to force off now. */
export function afterReading(
  shutdown: Shutdown,
  reading: PowerSeen,
  settings: Settings,
  now: number,
): [Shutdown, boolean] {
  const before = {
    ...shutdown,
    reading: reading.ticket ? { ticket: reading.ticket, begunAt: reading.begunAt } : undefined,
  };
  const { offAt, sentAt, accepted } = before;
  if (reading.state === "off") {
    // Its operation gave up, and the shutdown has worked after all.
    const isLate = offAt === undefined && accepted > 0 && before.operations.every(({ result }) => result);
    const listed = isLate ? withOwnOperation(before, "was forced off at last, under a leak latch", now) : before;
    const outcome = mayHaveSent(before) ? "done" : "unchanged";
    return [withResult({ ...listed, offAt: reading.begunAt, unsent: false, problem: undefined }, { outcome }), false];
  }
  const isPowered = reading.state === "on" || reading.state === "changing";
  if (offAt !== undefined) {
    if (!isPowered) return [{ ...before, problem: reading.problem ?? before.problem }, false];
    const again = { ...before, since: now, accepted: 0, heldOn: undefined, problem: undefined };
    const reset = { ...again, offAt: undefined, sentAt: undefined, firstSentAt: undefined };
    return [withOwnOperation(reset, "was found on under a leak latch", now), true];
  }

  const stillOn = isPowered ? cause("still_on", `It still reads ${reading.state} after the force-off.`) : undefined;
  // Why a force-off did not get through says more than the reading does, unless they disagree on whether NICo answers.
  const isOutdated =
    before.problem && isLinkFault(before.problem) !== (!!reading.problem && isLinkFault(reading.problem));
  const problem = (accepted === 0 && !isOutdated && before.problem) || stillOn || reading.problem || before.problem;
  const waited = sentAt === undefined ? Number.POSITIVE_INFINITY : (isPowered ? reading.begunAt : now) - sentAt;
  const allowed = reading.state === "changing" ? settings.timeouts.powerChange : patience(before, settings);
  const mustSend = (isPowered || accepted === 0) && waited >= allowed;
  // A read that NICo refuses must not hold the force-off back. The next visit goes straight to it.
  return reading.state === "unasked"
    ? [{ ...before, problem, unsent: mustSend }, false]
    : [{ ...before, problem }, mustSend];
}

/** It was seen off, but too long ago to rest on: readings fail, or none is being made. */
export function isLostFromSight(
  { offAt, problem, stretch = 1 }: Shutdown,
  { timeouts, intervals }: Settings,
  now: number,
): boolean {
  const allowed =
    PASSES_PER_READ.other * stretch * intervals.leakWatch + timeouts.powerChange + (problem ? 0 : timeouts.reexplore);
  return offAt !== undefined && now - offAt > allowed;
}

export function isOverdue(shutdown: Shutdown, settings: Settings, now: number): boolean {
  if (shutdown.offAt !== undefined) return isLostFromSight(shutdown, settings, now);
  return now - shutdown.since > settings.timeouts.powerChange;
}

/** Ends the operations of a shutdown that has not worked in time. The shutdown itself goes on. */
export function withDeadline(
  shutdown: Shutdown,
  reading: PowerSeen | undefined,
  { timeouts }: Settings,
  now: number,
): Shutdown {
  const { offAt, since, firstSentAt = since, accepted } = shutdown;
  const waitsOn = { unasked: timeouts.nicoOutage, pending: timeouts.reexplore + timeouts.powerChange };
  // NICo is busy for as long as a BMC hangs in an earlier read, which is no outage of NICo's.
  const state =
    reading?.problem && isBrief(reading.problem)
      ? "silent"
      : (reading?.state ?? (shutdown.unsent ? "unasked" : "pending"));
  const limit = state === "unasked" || state === "pending" ? waitsOn[state] : timeouts.powerChange;
  const judgedAt = reading && (state === "on" || state === "changing") ? reading.begunAt : now;
  if (offAt !== undefined || judgedAt - firstSentAt <= limit) return shutdown;
  const { code, message } = shutdown.problem ?? cause("no_reading", "No reading showed it off.");
  const outcome = accepted > 0 && code !== "still_on" ? "unconfirmed" : "failed";
  return withResult(shutdown, { outcome, error: cause(code, `${message} The shutdown goes on while it is latched.`) });
}

export function nextVisit(shutdown: Shutdown, over: readonly Latch[], settings: Settings, now: number): number {
  const { target, offAt, sentAt, unsent, reading, operations, marks, stretch = 1 } = shutdown;
  const pass = settings.intervals.leakWatch;
  const isOpen = operations.some(({ result }) => !result);
  if (unsent || reading || marks.length > 0) return now;
  // A beat that met NICo's explorer once may meet it every time.
  if (shutdown.problem && isBrief(shutdown.problem)) return now;
  if (offAt === undefined && isOpen) {
    const hasJustSent = sentAt !== undefined && now - sentAt < settings.expected.powerChange;
    return hasJustSent ? sentAt + settings.expected.powerChange : now + pass;
  }
  const isOrigin = over.some(({ origin }) => origin?.id === target.id);
  const isSurelyOff = offAt !== undefined && !shutdown.problem;
  if (stretch > 1 && !isOrigin && isSurelyOff) return now + pass * PASSES_PER_READ.other * stretch;
  const period = pass * PASSES_PER_READ[isOrigin || offAt === undefined ? "origin" : "other"];
  // On the latch's own beat, so that one command serves the whole rack.
  return now + period - (Math.max(0, now - (over[0]?.latchedAt ?? 0)) % period);
}
