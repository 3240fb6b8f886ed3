// An event gets one answer, however many copies of it are handled at once. Before a copy stores the operation it
// claims the event's record, and a rejection is a conditional write to that same record, so only one of them wins.
import { z } from "zod";
import { Collection } from "../../platform/collection.ts";
import { derivedId } from "../../platform/ids.ts";
import { outboxDueAt, outboxSchema } from "../../platform/outbox.ts";
import type { Key, Ports } from "../../platform/ports.ts";

/** The intake function's timeout, after which a copy that made a claim can store nothing more. */
export const ADMISSION_TIMEOUT_MS = 2 * 60_000;
const KEPT_MS = 14 * 24 * 3_600_000;

const eventClaimSchema = z.object({
  id: z.string(),
  at: z.number(),
  /** Makes it a claim. Without this it is a rejection. */
  claimedUntil: z.number().optional(),
  outbox: outboxSchema,
});
export type EventClaim = z.infer<typeof eventClaimSchema>;

export const eventClaimIdFor = (eventId: string): string => derivedId("rejection", eventId);
export const eventClaimKey = (id: string): Key => ({ pk: `REJECTION#${id}`, sk: "REJECTION" });

/** A rejection is kept, so that a duplicate is not carried out once the obstacle has gone. */
export const eventClaims = new Collection<EventClaim>({
  kind: "rejection",
  // Version 1 had only rejections, and reads as it is.
  schemaVersion: 2,
  schema: eventClaimSchema,
  key: ({ id }) => eventClaimKey(id),
  dueAt: outboxDueAt,
  expiresAt: ({ at, outbox }) => (outbox.length === 0 ? at + KEPT_MS : undefined),
});

export const isRejection = (claim: EventClaim | undefined): claim is EventClaim & { claimedUntil: undefined } =>
  claim !== undefined && claim.claimedUntil === undefined;

/** Returns false if another copy has rejected the event. */
export async function claimEvent({ store, clock }: Pick<Ports, "store" | "clock">, id: string): Promise<boolean> {
  const stored = await eventClaims.update(store, eventClaimKey(id), (current) =>
    isRejection(current)
      ? current
      : { id, at: clock.now(), claimedUntil: clock.now() + ADMISSION_TIMEOUT_MS, outbox: [] },
  );
  return !isRejection(stored?.value);
}
