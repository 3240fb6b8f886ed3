// Gets the reading that an action starts from, waiting where there is a reason to expect the component to appear.
import { drawsPower, hasGate, suppliesPower, traitsOf } from "../../hardware/types.ts";
import type { OnOff } from "../../managers/component.ts";
import type { Observation } from "../../managers/observation.ts";
import { isPreingesting } from "../../managers/preingestion.ts";
import { formatDuration } from "../../platform/duration.ts";
import { type Cause, cause } from "../outcomes.ts";
import type { Reading } from "../state/command.ts";
import { isActive, type Member } from "../state/task.ts";
import { type ActionContext, readThen } from "./context.ts";
import { type Ended, failed, type Look, type Waiting, waiting } from "./look.ts";
import {
  everyShelfReadsOff,
  freshReadingOf,
  lacksSupply,
  nextReadingAt,
  readingOf,
  requestReading,
} from "./readings.ts";

/** How old a reading may be for "already in that state". */
const READING_LIFETIME_MS = 10 * 60_000;

export const READING = waiting("reading", "being read");
const BOOTING = waiting("bmc_boot", "waiting for the BMC to boot");

export interface Reached {
  is: "reached";
  power: OnOff;
  seen: Observation;
  /** Off for want of supply. The BMC itself has said nothing. */
  dark: boolean;
}

/** A tray can be commanded by its BMC's address. A switch or shelf needs its id. */
export const isLocated = (member: Member, seen: Observation): boolean =>
  seen.bmcIp !== undefined && (hasGate(member) || seen.nicoId !== undefined);

/** NICo does not try a refused login again, so waiting is no use. */
const isLockedOut = ({ power }: Observation): boolean => power.state === "unknown" && power.reason === "bmc_locked_out";

export function silenceCause({ name }: Member, { power }: Observation): Cause {
  if (power.state === "unknown") return cause(power.reason, `${name} could not be read: ${power.message}`);
  return cause("power_changing", `${name} is still between on and off.`);
}

export const ingestionFailed = ({ name }: Member, { state, bringUp }: Observation): Ended =>
  failed(cause("ingestion_failed", `NICo could not ingest ${name}: ${state ?? bringUp}`));

function awaitPreingestion(context: ActionContext, last: Reading): Waiting | Ended {
  const { look, member, run } = context;
  const limit = look.settings.timeouts.flash;
  if (last.begunAt >= run.startedAt + limit) {
    const message = `NICo was still preparing ${member.name} for ingestion after ${formatDuration(limit)}.`;
    return failed(cause("flash_timeout", `${message} It shows: ${last.seen.state}`));
  }
  const wait = waiting("flash", "waiting for NICo to reset or flash it before ingestion");
  return readThen(context, { fresh: false, at: nextReadingAt(look, last, run.startedAt) }, wait);
}

function awaitDiscovery(context: ActionContext, last: Reading): Waiting | Ended {
  const { look, member, run } = context;
  const { discovery, ingestion } = look.settings.timeouts;
  if (isLockedOut(last.seen)) return failed(silenceCause(member, last.seen));
  const found = last.seen.bmcIp !== undefined;
  if (found && last.seen.bringUp === "failed") return ingestionFailed(member, last.seen);
  const setting = traitsOf(member.type).creationSetting;
  // NICo makes no record of a BMC that it cannot read, whatever the setting.
  const { power } = last.seen;
  const unread = found && power.state === "unknown" && power.reason === "bmc_unreachable" ? power.message : undefined;
  if (!member.awaitsDiscovery || last.begunAt >= run.startedAt + (found ? ingestion : discovery)) {
    const why = unread ?? `Check that the site has ${setting} on`;
    const advice = found
      ? `NICo has found the BMC of ${member.name} but has made no record of it. ${why}.`
      : `NICo has not found the BMC of ${member.name}. Check its MAC, cabling and supply, and that it has been ingested.`;
    return failed(cause("not_discovered", advice));
  }
  const next = unread ? "read the BMC, which it has so far failed to" : `create it, which needs ${setting}`;
  const activity = `waiting for NICo to ${found ? next : "find the BMC"}`;
  const at = nextReadingAt(look, last, Math.max(run.startedAt, look.task.supplyOnAt ?? 0));
  return readThen(context, { fresh: false, at }, waiting("discovery", activity));
}

/**
 * After the shelves come on, one BMC is probed and the others are left alone until it answers or the usual boot time
 * has passed: a read is a whole Redfish exploration.
 */
