// Admits an `Operation Requested` event. Its sender gets no reply, so a refusal leaves as an event too.
import { z } from "zod";
import type { SitePorts } from "../../managers/site-ports.ts";
import { invalid, parseInput, RequestError } from "../../platform/errors.ts";
import { flushOutbox, newEvent } from "../../platform/outbox.ts";
import { cause } from "../outcomes.ts";
import { eventRequestSchema, idempotencyKeySchema } from "../request.ts";
import { admit, findRepeat, hashRequest } from "./admit.ts";
import { claimEvent, isRejection, verdictIdFor, verdictKey, verdicts } from "./verdicts.ts";

/** Whoever asked may have given up by then, and acted on that. */
const OLDEST_REQUEST_MS = 15 * 60_000;
/** Long enough for a claim to run out before the queue gives up on the message. */
const LONGEST_WAIT_FOR_RIVAL_MS = 20_000;

const envelopeSchema = z.object({
  id: z.string(),
  account: z.string(),
  source: z.string(),
  time: z.iso.datetime({ offset: true }),
  detail: z.unknown(),
});
type Envelope = z.infer<typeof envelopeSchema>;

class RejectedMeanwhile extends Error {
  override readonly name = "RejectedMeanwhile";
}

const senderOf = ({ account, source }: Envelope): string => `event:${account}:${source}`;

async function admitDetail(ports: SitePorts, event: Envelope): Promise<void> {
  const { idempotencyKey = event.id, ...request } = parseInput(eventRequestSchema, event.detail);
  if (request.dryRun) throw invalid("dryRun: an event has no reply to carry the answer. Use the API.");
  const isLate = ports.clock.now() - Date.parse(event.time) > OLDEST_REQUEST_MS;
  if (isLate && !(await findRepeat(ports, idempotencyKey, hashRequest({ ...request, dryRun: undefined })))) {
    throw new RequestError(400, "too_old", `The event is from ${event.time}, which is more than 15 minutes ago.`);
  }
  await admit(ports, request, { requestedBy: senderOf(event), idempotencyKey }, async () => {
    if (!(await claimEvent(ports, verdictIdFor(event.id)))) throw new RejectedMeanwhile();
  });
}

async function refusalOf(ports: SitePorts, event: Envelope): Promise<RequestError | undefined> {
  try {
    await admitDetail(ports, event);
  } catch (error) {
    if (error instanceof RequestError) return error;
    if (!(error instanceof RejectedMeanwhile)) throw error;
  }
  return undefined;
}

export async function admitEvent(input: unknown, ports: SitePorts): Promise<void> {
  const { store, clock } = ports;
  const event = envelopeSchema.parse(input);
  const id = verdictIdFor(event.id);
  const key = verdictKey(id);
  const earlier = await verdicts.read(store, key);
  if (isRejection(earlier?.value)) return flushOutbox(ports, verdicts, key, earlier.value);

  // Judged before the request is, since a claim that runs out meanwhile may have stored the operation unseen.
  const claimLeft = (earlier?.value.claimedUntil ?? 0) - clock.now();
  const refusal = await refusalOf(ports, event);
  if (!refusal) return;

  const detail = {
    requestEventId: event.id,
    idempotencyKey: z.object({ idempotencyKey: idempotencyKeySchema }).safeParse(event.detail).data?.idempotencyKey,
    requestedBy: senderOf(event),
    error: cause(refusal.code, refusal.message),
  };
  const rejection = { id, at: clock.now(), outbox: [newEvent("Operation Rejected", id, detail)] };
  if (claimLeft <= 0 && (await verdicts.write(store, rejection, earlier))) {
    ports.log.warn("Operation rejected", detail);
    return flushOutbox(ports, verdicts, key, rejection);
  }
  if (isRejection(await verdicts.get(store, key))) return;
  await clock.sleep(Math.min(claimLeft, LONGEST_WAIT_FOR_RIVAL_MS));
  throw new Error(`Another copy of event ${event.id} may be admitting it, so this one is tried again`);
}
