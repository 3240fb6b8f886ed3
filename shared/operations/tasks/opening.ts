// The way from the queue to the first stage: the window, the rack's turn, and preflight.

import { carriesTenants, drawsPower } from "../../hardware/types.ts";
import { type Component, isManaged } from "../../inventory/components/components.ts";
import type { Latch } from "../../inventory/latches/latches.ts";
import type { Rack } from "../../inventory/racks/racks.ts";
import { isLinkFault } from "../../nico/link-fault.ts";
import { formatDuration } from "../../platform/duration.ts";
import { readsHardware } from "../actions/index.ts";
import { pacedLane } from "../commands/lane.ts";
import { joinCauses } from "../guards.ts";
import type { Look } from "../looks/look.ts";
import { READING } from "../looks/reach.ts";
import { lacksSupply, readingOf, requestReading } from "../looks/readings.ts";
import { cause, listSome } from "../outcomes.ts";
import { actionsFor } from "../state/plan.ts";
import { exempts, heldCause, isActive, type Member } from "../state/task.ts";
import { blockersOf, MOST_WAITING_TASKS, standingOf, type Turn } from "../turn.ts";
import { stopTask } from "./endings.ts";
import { type Candidate, forecast, witnessesNeeded } from "./forecast.ts";
import { turnEntryOf } from "./store.ts";

export interface RackState {
  rack: Rack | undefined;
  components: Component[];
}

/** Holds and the rack's other components are taken as they stand now, which can be long after admission. */
function begin(look: Look, { rack, components }: RackState): void {
  const { task } = look;
  const present = new Map(components.filter(isManaged).map((component) => [component.id, component]));
  for (const { id, name, type } of present.values()) {
    if (!task.members.some((member) => member.id === id)) {
      task.members.push({ id, name, type, witness: true, outcome: "pending", sends: 0 });
    }
  }
  for (const member of task.members) {
    const component = present.get(member.id);
    if (!rack || component?.type !== member.type) {
      look.end(member, "failed", cause("removed", `${member.name} is no longer in this rack.`));
      continue;
    }
    member.slot = component.slot;
    if (component.power.source === "no_supply") member.wasDark = true;
    if (component.registered && !component.nicoId) member.awaitsDiscovery = true;
    if (component.hold && (member.witness || exempts(component.hold, task))) member.held = true;
    if (component.hold && member.held && !member.witness) look.end(member, "skipped", heldCause(component.hold.reason));
  }
  Object.assign(task, { phase: "preflight", state: "running", startedAt: look.now, progressAt: look.now });
  if (rack) task.lane = pacedLane(rack);
}

/** A task with a future window does not ask for its turn until the window opens. */
export function awaitsWindow(look: Look): boolean {
  const start = look.task.options.window?.start ?? 0;
  if (look.now >= start) return false;
  look.waitAsTask("window", "Waiting for the firmware window to open", { until: start });
  look.wake(start);
  return true;
}

export function takeTurn(look: Look, turn: Turn, rackState: RackState, paused: boolean): void {
  const { task, now, settings } = look;
  const { queueTimeout, mayWait } = task.options;
  task.queuedAt ??= now;
  const standing = standingOf(turn, task.id);
  const blocker = blockersOf(turn, turnEntryOf(task))[0];
  const other = blocker ? `operation ${blocker.operationId} (${blocker.action})` : "another operation";

  if (standing === "absent") {
    const why = mayWait ? `${MOST_WAITING_TASKS} tasks are waiting for it already` : `${other} is using it`;
    stopTask(look, "refusal", "refused", cause("rack_busy", `Rack ${task.rack} is busy: ${why}.`));
  } else if (standing === "waiting" && now >= task.queuedAt + queueTimeout) {
    const message = `Rack ${task.rack} was still busy with ${other} after ${formatDuration(queueTimeout)}.`;
    stopTask(look, "refusal", "refused", cause("queue_timeout", message));
  } else if (standing === "waiting") {
    const until = task.queuedAt + queueTimeout;
    look.waitAsTask("turn", `Waiting for ${other}`, { until, operationId: blocker?.operationId });
    look.wake(Math.min(until, now + settings.intervals.idlePoll));
  } else if (paused) {
    look.waitAsTask("paused", "The operation is paused");
    look.wake(now + 10 * settings.intervals.idlePoll);
  } else if (now < (task.startAfter ?? 0)) {
    look.waitAsTask("queue", "Waiting for workers, which earlier racks are using", { until: task.startAfter });
    look.wake(task.startAfter ?? now);
  } else begin(look, rackState);
}

/** Asks for every reading that preflight needs, all at once. Returns whether they are in. */
export function gatherReadings(look: Look): boolean {
  const { plan, members } = look.task;
  const witnesses = witnessesNeeded(plan);
  let complete = true;
  for (const member of members) {
    const isActedOn = isActive(member) && actionsFor(plan, member.type).some(readsHardware);
    const fresh = isActedOn || (witnesses.power && drawsPower(member));
    const isNeeded = fresh || (witnesses.hosts && carriesTenants(member));
    // One failed call is no outage of the component manager, so it is asked once more.
    if (readingOf(look, member)?.seen.flashingUnknown) member.staleBefore ??= look.now;
    if (!isNeeded || readingOf(look, member) || requestReading(look, member, { fresh })) continue;
    look.wait(member, READING);
    complete = false;
  }
  const isSilent = (member: Member): boolean => {
    const reading = readingOf(look, member);
    return drawsPower(member) && reading?.fresh === true && reading.seen.power.state === "unknown";
  };
  if (!complete || !members.some(isSilent) || lacksSupply(look) !== undefined) return complete;
  look.waitAsTask("reading", "Reading the shelves, because a BMC does not answer");
  return false;
}

export function preflight(look: Look, rack: Rack | undefined, latches: readonly Latch[]): void {
  const { task } = look;
  const outage = task.members.find(({ trouble }) => trouble && isLinkFault(trouble.cause))?.trouble;
  if (outage) {
    stopTask(look, "failure", "failed", outage.cause);
    return;
  }

  const candidates: Candidate[] = task.members.map((member) => {
    const reading = readingOf(look, member);
    // The explorer's last report may be hours old, so only its view of the host counts.
    const presence =
      reading && (reading.fresh ? reading.seen : { ...reading.seen, power: { state: "changing" as const } });
    return { ...member, targeted: isActive(member) && !member.trouble, presence };
  });
  const facts = { latches, managementPower: rack?.managementPower ?? "rack", override: task.options.override };
  const { refusals } = forecast(task.plan, candidates, facts);

  const causes = task.members.filter(({ id }) => refusals.has(id));
  for (const member of causes) look.end(member, "refused", joinCauses(refusals.get(member.id) ?? []));
  if (causes.length === 0) task.phase = "between_stages";
  else {
    const names = listSome(causes.map(({ name }) => name));
    stopTask(
      look,
      "refusal",
      "skipped",
      cause("rack_refused", `Nothing was sent, because preflight refused ${names}.`),
    );
  }
}
