// Secrets Manager has no conditional write, and an import changes many items. So whatever imports a rack, deletes it
// or deletes its secret first takes this lease.
import { z } from "zod";
import { Collection, type Stored } from "../../platform/collection.ts";
import { messageOf, RequestError } from "../../platform/errors.ts";
import type { Key, Ports, Store } from "../../platform/ports.ts";

type LeasePorts = Pick<Ports, "store" | "clock" | "log">;

/** Longer than API Gateway lets a request run. */
export const LEASE_MS = 45_000;
/** A holder starts no write this close to the end, so that none is in flight when a successor begins. */
const MARGIN_MS = 15_000;
const PATIENCE_MS = 5_000;
const LOOK_AGAIN_MS = 100;

const leaseSchema = z.object({ rack: z.string(), until: z.number() });
type Lease = z.infer<typeof leaseSchema>;

const leaseKey = (rack: string): Key => ({ pk: `LEASE#${rack}`, sk: "INVENTORY" });

const leases = new Collection<Lease>({
  kind: "rack-lease",
  schemaVersion: 1,
  schema: leaseSchema,
  key: ({ rack }) => leaseKey(rack),
  expiresAt: ({ until }) => until,
});

export async function isLeased(store: Store, rack: string, now: number): Promise<boolean> {
  return ((await leases.get(store, leaseKey(rack)))?.until ?? 0) > now;
}

async function acquire({ store, clock }: LeasePorts, rack: string): Promise<Stored<Lease>> {
  const giveUpAt = clock.now() + PATIENCE_MS;
  for (;;) {
    const current = await leases.read(store, leaseKey(rack));
    const free = !current || current.value.until <= clock.now();
    const taken = free && (await leases.write(store, { rack, until: clock.now() + LEASE_MS }, current));
    if (taken) return taken;
    if (clock.now() >= giveUpAt) {
      const message = `Rack ${rack} is being imported or deleted by another request. Try again within a minute.`;
      throw new RequestError(409, "rack_busy", message);
    }
    await clock.sleep(LOOK_AGAIN_MS * (1 + clock.random()));
  }
}

/** Runs `work` alone on the rack. It calls `stillHeld` before each step that a successor must not meet. */
export async function withRackLease<T>(
  ports: LeasePorts,
  rack: string,
  work: (stillHeld: () => void) => Promise<T>,
): Promise<T> {
  const lease = await acquire(ports, rack);
  try {
    return await work(() => {
      if (ports.clock.now() < lease.value.until - MARGIN_MS) return;
      throw new RequestError(503, "too_slow", `The change to rack ${rack} ran out of time. Repeat it to finish.`);
    });
  } finally {
    await ports.store
      .delete(leaseKey(rack), lease.revision)
      .catch((error) => ports.log.warn("A rack's lease is left to expire", { rack, error: messageOf(error) }));
  }
}
