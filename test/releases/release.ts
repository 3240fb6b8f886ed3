// A site as a release left it. Each `COMMIT*.json.gz` was written by that commit's own code, on `World`, and is never
// written again: {site, takenAt, table, secrets, history}. `history` is every change that NICo had got by then, which
// is played into today's simulator so that the hardware matches the table.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { type DescMethodUnary, fromJson } from "@bufbuild/protobuf";
import { METHODS } from "../../conformance/checks/permissions.ts";
import { Site } from "../provisioning/site.ts";
import type { World } from "../simulation/world.ts";

export async function upgradeFrom(fixture: string, before?: (world: World) => Promise<unknown>) {
  const file = readFileSync(new URL(`${fixture}.json.gz`, import.meta.url));
  const { site: options, takenAt, table, secrets, history } = JSON.parse(gunzipSync(file).toString());
  // The history rests on an explorer whose passes took no time.
  const site = await Site.open({ ...options, timings: { ...options.timings, explorerRead: 0 } });
  const { clock, simulator, memory } = site.world;
  if (before) await clock.run(before(site.world));

  for (const { at, fault, rpc, identity, request } of history) {
    await clock.advance(Math.max(0, at - clock.now()));
    if (fault) simulator.setFault(fault);
    const method = METHODS.find(({ name }) => name === rpc) as DescMethodUnary;
    // A call that NICo refused then is refused again.
    if (method) simulator.service.start(method, fromJson(method.input, request), identity).reply.catch(() => {});
  }
  await clock.advance(takenAt - clock.now());

  for (const item of memory.store.items) await memory.store.delete(item, item.revision);
  for (const { revision: _, ...item } of table) await memory.store.put(item, undefined);
  for (const [name, value] of Object.entries(secrets)) await memory.secrets.put(name, value as string);
  return { site, table };
}
