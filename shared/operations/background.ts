// Work that grows with an operation's racks is not done inside a request. The intake is asked for it by an event.
import { messageOf } from "../platform/errors.ts";
import { newId } from "../platform/ids.ts";
import { newEvent } from "../platform/outbox.ts";
import type { Ports } from "../platform/ports.ts";

export const BACKGROUND_WORK = "Operation Work Due";

/** It needs no outbox: the operation shows what is due, and the sweeper sees to it if this is lost. */
export async function askForBackgroundWork({ bus, clock, log }: Ports, operationId: string): Promise<void> {
  try {
    await bus.publish([newEvent(BACKGROUND_WORK, newId(clock), { operationId })]);
  } catch (error) {
    log.warn("An operation's background work is left to the sweeper", { operationId, error: messageOf(error) });
  }
}
