// How a worker carries out each kind of order. Each returns what to store with its answer.
import { forgetPasswordsIfRegistered, getExpectation, markRegistered } from "../../inventory/components/credentials.ts";
import { rememberStart, rememberUpdate, withKnownFirmware } from "../../inventory/components/known-firmware.ts";
import { recordObservation } from "../../inventory/components/observations.ts";
import { getLatches, latchOver } from "../../inventory/latches/latches.ts";
import { getRack } from "../../inventory/racks/racks.ts";
import { startedUpdateOf } from "../../managers/devices/started-update.ts";
import { asComponentStep } from "../../managers/driver.ts";
import { ComponentError } from "../../managers/errors.ts";
import { registerRack, requireRackMade } from "../../managers/rack-registration.ts";
import { mergeUndo } from "../../managers/undo.ts";
import { messageOf } from "../../platform/errors.ts";
import { getManifest } from "../manifests.ts";
import type { Attempt } from "./attempt.ts";
import { barTenants } from "./bar-tenants.ts";
import { checkCancel, checkGuards } from "./check-guards.ts";
import { type CommandRecord, type Order, type OrderOf, undoToApply } from "./command.ts";
import { sendPower, setDesired } from "./send-power.ts";

export interface Done {
  changed: boolean;
  store?: Partial<CommandRecord>;
  /** Bookkeeping that the answer need not wait for. */
  alongside?: () => Promise<unknown>;
}

const CHANGED: Done = { changed: true };

async function read(attempt: Attempt, { fresh, notBefore = 0, resume }: OrderOf<"read">): Promise<Done> {
  const { ports, task, member, component, manager, record } = attempt;
  await attempt.sleepUntil(notBefore);
  const versions = member.witness ? undefined : task.options.versions[member.type];
  const firmware = versions && { versions, receipt: record.receipt };
  const begunAt = resume?.begunAt ?? ports.clock.now();
  const observed = await manager.observe(component, { fresh, ticket: resume?.ticket, firmware });
  const followsUpdate = record.receipt !== undefined;
  const seen = followsUpdate ? observed : withKnownFirmware(component, observed);
  return {
    changed: false,
    store: {
      reading: { begunAt, endedAt: ports.clock.now(), fresh, seen },
      receipt: seen.firmware?.receipt ?? record.receipt,
    },
    alongside: async () => {
      await recordObservation(ports, component, seen, { observedAt: begunAt, source: fresh ? "bmc" : "explorer" });
      if (fresh && followsUpdate && versions) await rememberUpdate(ports, component, versions, seen);
    },
  };
}

async function startFirmware(attempt: Attempt, { window }: OrderOf<"firmware">): Promise<Done> {
  const { ports, task, member, component, manager } = attempt;
  const { updateStart, flash } = ports.settings.timeouts;
  const versions = task.options.versions[member.type] ?? {};
  const manifest = await getManifest(ports.store, task.operationId, member.type);
  const store: Done["store"] = {};
  let times: { sentBy: number; until: number } | undefined;
  try {
    await manager.startFirmware(await checkGuards(attempt, "firmware"), {
      ...{ versions, manifest, window },
      beforeSend: async (undo, receipt) => {
        const sending = { sendingAt: ports.clock.now(), undo: mergeUndo(attempt.record.undo, undo), receipt };
        const beginBy = await attempt.lease(sending, 2);
        const sentBy = attempt.record.leaseUntil ?? beginBy;
        times = { sentBy, until: sentBy + updateStart + flash };
        await rememberStart(ports, component, startedUpdateOf({ versions, manifest }, times, false));
        await checkGuards(attempt, "firmware");
        attempt.requireBefore(beginBy);
        attempt.sentAt = ports.clock.now();
      },
      afterSend: (receipt) => {
        store.receipt = receipt;
      },
    });
  } catch (error) {
    const isRefused = error instanceof ComponentError && error.errorClass !== "unknown";
    // If this fails too, the guard only lasts longer than it need.
    if (times && (attempt.sentAt === undefined || isRefused))
      await rememberStart(ports, component, undefined).catch(() => {});
    throw error;
  }
  if (times && manifest !== undefined) {
    // If this fails, the update is only doubted more than it need be.
    await rememberStart(ports, component, startedUpdateOf({ versions, manifest }, times, true)).catch(() => {});
  }
  return { changed: true, store };
}