function nextBootReadingAt(look: Look, member: Member, last: Reading, supplyOnAt: number): number {
  const { powerChange, bmcBoot, freshRead } = look.settings.expected;
  const loads = look.task.members.filter((each) => isActive(each) && drawsPower(each));
  const answers = loads.map((each) => freshReadingOf(look, each, supplyOnAt));
  if (answers.some((other) => other && other.seen.power.state !== "unknown" && other.begunAt > last.begunAt))
    return look.now;
  const bootedAt = supplyOnAt + powerChange + bmcBoot;
  if (last.begunAt >= bootedAt) return nextReadingAt(look, last, bootedAt);
  const probeAt = Math.max(last.endedAt, supplyOnAt) + bmcBoot / 4;
  return member === loads[0] && probeAt + freshRead < bootedAt ? probeAt : bootedAt;
}

/** Reads the components of later stages while the BMCs boot, so that their stage need not begin with a read. */
export function readAhead(look: Look): void {
  const { supplyOnAt, members } = look.task;
  if (supplyOnAt === undefined || look.now > supplyOnAt + look.settings.timeouts.bmcBoot) return;
  for (const member of members.filter((each) => isActive(each) && !each.place && drawsPower(each))) {
    const last = readingOf(look, member);
    const power = last?.seen.power;
    const isSilent = power?.state === "unknown" && power.reason === "bmc_unreachable";
    if (!last || !(last.fresh ? isSilent : !member.awaitsDiscovery && isLocated(member, last.seen))) continue;
    requestReading(look, member, { fresh: true, at: nextBootReadingAt(look, member, last, supplyOnAt) });
  }
}

function awaitBmc(context: ActionContext, last: Reading): Waiting | Ended {
  const { look, member, run } = context;
  const { supplyOnAt, startedAt = 0 } = look.task;
  const { power } = last.seen;
  const { timeouts } = look.settings;
  if (isLockedOut(last.seen)) return failed(silenceCause(member, last.seen));

  const bootsSince = suppliesPower(member) ? undefined : (supplyOnAt ?? (member.wasDark && startedAt));
  const mayBoot = bootsSince !== undefined && power.state === "unknown";
  const patience = power.state === "changing" ? timeouts.gracefulShutdown : 0;
  // In any case a silent BMC gets one more read after the action has begun.
  const giveUpAt = Math.max(run.startedAt + patience, mayBoot ? bootsSince + timeouts.bmcBoot : 0);
  if (last.begunAt >= giveUpAt) return failed(silenceCause(member, last.seen));

  const at =
    mayBoot && supplyOnAt
      ? nextBootReadingAt(look, member, last, supplyOnAt)
      : nextReadingAt(look, last, run.startedAt);
  return readThen(context, { fresh: true, at: Math.min(at, giveUpAt) }, mayBoot ? BOOTING : READING);
}

/**
 * NICo's last report in place of a fresh reading, if it says `presumed` and nothing speaks against it. It may lead to a
 * command, and never to an outcome.
 */
export function reachByReport(look: Look, member: Member, presumed: OnOff): Reached | undefined {
  const last = readingOf(look, member, look.now - READING_LIFETIME_MS);
  if (!last || last.fresh || last.seen.power.state !== presumed) return undefined;
  const { seen } = last;
  const mayBeDark = member.wasDark || look.task.supplyOnAt !== undefined || everyShelfReadsOff(look);
  // These would refuse a command that a reading might show to be needless.
  const mayBeRefused = seen.flashing || seen.flashingUnknown || (seen.tenant !== "none" && !look.task.options.override);
  if (mayBeDark || mayBeRefused || seen.bringUp !== "ready" || !isLocated(member, seen)) return undefined;
  return { is: "reached", power: presumed, seen, dark: false };
}

/** A fresh reading that says on or off, begun at or after `since`. */
export function reach(
  context: ActionContext,
  since = context.run.startedAt - READING_LIFETIME_MS,
): Reached | Waiting | Ended {
  const { look, member } = context;
  const last = readingOf(look, member, since);
  if (!last) return readThen(context, { fresh: true, since }, READING);

  const { seen } = last;
  if (member.awaitsDiscovery && isPreingesting(seen) && !isLockedOut(seen)) return awaitPreingestion(context, last);
  if (seen.power.state === "unknown" && drawsPower(member) && last.fresh) {
    const dark = lacksSupply(look);
    if (dark === undefined) return READING;
    if (dark) return { is: "reached", power: "off", seen, dark };
  }
  if (!isLocated(member, seen)) return awaitDiscovery(context, last);
  if (!last.fresh) {
    const { supplyOnAt } = look.task;
    const mayBoot = supplyOnAt !== undefined && drawsPower(member) && last.begunAt < supplyOnAt;
    const at = mayBoot ? nextBootReadingAt(look, member, last, supplyOnAt) : undefined;
    return readThen(context, { fresh: true, since, at }, mayBoot ? BOOTING : READING);
  }
  const { state } = seen.power;
  return state === "on" || state === "off"
    ? { is: "reached", power: state, seen, dark: false }
    : awaitBmc(context, last);
}

export const noSupply = ({ name }: Member): Ended =>
  failed(cause("no_supply", `Every shelf of the rack is off, so ${name} has no supply. Power the shelves on first.`));
