// Takes a `Leak Reported` event. Its sender gets no reply, so one that cannot be acted on raises an alert.
import { z } from "zod";
import { type Component, listComponents, refsOf, resolveComponent } from "../inventory/components/components.ts";
import { foldRef } from "../inventory/components/refs.ts";
import { SENSOR_TYPES } from "../inventory/latches/leak-reports.ts";
import { normaliseMac } from "../inventory/names.ts";
import { getRack, noSuchRack } from "../inventory/racks/racks.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import { parseInput, RequestError } from "../platform/errors.ts";
import { derivedId } from "../platform/ids.ts";
import { rejectReport } from "./alerts.ts";
import { confirmLeak } from "./dryness.ts";
import { latchLeaks } from "./latch.ts";
import { identify, ourRacks } from "./sensors.ts";
import { allSettledOrThrow } from "./settle.ts";
import { leakReportSchema } from "./views.ts";

const envelopeSchema = z.object({
  id: z.string().max(256),
  account: z.string(),
  source: z.string(),
  time: z.iso.datetime({ offset: true }),
  detail: leakReportSchema,
});

async function findOrigin(ports: SitePorts, ref: string, rack?: string | null): Promise<Component> {
  try {
    return await resolveComponent(ports.store, ref);
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    // A name that several racks use, or an id that NICo has given out since the inventory last looked.
    const named = (rack ? await listComponents(ports.store, rack) : []).filter(
      (component) => component.id === normaliseMac(ref) || refsOf(component).includes(foldRef(ref)),
    );
    if (named[0] && named.length === 1) return named[0];
    const found = await Promise.all(SENSOR_TYPES.map((type) => identify(ports, type, [ref])));
    const component = error.status === 404 && found.flat().find((each) => each.component)?.component;
    if (component) return component;
    throw error;
  }
}

async function findRacks(ports: SitePorts, name: string): Promise<string[]> {
  if (await getRack(ports.store, name)) return [name];
  const [theirs] = await ports.nico.racks([name]);
  const names = theirs ? await ourRacks(ports, theirs) : [];
  if (names.length === 0) throw noSuchRack(name);
  return names;
}

/** EventBridge cuts a time to the second, so an event in the second of a clear may have followed it. */
function latestMeaningOf(time: string, now: number): number {
  const sent = Date.parse(time);
  return Math.min(time.includes(".") ? sent : sent + 999, now);
}

async function takeReport(ports: SitePorts, input: unknown): Promise<void> {
  const { id: eventId, account, source, time, detail } = parseInput(envelopeSchema, input);
  const origin = detail.component ? await findOrigin(ports, detail.component, detail.rack) : undefined;
  const racks = origin ? [origin.rack] : await findRacks(ports, detail.rack ?? "");
  const reportedBy = `event:${account}:${source}`;
  const message = detail.message || `${source} reported a leak in ${origin?.name ?? "the rack"}`;

  const latchIn = async (rack: string): Promise<void> => {
    const at = latestMeaningOf(time, ports.clock.now());
    if (await latchLeaks(ports, rack, [{ origin, reportedBy, message, at, eventId }])) return;
    const askedAt = ports.clock.now();
    const sensed = await confirmLeak(ports, rack, origin);
    if (sensed) await latchLeaks(ports, rack, [{ origin, reportedBy, message, at: askedAt, sensed }]);
    else ports.log.warn("A leak report from before the last clear was ignored", { eventId, rack, time });
  };
  await allSettledOrThrow(racks.map(latchIn));
}

export async function takeLeakEvent(event: unknown, ports: SitePorts): Promise<void> {
  try {
    await takeReport(ports, event);
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    const id = envelopeSchema.pick({ id: true }).safeParse(event).data?.id ?? derivedId(JSON.stringify(event ?? null));
    await rejectReport(ports, id, `A Leak Reported event latched nothing. ${error.message}`);
  }
}
