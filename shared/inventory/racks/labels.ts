import { z } from "zod";
import { parseInput } from "../../platform/errors.ts";
import type { InventoryPorts } from "../components/components.ts";
import { refreshNodeRecords } from "../components/refresh-node-records.ts";
import { storedAlike } from "../keys.ts";
import { labelsSchema } from "../manifest/schema.ts";
import { withRackLease } from "./rack-lease.ts";
import { type Rack, rackKey, racks, requireRack } from "./racks.ts";

interface Relabelling {
  /** As in a manifest, an empty value means absent. */
  set?: Record<string, string | undefined>;
  remove?: readonly string[];
  dryRun?: boolean;
}

function labelsAfter({ labels: before }: Rack, { set, remove = [] }: Relabelling): Rack["labels"] {
  const kept = Object.entries(before).filter(([key]) => !remove.includes(key));
  const entries = Object.entries({ ...Object.fromEntries(kept), ...set });
  const labels = Object.fromEntries(entries.flatMap(([key, value]) => (value ? [[key, value]] : [])));
  parseInput(z.object({ labels: labelsSchema }), { labels });
  return labels;
}

/** Changes some of a rack's labels and nothing else. Returns them all. */
export async function changeLabels(ports: InventoryPorts, name: string, change: Relabelling): Promise<Rack["labels"]> {
  const { store, clock } = ports;
  const planned = labelsAfter(await requireRack(store, name), change);
  if (change.dryRun) return planned;
  const stored = await withRackLease(ports, name, () =>
    racks.update(store, rackKey(name), (rack) => {
      const labels = rack && labelsAfter(rack, change);
      return !rack || !labels || storedAlike(labels, rack.labels) ? rack : { ...rack, labels, updatedAt: clock.now() };
    }),
  );
  await refreshNodeRecords(ports, name);
  return stored?.value.labels ?? planned;
}
