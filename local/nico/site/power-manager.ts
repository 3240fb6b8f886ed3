// NICo's power manager: the only writer of a host's cached power state, and off unless the site enables it.
import { bmcError, commandPower } from "./hardware.ts";
import type { Device, PowerRow } from "./model.ts";
import type { SiteState } from "./state.ts";

const OFF_POLLS_BEFORE_POWER_ON = 3;
const POWER_ON_ATTEMPTS = 3;
const GOLDEN_RATIO = 0.618034;

export function newPowerRow(site: SiteState, device: Device): PowerRow {
  // Spreads the first polls over one period, the same way in every run.
  const phase = ((device.rack.number * 64 + device.slot) * GOLDEN_RATIO) % 1;
  return {
    desired: "On",
    desiredAt: site.now,
    version: 1,
    actual: "On",
    actualAt: site.now,
    nextPollAt: site.now + Math.ceil(phase * site.timings.powerPoll),
    offCounter: 0,
    triedAt: undefined,
    triedCounter: 0,
    polling: "frozen",
  };
}

/** Desired Off stops a host's state machine, where the power manager is on. */
export function isHalted(site: SiteState, device: Device): boolean {
  return site.flags.has("power_manager") && device.host?.power.desired === "Off";
}

/** Brings the row's timestamps up to date, and schedules a poll if one would change more than those. */
export function reviewPolling(site: SiteState, device: Device): void {
  const row = device.host?.power;
  if (!row || row.polling === "scheduled") return;
  if (row.polling === "idle" && row.nextPollAt <= site.now) {
    const period = pollPeriod(site, row);
    const polls = Math.floor((site.now - row.nextPollAt) / period) + 1;
    row.actualAt = row.nextPollAt + (polls - 1) * period;
    row.nextPollAt = row.actualAt + period;
    if (isWronglyOff(row)) row.offCounter += polls;
  }
  if (isFrozen(site, device, row)) {
    row.polling = "frozen";
    return;
  }
  if (row.nextPollAt < site.now) row.nextPollAt = site.now + site.timings.machineLoop;
  const busy = sensed(device) !== row.actual || (isWronglyOff(row) && row.triedCounter < POWER_ON_ATTEMPTS);
  row.polling = busy ? "scheduled" : "idle";
  if (busy) site.after(row.nextPollAt - site.now, () => poll(site, device, row));
}

function poll(site: SiteState, device: Device, row: PowerRow): void {
  row.polling = "frozen";
  if (device.host?.power !== row || isFrozen(site, device, row)) return;
  row.actual = sensed(device);
  row.actualAt = site.now;
  row.nextPollAt = site.now + pollPeriod(site, row);
  if (!isWronglyOff(row)) {
    // A host that it revived is restarted once, when its DPUs are back.
    if (row.actual === "On" && row.triedCounter > 0) commandPower(site, device, "ForceRestart", "power_manager");
    Object.assign(row, { offCounter: 0, triedCounter: 0, triedAt: undefined });
  } else if (++row.offCounter >= OFF_POLLS_BEFORE_POWER_ON && row.triedCounter < POWER_ON_ATTEMPTS) {
    row.triedAt = site.now;
    row.triedCounter++;
    commandPower(site, device, "On", "power_manager");
  }
  reviewPolling(site, device);
}

function isFrozen(site: SiteState, device: Device, row: PowerRow): boolean {
  return (
    !site.flags.has("power_manager") ||
    row.desired === "PowerManagerDisabled" ||
    device.flags.has("tenant") ||
    device.record?.state.startsWith("HostReprovisioning") ||
    bmcError(site, device) !== undefined
  );
}

function sensed(device: Device): "On" | "Off" {
  return (device.transition?.to ?? device.on) ? "On" : "Off";
}

function isWronglyOff(row: PowerRow): boolean {
  return row.desired === "On" && row.actual === "Off";
}

function pollPeriod(site: SiteState, row: PowerRow): number {
  return isWronglyOff(row) ? site.timings.powerPollWhileOff : site.timings.powerPoll;
}
