import { z } from "zod";
import { followsSiteFirmware } from "../../../hardware/types.ts";
import { rememberStart } from "../../../inventory/components/known-firmware.ts";
import { startedUpdateOf } from "../../../managers/devices/started-update.ts";
import { ComponentError } from "../../../managers/errors.ts";
import { checkGuards } from "../../commands/check-guards.ts";
import { type Done, defineOrder } from "../../commands/definitions.ts";
import { nicoUndo, withNicoChange } from "../../commands/nico-undo.ts";
import type { Effect } from "../../guards.ts";
import { getManifest } from "../../manifests.ts";

export const FLASH: Effect = {
  disrupts: true,
  switchesPower: false,
  energises: true,
  neverForTenants: "NICo does not update a tenant's host",
};

/** Closes a tray's window, and restores its auto-update. */
export const UPDATE_UNDO = nicoUndo("firmware");

export const START_UPDATE = defineOrder({
  name: "firmware",
  detail: z.object({ window: z.object({ start: z.number(), end: z.number() }) }),
  isSettledByReading: (member) => !followsSiteFirmware(member),
  async carryOut(attempt, detail) {
    const { ports, task, member, component, manager } = attempt;
    const { updateStart, flash, firmwareWindow } = ports.settings.timeouts;
    // The order's time in the queue must not use up a window that nobody asked for.
    const window = task.options.window ?? { ...detail.window, end: ports.clock.now() + firmwareWindow };
    const versions = task.options.versions[member.type] ?? {};
    const manifest = await getManifest(ports.store, task.operationId, member.type);
    const store: Done["store"] = {};
    let times: { sentBy: number; until: number } | undefined;
    try {
      await manager.startFirmware(await checkGuards(attempt, FLASH), {
        ...{ versions, manifest, window },
        beforeSend: async (undo, receipt) => {
          const rememberAndCheck = async (): Promise<void> => {
            const sentBy = attempt.record.leaseUntil ?? 0;
            times = { sentBy, until: sentBy + updateStart + flash };
            await rememberStart(ports, component, startedUpdateOf({ versions, manifest }, times, false));
            await checkGuards(attempt, FLASH);
          };
          await attempt.beginSending(2, rememberAndCheck, { ...withNicoChange(attempt, UPDATE_UNDO, undo), receipt });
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
  },
});
