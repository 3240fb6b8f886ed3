import { type Component, isManaged } from "../../inventory/components/components.ts";
import { currentHealth } from "../../inventory/components/current-health.ts";
import { hiddenMarkText } from "../../inventory/components/hidden-marks.ts";
import { readSlotHistories } from "../../inventory/components/slot-history.ts";
import { getLatches, latchOver } from "../../inventory/latches/latches.ts";
import { holdIsUnsettled, type Power } from "../../inventory/shapes/component-record.ts";
import { componentSpecSchema } from "../../inventory/shapes/rack-spec.ts";
import { getSyncStatus, type SyncStatus, syncFreshness } from "../../inventory/sync/status.ts";
import { bmcErrorInWords } from "../../managers/bmc-errors.ts";
import { readTurn, type Turn } from "../../operations/turn.ts";
import { toTimestamp } from "../../platform/clock.ts";
import { toLeakView } from "../racks/to-view.ts";
import { nodeRecordReader, type ViewPorts } from "./node-records.ts";
import type { ComponentView } from "./views.ts";

function powerView({ desired, nicoDesired, observed, observedAt, source, silent }: Power): ComponentView["power"] {
  return {
    desired: desired ?? nicoDesired ?? null,
    observed,
    observedAt: observedAt === undefined ? null : toTimestamp(observedAt),
    source: source ?? null,
    silent: silent ? { ...silent, message: bmcErrorInWords(silent.message), since: toTimestamp(silent.since) } : null,
  };
}

function freshnessView(component: Component, sync: SyncStatus | undefined, now: number): ComponentView["freshness"] {
  if (!isManaged(component)) return undefined;
  const synced = syncFreshness(sync, now, [component.type], component.installedAt);
  // NICo's reports never expire, so those of a silent BMC look as well as they last did.
  const { silent, source } = component.power;
  if (synced.stale || !silent || source === "no_supply") return synced;
  return { at: toTimestamp(silent.since), stale: true, cause: "Its BMC is silent." };
}

function holdView(component: Component): ComponentView["hold"] {
  const { hold, holdReport, markHiddenBy } = component;
  if (!hold) return null;
  const report = !holdReport ? "not_applicable" : holdIsUnsettled(component) ? "pending" : "placed";
  const problem = holdReport && markHiddenBy ? hiddenMarkText(markHiddenBy) : (holdReport?.problem ?? null);
  return { ...hold, at: toTimestamp(hold.at), report, problem };
}

function releaseView({ lastRelease, hold, holdReport }: Component): ComponentView["lastRelease"] {
  if (!lastRelease) return null;
  const { by, at, reason = null } = lastRelease;
  return { by, at: toTimestamp(at), reason, reportPending: !hold && holdReport !== undefined };
}

function pendingTask(turn: Turn, id: string): ComponentView["pendingTask"] {
  for (const state of ["running", "waiting"] as const) {
    const entry = turn[state].find(({ components }) => components.includes(id));
    if (entry) return { taskId: entry.taskId, operationId: entry.operationId, action: entry.action, state };
  }
  return null;
}

/** Reads once what the components of a rack share, and gives the view of each. */
export async function readViewer(
  ports: ViewPorts,
  rack: string,
): Promise<(component: Component) => Promise<ComponentView>> {
  const { store } = ports;
  const [turn, latches, historyOf, sync] = await Promise.all([
    readTurn(store, rack),
    getLatches(store, rack),
    readSlotHistories(store, rack),
    getSyncStatus(store),
  ]);
  const nodeRecordOf = nodeRecordReader(ports, rack, latches);
  return async (component) => {
    const { slot = null, nicoId = null, nicoState = null, registered, bringUp, tenant, flashing, firmware } = component;
    const latch = latchOver(latches, component);
    return {
      ...componentSpecSchema.parse(component),
      slot,
      managed: isManaged(component),
      nicoId,
      nicoState,
      bmcIp: component.bmcIp ?? component.declaredBmcIp ?? null,
      registered,
      bringUp,
      tenant,
      flashing,
      power: powerView(component.power),
      firmware,
      desiredFirmware: component.desiredFirmware ?? null,
      health: currentHealth(component),
      freshness: freshnessView(component, sync, ports.clock.now()),
      resources: await nodeRecordOf(component),
      hold: holdView(component),
      lastRelease: releaseView(component),
      leak: latch ? toLeakView(latch) : null,
      pendingTask: pendingTask(turn, component.id),
      installedAt: toTimestamp(component.installedAt),
      slotHistory: historyOf(component).map(({ installedAt, removedAt, ...occupant }) => ({
        ...occupant,
        installedAt: toTimestamp(installedAt),
        removedAt: toTimestamp(removedAt),
      })),
    };
  };
}

export async function readComponentView(ports: ViewPorts, component: Component): Promise<ComponentView> {
  return (await readViewer(ports, component.rack))(component);
}
