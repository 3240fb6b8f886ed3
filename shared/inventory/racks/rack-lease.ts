// Secrets Manager has no conditional write, and an import changes many items. So whatever imports a rack, deletes it
// or deletes its secret first takes this lease.

import { z } from "zod";
import { Collection, type Stored } from "../../platform/collection.ts";
import { messageOf, RequestError } from "../../platform/errors.ts";
import { isHeld, timeLeft } from "../../platform/lease.ts";
import type { Key, Ports, Store } from "../../platform/ports.ts";

type LeasePorts = Pick<Ports, "store" | "clock" | "log">;

/** Longer than API Gateway lets a request run. */
export const LEASE_MS = 45_000;
/** A holder starts no write this close to the end, so that none is in flight when a successor begins. */
const MARGIN_MS = 15_000;
const PATIENCE_MS = 5_000;
const RETRY_MS = 100;

const rackLeaseSchema = z.object({ rack: z.string(), until: z.number() });
type RackLease = z.infer<typeof rackLeaseSchema>;

const leaseKey = (rack: string): Key => ({ pk: `LEASE#${rack}`, sk: "INVENTORY" });

const leases = new Collection<RackLease>({
  kind: "rack-lease",
  schemaVersion: 1,
  schema: rackLeaseSchema,
  key: ({ rack }) => leaseKey(rack),
  expiresAt: ({ until }) => until,
});

export async function isLeased(store: Store, rack: string, now: number): Promise<boolean> {
  return isHeld(await leases.get(store, leaseKey(rack)), now);
}

async function acquire({ store, clock }: LeasePorts, rack: string): Promise<Stored<RackLease>> {
  const giveUpAt = clock.now() + PATIENCE_MS;
  for (;;) {
    const current = await leases.read(store, leaseKey(rack));
    const free = !isHeld(current?.value, clock.now());
    const taken = free && (await leases.write(store, { rack, until: clock.now() + LEASE_MS }, current));
    if (taken) return taken;
    if (clock.now() >= giveUpAt) {
      const message = `Rack ${rack} is being imported or deleted by another request. Try again within a minute.`;
      throw new RequestError(409, "rack_busy", message);
    }
    await clock.sleep(RETRY_MS * (1 + clock.random()));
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
      if (timeLeft(lease.value, ports.clock.now()) > MARGIN_MS) return;
      throw new RequestError(503, "too_slow", `The change to rack ${rack} ran out of time. Repeat it to finish.`);
    });
  } finally {
    await ports.store
      .delete(leaseKey(rack), lease.revision)
      .catch((error) => ports.log.warn("A rack's lease is left to expire", { rack, error: messageOf(error) }));
  }
}
