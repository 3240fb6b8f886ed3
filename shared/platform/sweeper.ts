import pMap from "p-map";
import type { Collection } from "./collection.ts";
import { messageOf } from "./errors.ts";
import { flushOutbox, type HasOutbox } from "./outbox.ts";
import type { IndexName, Key, Ports, Store, StoredItem } from "./ports.ts";
import { dueWork } from "./work-index.ts";

/** How one kind of item is picked up again. `resume` gets a consistent read, which may show nothing left to do. */
export interface Sweep<P> {
  kind: string;
  resume(item: StoredItem, ports: P): Promise<void>;
}

type SweeperPorts = Pick<Ports, "store" | "bus" | "log" | "clock">;

/** Where a sweeper finds its work. */
export interface Backlog {
  /** An item that has left this index since it was nominated is passed over. */
  index: IndexName;
  keys(store: Store, now: number): AsyncIterable<Key>;
  concurrency: number;
}

const OVERDUE: Backlog = { index: "work", keys: dueWork, concurrency: 16 };

/** For a kind whose only unfinished work is its events. */
export function outboxSweep<T extends HasOutbox>(collection: Collection<T>): Sweep<SweeperPorts> {
  return {
    kind: collection.kind,
    resume: (item, ports) =>
      flushOutbox(ports, collection, { pk: item.pk, sk: item.sk }, collection.decode(item).value),
  };
}

/** One pass over the work that is overdue. One item's failure does not stop the rest; the next pass is its retry. */
export async function sweep<P extends SweeperPorts>(
  ports: P,
  sweeps: readonly Sweep<P>[],
  { index, keys, concurrency } = OVERDUE,
): Promise<{ resumed: number; failed: number }> {
  const totals = { resumed: 0, failed: 0 };
  await pMap(
    keys(ports.store, ports.clock.now()),
    async (key) => {
      try {
        const item = await ports.store.get(key);
        if (!item?.[index]) return;
        const handler = sweeps.find(({ kind }) => kind === item.kind);
        if (!handler) throw new Error(`Nothing sweeps items of kind ${item.kind}`);
        await handler.resume(item, ports);
        totals.resumed++;
      } catch (error) {
        totals.failed++;
        ports.log.error("Overdue work could not be resumed", { ...key, error: messageOf(error) });
      }
    },
    { concurrency },
  );
  return totals;
}
