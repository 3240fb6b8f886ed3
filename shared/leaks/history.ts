// Cleared leaks, for as long as operations are kept. Each is copied from its event, before that leaves the outbox.

import { z } from "zod";
import { latchKey, type RackLatches, rackLatches } from "../inventory/latches/latches.ts";
import { Collection } from "../platform/collection.ts";
import { messageOf } from "../platform/errors.ts";
import { flushOutbox } from "../platform/outbox.ts";
import type { Page, Ports, Range } from "../platform/ports.ts";
import { type Cleared, clearedSchema } from "./views.ts";

const PARTITION = "LEAK-HISTORY";

const entrySchema = z.object({ cleared: clearedSchema, keptUntil: z.number() });

const history = new Collection<z.infer<typeof entrySchema>>({
  kind: "leak-history",
  schemaVersion: 1,
  schema: entrySchema,
  key: ({ cleared }) => ({ pk: PARTITION, sk: `${cleared.clearedAt}#${cleared.latchId}` }),
  expiresAt: ({ keptUntil }) => keptUntil,
});

/** Publishes a rack's leak events. It never throws: what is left stays due, and the sweeper repeats it. */
export async function publishLeakEvents(ports: Ports, record: RackLatches): Promise<void> {
  let { outbox } = record;
  for (const event of outbox.filter(({ detailType }) => detailType === "Leak Cleared")) {
    try {
      const cleared = clearedSchema.parse(event.detail);
      const keptUntil = Date.parse(cleared.clearedAt) + ports.settings.historyRetention;
      // A refused write means that it is there already.
      await history.write(ports.store, { cleared, keptUntil });
    } catch (error) {
      ports.log.warn("A leak's history is left for the sweeper", { rack: record.rack, error: messageOf(error) });
      outbox = outbox.filter((other) => other !== event);
    }
  }
  await flushOutbox(ports, rackLatches, latchKey(record.rack), { ...record, outbox });
}

/** Latest first. */
export async function pageLeakHistory(
  { store, clock }: Pick<Ports, "store" | "clock">,
  { rack, ...range }: Pick<Range, "next" | "limit"> & { rack?: string },
): Promise<Page<Cleared>> {
  const { items, next } = await history.page(store, PARTITION, { ...range, descending: true });
  const kept = items.filter(({ cleared, keptUntil }) => keptUntil > clock.now() && (!rack || cleared.rack === rack));
  return { items: kept.map(({ cleared }) => cleared), next };
}
