import { JOBS } from "../simulation/cloud/jobs.ts";
import type { WorldOptions } from "../simulation/world.ts";
import { smallWorld } from "./helpers.ts";

/** Three trays and two switches. */
export const RACK_KW = 22.5;
const KW = { compute: 6.5, nvswitch: 1.5, powershelf: 0 };

/** Three small racks with the label `hall: a`, synced once. */
export async function feedWorld({ off = false, manifest, ...options }: WorldOptions & { off?: boolean } = {}) {
  const world = await smallWorld({
    racks: 3,
    ...options,
    manifest: (rack) => ({ labels: { hall: "a" }, ...manifest?.(rack) }),
  });
  const sync = () => world.clock.run(JOBS.sync.run(world.ports));
  await (off ? world.run({ action: "force_power_off", target: { all: true } }) : sync());
  return Object.assign(world, {
    sync,
    setFeed: (fields: object, name = "hall") =>
      world.ok("PUT", `/v1/admin/feeds/${name}`, "racks" in fields ? fields : { labels: { hall: "a" }, ...fields }),
    feed: (name = "hall") => world.ok("GET", `/v1/feeds/${name}`),
    kwOf: (mac: string) => KW[world.truth({ mac })[0].type],
    trueKw: () => world.truth({ power: "on" }).reduce((sum, { type }) => sum + KW[type], 0),
  });
}
