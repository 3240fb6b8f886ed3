import pMap from "p-map";
import { z } from "zod";
import { LATCH_PARTITION, rackLatches } from "../inventory/latches/latches.ts";
import { getUnwatched } from "../inventory/sync/unwatched.ts";
import { alertView, listLeakAlerts } from "../leaks/alerts.ts";
import { clearLeak } from "../leaks/clear.ts";
import { latchFields } from "../leaks/latch.ts";
import { isNewLeak, readRackLeaks } from "../leaks/shutdown/record.ts";
import { clearResultSchema, type LatchView, leakListSchema } from "../leaks/views.ts";
import type { Ports } from "../platform/ports.ts";
import { reasonSchema } from "./components/views.ts";
import { defineRoute, pagingQuery, type Route } from "./route.ts";

async function readLatchViews(ports: Ports, rack: string): Promise<LatchView[]> {
  const { latches, subjects } = await readRackLeaks(ports, rack);
  return latches.map((latch) => ({
    ...latchFields(rack, latch),
    response: ports.settings.leakResponse,
    detectors: latch.sensed?.detectors?.map(({ target }) => target) ?? [],
    notOff: subjects.flatMap(({ component, over, stored }) => {
      const shutdown = isNewLeak(over, stored?.value) ? undefined : stored?.value;
      if (!component || !over.includes(latch) || shutdown?.offAt !== undefined) return [];
      return [{ id: component.id, name: component.name, problem: shutdown?.problem?.message ?? null }];
    }),
  }));
}

const list = defineRoute({
  method: "GET",
  path: "/v1/leaks",
  access: "read",
  summary: "List the leak latches, the leak alerts that latch nothing, and hardware that no detector watches",
  query: z.strictObject(pagingQuery),
  replies: { 200: leakListSchema },
  async handle({ query }, ports) {
    const [page, alerts, unwatched] = await Promise.all([
      rackLatches.page(ports.store, LATCH_PARTITION, query),
      query.next ? [] : listLeakAlerts(ports.store, ports.clock.now()),
      query.next ? undefined : getUnwatched(ports.store),
    ]);
    const latched = page.items.filter(({ latches }) => latches.length > 0);
    const items = await pMap(latched, ({ rack }) => readLatchViews(ports, rack), { concurrency: 16 });
    const body = { items: items.flat(), next: page.next ?? null, alerts: alerts.map(alertView), unwatched };
    return { status: 200, body };
  },
});

const clear = defineRoute({
  method: "DELETE",
  path: "/v1/admin/leaks/{ref}",
  access: "admin",
  summary: "Clear the leak latch of a component, or all those of a rack. It powers nothing on",
  query: z.strictObject({ reason: reasonSchema, dryRun: z.stringbool().default(false) }),
  replies: { 200: clearResultSchema },
  async handle({ params: { ref = "" }, query, caller }, ports) {
    return { status: 200, body: await clearLeak(ports, { ref, by: caller, ...query }) };
  },
});

export const leakRoutes: Route[] = [list, clear];
