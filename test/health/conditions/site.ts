import { assessHealth } from "../../../shared/health/conditions/assess-health.ts";
import type { StatusView } from "../../../shared/health/conditions/views.ts";
import type { Condition } from "../../../shared/inventory/shapes/condition.ts";
import { syncInventory } from "../../../shared/inventory/sync/sync.ts";
import { watchPass } from "../../../shared/leaks/index.ts";
import { quietWatch } from "../../leaks/quiet-watch.ts";
import { MINUTE, SMALL_RACK, World, type WorldOptions } from "../../simulation/world.ts";

export const byType = (conditions: Condition[]) =>
  Object.fromEntries(conditions.map((condition) => [condition.type, condition])) as Record<
    "Available" | "Progressing" | "Degraded" | "Upgradeable",
    Condition
  >;

/** A world that has been synced and assessed once. */
export async function healthSite(options: WorldOptions = {}) {
  const world = await World.create({ rackShape: SMALL_RACK, ...options });
  const site = {
    world,
    watch: quietWatch(world),
    pass: () => world.clock.run(assessHealth(world.ports)),
    sync: () => world.clock.run(syncInventory(world.ports)),
    watchLeaks: () => world.clock.run(watchPass(world.ports)),
    status: (): Promise<StatusView> => world.ok("GET", "/v1/status"),
    rack: async (name = "r001") => byType((await world.ok("GET", `/v1/racks/${name}`)).conditions),
    listed: async (index = 0) => byType((await world.ok("GET", "/v1/racks")).items[index].conditions),
    metric: (name: string) => world.memory.log.metrics.findLast((metric) => metric.name === name)?.value,
    /** Lets time go by with a pass each minute, and returns every reason that was a problem in one. */
    async minutes(count: number, each?: () => Promise<unknown>) {
      const reasons = new Set<string>();
      for (let minute = 0; minute < count; minute++) {
        await world.clock.advance(MINUTE);
        await each?.();
        for (const { reason } of (await site.pass()).problems) reasons.add(reason);
      }
      return [...reasons];
    },
  };
  await site.sync();
  await site.pass();
  return site;
}
