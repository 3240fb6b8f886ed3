import { MANAGED_TYPES } from "../../hardware/types.ts";
import type { Assessment } from "../../health/conditions/assess-racks.ts";
import type { Latch } from "../../inventory/latches/latches.ts";
import { rackSpecSchema } from "../../inventory/shapes/rack-spec.ts";
import { type RackDigest, type Standing, tallyOf } from "../../inventory/status/digest.ts";
import { type SyncStatus, syncFreshness } from "../../inventory/sync/status.ts";
import { readTurn, type TurnEntry } from "../../operations/turn.ts";
import { toTimestamp } from "../../platform/clock.ts";
import type { Ports } from "../../platform/ports.ts";
import type { LeakView, RackView } from "./views.ts";

export function toLeakView({ id, origin, message, latchedAt }: Latch): LeakView {
  return { latchId: id, origin: origin?.id ?? null, message, latchedAt: toTimestamp(latchedAt) };
}

function toTaskView({ taskId, operationId, action, components }: TurnEntry): RackView["tasks"]["running"][number] {
  return { taskId, operationId, action, componentCount: components.length };
}

function talliesOf(digest: RackDigest): RackView["tallies"] {
  const count = (standing: Standing): number => tallyOf(digest, standing).count;
  return {
    held: count("held"),
    tenants: count("tenant"),
    unhealthy: count("unhealthy"),
    outdated: count("firmwareDrifted"),
    silent: count("silent"),
    notReady: count("notReady"),
  };
}

/** A rack's conditions come with its assessment. Its tasks are one more read. */
export async function readRackView(
  { store, clock }: Pick<Ports, "store" | "clock">,
  { rack, status, latches, digest }: Assessment,
  sync: SyncStatus | undefined,
): Promise<RackView> {
  const turn = await readTurn(store, rack.name);
  const types = MANAGED_TYPES.filter((type) => rack.counts[type]);
  const isSynced = digest && tallyOf(digest, "unsynced").count === 0;
  return {
    ...rackSpecSchema.parse(rack),
    powerDomain: rack.powerDomain ?? null,
    counts: rack.counts,
    tallies: digest && talliesOf(digest),
    freshness: syncFreshness(isSynced ? sync : undefined, clock.now(), types),
    conditions: status.conditions,
    relatedObjects: status.relatedObjects,
    tasks: { running: turn.running.map(toTaskView), waiting: turn.waiting.map(toTaskView) },
    leaks: latches.map(toLeakView),
    createdAt: toTimestamp(rack.createdAt),
    updatedAt: toTimestamp(rack.updatedAt),
  };
}
