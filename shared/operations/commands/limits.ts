// What the stack and the engine must agree on about the workers.
import type { Settings } from "../../platform/settings.ts";

/**
 * A message whose worker has died or been throttled stays hidden for this long and 15 s more, and its lane waits behind
 * it. So this does not grow with the settings: a worker gives its command back rather than begin a call too late.
 */
export const WORKER_TIMEOUT_MS = 70_000;

/** A read holds up no lane, so its worker can outlast the slowest BMC and the look-ups around it. */
export const readerTimeout = ({ freshRead }: Pick<Settings["timeouts"], "freshRead">): number =>
  Math.max(WORKER_TIMEOUT_MS, freshRead + 20_000);

/** Reserved, so that no amount of ordinary work can keep urgent work waiting. */
export const URGENT_WORKERS = 64;
