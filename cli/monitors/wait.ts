import { setTimeout as delay } from "node:timers/promises";
import { apiPath } from "../../client/address.ts";
import { ApiError } from "../../client/errors.ts";
import { holds } from "../../shared/inventory/shapes/condition.ts";
import { type MonitorView, monitorViewSchema } from "../../shared/telemetry/views.ts";
import type { Cli } from "../frame/cli.ts";
import { interrupted } from "../frame/errors.ts";
import { headline } from "./describe.ts";

export const MONITORS_PATH = "/v1/admin/monitors";
export const monitorPath = (name: string): string => MONITORS_PATH + apiPath`/${name}`;

const LONGEST_PAUSE_MS = 5000;

/** Undefined if there is no such monitor. */
async function poll(cli: Cli, name: string): Promise<MonitorView | undefined> {
  try {
    return await (await cli.api()).request({ path: monitorPath(name), reply: monitorViewSchema });
  } catch (error) {
    if (error instanceof ApiError && error.problem?.status === 404) return undefined;
    throw error;
  }
}

function isAtRest({ state, generation, observedGeneration, conditions }: MonitorView): boolean {
  if (observedGeneration !== generation) return false;
  return state === "ready" || state === "unmanaged" || (state !== "unknown" && holds(conditions, "Degraded"));
}

/** Waits until the monitor is ready, degraded or gone, or until `deadline`, and gives it as it then is. */
export async function settled(cli: Cli, name: string, deadline: number): Promise<MonitorView | undefined> {
  let said = "";
  try {
    for (let pause = 200; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
      const monitor = await poll(cli, name);
      if (!monitor || isAtRest(monitor) || Date.now() >= deadline) return monitor;
      if (headline(monitor) !== said) cli.note(`${name}: ${headline(monitor)}`);
      said = headline(monitor);
      await delay(Math.min(pause, deadline - Date.now()), undefined, { signal: cli.signal });
    }
  } catch (error) {
    if (!cli.signal.aborted) throw error;
    throw interrupted("Stopped waiting. The change goes on", { hints: ["See it with: rackwright monitors status"] });
  }
}
