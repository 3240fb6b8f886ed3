import { getLatches, latchOver } from "../../inventory/latches/latches.ts";
import type { OnOff, PowerSignal } from "../../managers/component.ts";
import { ComponentError } from "../../managers/errors.ts";
import type { Presence } from "../../managers/observation.ts";
import { messageOf } from "../../platform/errors.ts";
import { isPaced, stateAfter } from "../plans/plan.ts";
import { type Attempt, Superseded } from "./attempt.ts";
import { barTenants } from "./bar-tenants.ts";
import { checkGuards } from "./check-guards.ts";
import { claimLane, type LaneClaim } from "./lane.ts";

/** The last checks take about this long, so they begin this much before the slot and cost the lane nothing. */
const LAST_CHECKS_MS = 200;

async function takeSlot(attempt: Attempt): Promise<LaneClaim> {
  const { ports, task, member, message } = attempt;
  const now = ports.clock.now();
  if (!isPaced(member.type))
    return { slot: now, sendBy: now + ports.settings.timeouts.nicoCall, release: async () => {} };
  const holder = `${task.id}/${member.id}/${message.send}`;
  const claim = await claimLane(ports, task.lane, holder);
  if ("slot" in claim) return claim;
  if (claim.heldBy === holder) throw new Superseded();
  throw new ComponentError(
    "passing",
    "lane_busy",
    "An earlier power command in this power domain has not been answered.",
  );
}

/** A latch stored while the command was in flight came too late for the guard, so the command is taken back. */
async function reverseIfLatched(attempt: Attempt, presence: Presence, signal: PowerSignal): Promise<void> {
  const { ports, task, member, manager } = attempt;
  if (stateAfter(signal) === "off" || (signal !== "on" && ports.settings.leakResponse === "alert")) return;
  try {
    if (!latchOver(await getLatches(ports.store, task.rack), member)) return;
    await manager.sendPower(presence, "force_off");
  } catch (error) {
    const fields = { operationId: task.operationId, component: member.id, error: messageOf(error) };
    ports.log.warn("A power-on could not be checked against the leak latch, which is left to the leak watch", fields);
  }
}

/** The mark comes before the last tenant check, so that NICo cannot hand the host out in between. */
async function prepare(attempt: Attempt, signal: PowerSignal): Promise<void> {
  const guarded = (): Promise<Presence> => checkGuards(attempt, signal);
  const presence = await (signal === "on" ? guarded() : barTenants(attempt, guarded));
  await attempt.manager.setDesiredPower(presence, stateAfter(signal), attempt.beforeChange);
}

export async function sendPower(attempt: Attempt, signal: PowerSignal): Promise<void> {
  const { clock, settings } = attempt.ports;
  const { slot, sendBy, release } = await takeSlot(attempt);
  let presence: Presence | undefined;
  let quietAt: number | undefined;
  try {
    if (isPaced(attempt.member.type)) await prepare(attempt, signal);
    await attempt.sleepUntil(slot - LAST_CHECKS_MS);
    await attempt.lease({ sendingAt: clock.now() }, 2, sendBy);
    presence = await checkGuards(attempt, signal);
    await attempt.sleepUntil(slot);
    attempt.requireBefore(sendBy);

    attempt.sentAt = clock.now();
    quietAt = attempt.sentAt + settings.timeouts.nicoCall;
    await attempt.manager.sendPower(presence, signal);
    quietAt = clock.now();
  } catch (error) {
    const isDefinite = error instanceof ComponentError && error.errorClass !== "unknown";
    if (quietAt !== undefined) quietAt = isDefinite ? clock.now() : Math.max(quietAt, clock.now());
    throw error;
  } finally {
    // Neither may hide the answer. A lane that is not released frees itself when its claim runs out.
    await Promise.allSettled([
      release(quietAt),
      presence && quietAt !== undefined && reverseIfLatched(attempt, presence, signal),
    ]);
  }
}

/** Brings NICo's desired state into line with the power that a tray already has. Nothing goes to its BMC. */
export function setDesired(attempt: Attempt, wanted: OnOff): Promise<void> {
  return prepare(attempt, wanted === "on" ? "on" : "force_off");
}
