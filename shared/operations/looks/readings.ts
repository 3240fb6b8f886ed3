// What is known of a component, and when to ask again.
import { suppliesPower } from "../../hardware/types.ts";
import { formatDuration } from "../../platform/duration.ts";
import type { Cause } from "../outcomes.ts";
import type { Reading } from "../state/command.ts";
import type { Member } from "../state/task.ts";
import type { Look } from "./look.ts";

/** A read is queued this much ahead of its time, about what the way to a worker and its cold start take. */
const QUEUE_AHEAD_MS = 1300;
const SHORTEST_GAP_MS = 200;

function currentReading(look: Look, member: Member, since: number): Reading | undefined {
  const reading = look.records.get(member.id)?.reading;
  return reading && reading.begunAt >= Math.max(since, member.staleBefore ?? 0) ? reading : undefined;
}

const hasExpired = (look: Look, { begunAt, endedAt }: Reading): boolean =>
  endedAt - begunAt >= look.settings.timeouts.reexplore;

/** The latest finished reading, if it was begun at or after `since` and after the component's last command. */
export function readingOf(look: Look, member: Member, since = 0): Reading | undefined {
  const reading = currentReading(look, member, since);
  if (reading?.seen.power.state !== "pending") return reading;
  if (!hasExpired(look, reading)) return undefined;
  const message = `NICo's explorer gave no new report within ${formatDuration(look.settings.timeouts.reexplore)}.`;
  return { ...reading, seen: { ...reading.seen, power: { state: "unknown", reason: "not_reported", message } } };
}

/** Only a fresh reading says anything certain about power. */
export function freshReadingOf(look: Look, member: Member, since = 0): Reading | undefined {
  const reading = readingOf(look, member, since);
  return reading?.fresh ? reading : undefined;
}

export interface ReadRequest {
  fresh: boolean;
  /** A reading that is pending from this time on is carried on with, not begun again. */
  since?: number;
  /** Not before this. */
  at?: number;
}

/** Sees to it that a reading is on its way. Returns the cause if there can be none. */
export function requestReading(
  look: Look,
  member: Member,
  { fresh, since = 0, at = 0 }: ReadRequest,
): Cause | undefined {
  if (member.command) return undefined;
  const last = currentReading(look, member, since);
  const power = last?.seen.power;
  const resume =
    last && power?.state === "pending" && !hasExpired(look, last)
      ? { ticket: power.ticket, begunAt: last.begunAt }
      : undefined;
  const dueAt = last && resume ? nextReadingAt(look, last, last.begunAt) : at;
  if (dueAt > look.now + QUEUE_AHEAD_MS) {
    look.wake(dueAt - QUEUE_AHEAD_MS);
    return undefined;
  }
  const notBefore = dueAt > look.now ? dueAt : undefined;
  return look.issue(member, { kind: "read", fresh: fresh || resume !== undefined, notBefore, resume });
}

/** The gap grows with the wait that began at `waitingSince`, unless the rule sets an `interval`. */
export function nextReadingAt(look: Look, last: Reading, waitingSince: number, interval?: number): number {
  if (interval !== undefined) return last.endedAt + Math.max(interval, SHORTEST_GAP_MS);
  const { statusPoll } = look.settings.intervals;
  const gap = Math.max(SHORTEST_GAP_MS, (last.endedAt - waitingSince) / 4);
  if (gap < statusPoll) return Math.ceil(last.endedAt + gap);
  // On a long wait the components fall into step, so that one poll serves them all.
  const start = look.task.startedAt ?? 0;
  return start + (Math.floor((last.endedAt - start) / statusPoll) + 1) * statusPoll;
}

const shelvesOf = (look: Look): Member[] => look.task.members.filter(suppliesPower);
const powerOf = (look: Look, member: Member): string | undefined => freshReadingOf(look, member)?.seen.power.state;

export const someShelfReadsOn = (look: Look): boolean => shelvesOf(look).some((shelf) => powerOf(look, shelf) === "on");

export function everyShelfReadsOff(look: Look): boolean {
  const shelves = shelvesOf(look);
  return shelves.length > 0 && shelves.every((shelf) => powerOf(look, shelf) === "off");
}

/** Whether every shelf is off, which explains a silent BMC. Undefined while the shelves are being read. */
export function lacksSupply(look: Look): boolean | undefined {
  if (someShelfReadsOn(look)) return false;
  const unread = shelvesOf(look).filter((shelf) => powerOf(look, shelf) === undefined);
  const awaited = unread.filter((shelf) => !requestReading(look, shelf, { fresh: true }));
  return awaited.length > 0 ? undefined : everyShelfReadsOff(look);
}
