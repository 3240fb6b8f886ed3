import type { Assessment } from "../../health/conditions/assess-racks.ts";
import type { Latch } from "../../inventory/latches/latches.ts";
import { rackSpecSchema } from "../../inventory/shapes/rack-spec.ts";
import { readTurn, type TurnEntry } from "../../operations/turn.ts";
import { toTimestamp } from "../../platform/clock.ts";
import type { Store } from "../../platform/ports.ts";
import type { LeakView, RackView } from "./views.ts";

export function toLeakView({ id, origin, message, latchedAt }: Latch): LeakView {
  return { latchId: id, origin: origin?.id ?? null, message, latchedAt: toTimestamp(latchedAt) };
}

function toTaskView({ taskId, operationId, action, components }: TurnEntry): RackView["tasks"]["running"][number] {
  return { taskId, operationId, action, componentCount: components.length };
}

/** A rack's conditions come with its assessment. Its tasks are one more read. */
export async function readRackView(store: Store, { rack, status, latches }: Assessment): Promise<RackView> {
  const turn = await readTurn(store, rack.name);
  return {
    ...rackSpecSchema.parse(rack),
    powerDomain: rack.powerDomain ?? null,
    counts: rack.counts,
    conditions: status.conditions,
    relatedObjects: status.relatedObjects,
    tasks: { running: turn.running.map(toTaskView), waiting: turn.waiting.map(toTaskView) },
    leaks: latches.map(toLeakView),
    createdAt: toTimestamp(rack.createdAt),
    updatedAt: toTimestamp(rack.updatedAt),
  };
}
