import { z } from "zod";
import { Collection } from "../../platform/collection.ts";
import { outboxDueAt, outboxSchema } from "../../platform/outbox.ts";
import type { Key, Store } from "../../platform/ports.ts";
import { conditionSchema, relatedObjectSchema } from "../shapes/condition.ts";
import { inServiceSchema } from "./rack-hardware.ts";

/** What one look at a task cannot tell, carried from pass to pass. Times are epoch milliseconds. */
const hungClockSchema = z.object({
  taskId: z.string(),
  /** The execution last seen, when it was first seen, and how many polls had been stored by then. */
  execution: z.object({ generation: z.number(), seenAt: z.number(), polls: z.number() }),
  /** Set while one execution follows another and none of them polls. */
  unpolledSince: z.number().optional(),
  inDeclaredWait: z.boolean(),
  /** When it was first seen to have left a declared wait, which is progress too. */
  leftWaitAt: z.number().optional(),
  hung: z.object({ since: z.number(), why: z.string() }).optional(),
});
export type HungClock = z.infer<typeof hungClockSchema>;

const rackStatusSchema = z.object({
  rack: z.string(),
  conditions: z.array(conditionSchema),
  relatedObjects: z.array(relatedObjectSchema).optional(),
  clocks: z.array(hungClockSchema).optional(),
  inService: inServiceSchema.optional(),
  /** When the facts behind the last write were read. */
  assessedAt: z.number().optional(),
  /** The latest import and ended task that it takes into account. */
  importedAt: z.number().optional(),
  lastTask: z.string().optional(),
  /** Counts its events. */
  sequence: z.number().optional(),
  outbox: outboxSchema,
});
export type RackStatus = z.infer<typeof rackStatusSchema>;

// One partition, so that the whole fleet's conditions are one query.
const STATUSES = "RACK-STATUS";

export const rackStatusKey = (rack: string): Key => ({ pk: STATUSES, sk: rack });

/** A rack's conditions. They are kept apart from the rack, so that an import and a health pass never collide. */
export const rackStatuses = new Collection<RackStatus>({
  kind: "rack-status",
  schemaVersion: 1,
  schema: rackStatusSchema,
  key: ({ rack }) => rackStatusKey(rack),
  dueAt: outboxDueAt,
});

/** Undefined until the rack's conditions have been worked out once. */
export function getRackStatus(store: Store, rack: string): Promise<RackStatus | undefined> {
  return rackStatuses.get(store, rackStatusKey(rack));
}
