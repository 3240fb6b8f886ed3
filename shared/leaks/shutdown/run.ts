// An emergency command names only a rack, or the site. The worker does whatever is due there, so a command may be
// repeated, late or redriven at no risk.

import { z } from "zod";
import type { SitePorts } from "../../managers/site-ports.ts";
import { mustGiveWay, readSending } from "../right-of-way.ts";
import { allSettledOrThrow } from "../settle.ts";
import { type EmergencyCommand, listOpenRacks } from "./nominate.ts";
import { chooseReadings, READ_SPACING_MS, stretchFor } from "./pace.ts";
import { RackResponse } from "./rack-response.ts";
import { readRackLeaks } from "./record.ts";

const commandSchema: z.ZodType<EmergencyCommand> = z.object({
  rack: z.string().min(1).max(256),
  site: z.boolean().optional(),
});

/** Starts one pass's worth of readings, evenly. What is left out stays due. */
function startReadings(ports: SitePorts, responses: readonly RackResponse[]): Map<RackResponse, Promise<void>[]> {
  const { clock, settings } = ports;
  const latched = responses.flatMap(({ leaks }) => leaks.subjects).filter(({ over }) => over.length > 0);
  const due = responses.flatMap(({ toRead }) => toRead);
  const chosen = chooseReadings(due, settings, clock.now());
  const start = (response: RackResponse): Promise<void>[] =>
    response.toRead
      .filter((subject) => chosen.includes(subject))
      .map(async (subject) => {
        await clock.sleep(chosen.indexOf(subject) * READ_SPACING_MS);
        if (!(await mustGiveWay(ports, response.rack))) await response.read(subject, stretchFor(latched.length));
      });
  return new Map(responses.map((response) => [response, start(response)]));
}

export async function runEmergencyCommand(body: unknown, ports: SitePorts): Promise<void> {
  const { rack, site } = commandSchema.parse(body);
  const racks = new Set([rack, ...(site ? await listOpenRacks(ports.store) : [])]);
  const readAt = ports.clock.now();
  const sending = readSending(ports);
  const opened = [...racks].map(async (name) => {
    const [leaks, senders] = await Promise.all([readRackLeaks(ports, name), sending]);
    return new RackResponse(ports, name, leaks, readAt, senders);
  });
  // Only the readings wait for every rack's records, since they are chosen among all.
  const readings = Promise.allSettled(opened).then((all) =>
    startReadings(
      ports,
      all.flatMap((each) => (each.status === "fulfilled" ? each.value : [])),
    ),
  );
  const serve = async (response: RackResponse): Promise<void> => {
    const isLeft = site && response.isBeingSent();
    const read = readings.then((started) => allSettledOrThrow(started.get(response) ?? []));
    await allSettledOrThrow<unknown>([read, ...(isLeft ? [] : [response.forceOff()])]);
    if (!isLeft) await response.tidy((await read).length > 0);
  };
  await allSettledOrThrow(opened.map((response) => response.then(serve)));
}
