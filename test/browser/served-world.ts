// The feature code behind an HTTP address, in simulated time that moves only when a test moves it.
import { assessHealth } from "../../shared/health/conditions/assess-health.ts";
import { syncInventory } from "../../shared/inventory/sync/sync.ts";
import { watchPass } from "../../shared/leaks/index.ts";
import { scriptedApi } from "../cli/scripted-api.ts";
import { quietWatch } from "../leaks/quiet-watch.ts";
import { smallWorld } from "../operations/helpers.ts";
import type { WorldOptions } from "../simulation/world.ts";

export async function serveWorld(options: WorldOptions = {}) {
  const world = await smallWorld(options);
  const watch = quietWatch(world);
  const link = { hangs: false };
  let last: Promise<unknown> = Promise.resolve();

  /** One at a time, since only one caller can drive the clock. */
  function inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = last.then(work);
    last = done.catch(() => {});
    return done;
  }
  const assess = () =>
    inTurn(async () => {
      await world.clock.advance(5 * 60_000);
      await world.clock.run(syncInventory(world.ports));
      await world.clock.run(watchPass(world.ports));
      await world.clock.run(assessHealth(world.ports));
    });

  const { api } = await scriptedApi(({ method, url, body, headers }) =>
    link.hangs
      ? "hang"
      : inTurn(() => world.api(method, url.replaceAll("%3A", ":"), body, headers as Record<string, string>)),
  );
  await assess();
  return { world, api, link, watch, inTurn, assess };
}
