import type { OnOff } from "../shared/managers/component.ts";
import { ComponentError } from "../shared/managers/errors.ts";
import type { Observation } from "../shared/managers/observation.ts";
import type { FirmwareQuery } from "../shared/managers/primitives.ts";
import type { Loop, Target } from "./each.ts";

const FIRST_POLL_MS = 250;
const SLOWEST_POLL_MS = 5_000;
/** For the explorer, on a Core that cannot read a BMC on request. */
const EXPLORER_WAIT_MS = 10 * 60_000;
const BUSY_WAIT_MS = 2 * 60_000;

const pollDelay = (polls: number): number => Math.min(SLOWEST_POLL_MS, FIRST_POLL_MS * 2 ** polls);

/** A reading begun now, waiting out someone else's read and the explorer's next pass. It is never `pending`. */
export async function readFresh(
  { manager, clock }: Loop,
  target: Target,
  firmware?: FirmwareQuery,
): Promise<Observation> {
  const begunAt = clock.now();
  let ticket: string | undefined;
  for (let polls = 0; ; polls++) {
    try {
      const observation = await manager.observe(target, { fresh: true, ticket, firmware });
      if (observation.power.state !== "pending") return observation;
      ticket = observation.power.ticket;
    } catch (error) {
      const busy = error instanceof ComponentError && error.code === "read_busy";
      if (!busy || clock.now() - begunAt > BUSY_WAIT_MS) throw error;
    }
    if (clock.now() - begunAt > EXPLORER_WAIT_MS) {
      throw new ComponentError("passing", "read_timeout", "NICo's explorer did not read the BMC within 10 minutes");
    }
    await clock.sleep(pollDelay(polls));
  }
}

/** Returns once a fresh reading shows the state. Throws `power_timeout` if it shows another, and `unconfirmed` if none. */
export async function awaitPower(loop: Loop, target: Target, wanted: OnOff, timeoutMs: number): Promise<void> {
  const deadline = loop.clock.now() + timeoutMs;
  for (let polls = 0; ; polls++) {
    const last = loop.clock.now() >= deadline;
    let unread: string;
    try {
      const { power } = await readFresh(loop, target);
      if (power.state === wanted) return;
      if (last && power.state !== "unknown") {
        const message = `It was told to go ${wanted}, and still reads ${power.state}`;
        throw new ComponentError("permanent", "power_timeout", message);
      }
      unread = power.state === "unknown" ? power.message : "";
    } catch (error) {
      if (!(error instanceof ComponentError) || error.code === "power_timeout") throw error;
      unread = error.message;
    }
    if (last)
      throw new ComponentError("unknown", "unconfirmed", `The command was sent, but no reading followed. ${unread}`);
    await loop.clock.sleep(Math.min(pollDelay(polls), deadline - loop.clock.now()));
  }
}
