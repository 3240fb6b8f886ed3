import { z } from "zod";
import { conditionSchema, relatedObjectSchema } from "../../inventory/shapes/condition.ts";
import { Collection } from "../../platform/collection.ts";
import { outboxDueAt, outboxSchema } from "../../platform/outbox.ts";
import type { Key } from "../../platform/ports.ts";

const siteStatusSchema = z.object({
  conditions: z.array(conditionSchema),
  relatedObjects: z.array(relatedObjectSchema),
  /** Counts its events. */
  sequence: z.number(),
  outbox: outboxSchema,
});
export type SiteStatus = z.infer<typeof siteStatusSchema>;

export const SITE_STATUS_KEY: Key = { pk: "SITE-STATUS", sk: "STATUS" };

export const siteStatuses = new Collection<SiteStatus>({
  kind: "site-status",
  schemaVersion: 1,
  schema: siteStatusSchema,
  key: () => SITE_STATUS_KEY,
  dueAt: outboxDueAt,
});
