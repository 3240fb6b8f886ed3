// Whether a rack that has soaked counts against its rollout.

import { getLatches } from "../../inventory/latches/latches.ts";
import { holds } from "../../inventory/shapes/condition.ts";
import { refreshRackDigest } from "../../inventory/status/digest.ts";
import { hardwareOf, hasFaults, readInService } from "../../inventory/status/rack-hardware.ts";
import { getRackStatus } from "../../inventory/status/rack-status.ts";
import type { Ports } from "../../platform/ports.ts";
import { getRackActivity, lastTaskOf } from "../rack-activity.ts";

/**
 * A Degraded condition counts only if it was worked out after the wave. What it is worked out from is read here as
 * well, so that the gate neither waits for the next assessment nor passes for want of one.
 */
export async function isDegradedAfter(ports: Ports, rack: string, waveEndedAt: number): Promise<boolean> {
  const [status, latches, activity, digest] = await Promise.all([
    getRackStatus(ports.store, rack),
    getLatches(ports.store, rack),
    getRackActivity(ports.store, rack),
    refreshRackDigest(ports, rack),
  ]);
  const hardware = (await readInService(ports.store, digest))?.hardware ?? (digest && hardwareOf(digest));
  const isCurrent = status && (status.assessedAt ?? 0) >= waveEndedAt && status.lastTask === lastTaskOf(activity);
  return (
    (isCurrent && holds(status.conditions, "Degraded")) ||
    latches.length > 0 ||
    (activity?.failures.length ?? 0) > 0 ||
    (hardware !== undefined && hasFaults(hardware, (activity?.open.length ?? 0) > 0))
  );
}
