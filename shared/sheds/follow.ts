// A shed counts again as soon as its operation has ended, which the bus tells the intake. The sweeper would take a minute.
import { z } from "zod";
import type { SitePorts } from "../managers/site-ports.ts";
import { advanceShed } from "./pass.ts";
import { shedKey, sheds } from "./shed.ts";

const endedSchema = z.object({ detail: z.object({ idempotencyKey: z.string() }) });

/** A caller's own key may look like a shed's, which at worst makes one pass more. */
export async function followShed(event: unknown, ports: SitePorts): Promise<void> {
  const [, id = ""] = endedSchema.parse(event).detail.idempotencyKey.split(":");
  const shed = await sheds.get(ports.store, shedKey(id));
  if (shed?.state === "shedding") await advanceShed(ports, shed);
}
