import type { Component } from "../../inventory/components/components.ts";
import { storedNodeRecords } from "../../inventory/components/refresh-node-records.ts";
import { type Latch, latchOver } from "../../inventory/latches/latches.ts";
import { CachedNodeRecordFetcher } from "../../inventory/node-records/fetcher.ts";
import { isHost, surroundingsOf, toNodeRecord } from "../../inventory/node-records/record.ts";
import { type Rack, requireRack } from "../../inventory/racks/racks.ts";
import type { FetchedNodeRecord, NodeRecord } from "../../inventory/shapes/node-record.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Ports, Store } from "../../platform/ports.ts";

export type ViewPorts = Pick<Ports, "store" | "clock" | "log">;

/** One for each table, kept for as long as the function stays warm. */
const fetchers = new WeakMap<Store, CachedNodeRecordFetcher>();

/** The `resources` of one rack's components, for one request. The rack is read once at most, and only on a miss. */
export function nodeRecordReader(
  { store, clock, log }: ViewPorts,
  name: string,
  latches: readonly Latch[],
): (component: Component) => Promise<FetchedNodeRecord | null> {
  const fetcher = fetchers.get(store) ?? new CachedNodeRecordFetcher({ source: storedNodeRecords(store), clock });
  fetchers.set(store, fetcher);
  let rack: Promise<Rack> | undefined;

  return async (host) => {
    if (!isHost(host)) return null;
    const source = async (): Promise<NodeRecord> => {
      rack ??= requireRack(store, name);
      return toNodeRecord(host, surroundingsOf(host, await rack, latches));
    };
    // So that `resources` never contradicts the `hold`, `leak` and `power` beside it.
    const version = [host.installedAt, host.resourceVersion, latchOver(latches, host)?.id].join(" ");
    return fetcher.get(host, { version, source }).catch((error) => {
      log.warn("A component is shown without its node record", { component: host.id, error: messageOf(error) });
      return null;
    });
  };
}