/** The most that `registerRack` makes. */
const MOST_RACK_CALLS = 7;

async function expectRack(attempt: Attempt): Promise<void> {
  const { ports, task } = attempt;
  const beginBy = await attempt.lease({}, MOST_RACK_CALLS);
  const [rack] = await Promise.all([getRack(ports.store, task.rack), checkCancel(attempt)]);
  attempt.requireBefore(beginBy);
  await asComponentStep(() => registerRack(ports.nico, task.rack, rack?.rackProfile));
}

async function confirmRack({ ports, task }: Attempt): Promise<Done> {
  await asComponentStep(() => requireRackMade(ports.nico, task.rack));
  return { changed: false };
}

async function register(attempt: Attempt): Promise<Done> {
  const { ports, component, manager } = attempt;
  await expectRack(attempt);
  const expectation = await getExpectation(ports, component);
  const beginBy = await attempt.lease({ sendingAt: ports.clock.now() }, 4);
  await checkCancel(attempt);
  attempt.requireBefore(beginBy);
  attempt.sentAt = ports.clock.now();
  const changed = (await manager.register(expectation)) === "registered";
  // The passwords are about to be deleted, so NICo's word is not enough: the record must be seen there.
  if (changed && (await manager.register(expectation)) !== "unchanged") {
    throw new ComponentError("unknown", "not_registered", "NICo accepted the record but does not show it.");
  }
  try {
    await markRegistered(ports, component);
    await forgetPasswordsIfRegistered(ports, component.rack);
  } catch (error) {
    const message = `NICo has the record, but the stored passwords could not be removed: ${messageOf(error)}`;
    throw new ComponentError("unknown", "passwords_kept", message);
  }
  return { changed };
}

async function openGate(attempt: Attempt): Promise<Done> {
  const { clock } = attempt.ports;
  const beginBy = await attempt.lease({ sendingAt: clock.now() }, 1);
  const presence = await checkGuards(attempt, "open_gate");
  attempt.requireBefore(beginBy);
  attempt.sentAt = clock.now();
  await attempt.manager.openGate(presence);
  return CHANGED;
}

const MOST_UNDO_CALLS = 10;

async function cleanUp(attempt: Attempt, order: OrderOf<"clean_up">): Promise<Done> {
  const { ports, task, member, component, manager } = attempt;
  const beginBy = await attempt.lease({}, MOST_UNDO_CALLS);
  // With the desired state back at On, NICo's power manager would power a wet tray.
  const latched = latchOver(await getLatches(ports.store, task.rack), member);
  attempt.requireBefore(beginBy);
  const { undo } = attempt.record;
  await manager.undo(component, undoToApply(undo, latched ? { ...order, keepDesired: "off" } : order));
  return { changed: false, store: order.keepMark ? { undo: { mark: undo.mark } } : { undo: {}, markedAt: undefined } };
}

export async function carryOut(attempt: Attempt, order: Order): Promise<Done> {
  switch (order.kind) {
    case "read":
      return read(attempt, order);
    case "power":
      await sendPower(attempt, order.signal);
      return CHANGED;
    case "desire":
      await setDesired(attempt, order.wanted);
      return { changed: false };
    case "firmware":
      return startFirmware(attempt, order);
    case "register":
      return order.confirmRack ? confirmRack(attempt) : register(attempt);
    case "open_gate":
      return openGate(attempt);
    case "mark":
      await barTenants(attempt, () => attempt.manager.locate(attempt.component));
      return { changed: false };
    case "clean_up":
      return cleanUp(attempt, order);
  }
}
