// NICo's reports never expire, so hardware that was taken out wet stays wet there. Its report is passed over from the
// moment that it is recorded as removed, until its BMC answers again.
import { z } from "zod";
import { managedTypeSchema } from "../hardware/types.ts";
import { findComponent } from "../inventory/components/components.ts";
import type { Place } from "../inventory/latches/latches.ts";
import { findWet, SENSOR_TYPES, TRAY_ALERT } from "../inventory/latches/leak-reports.ts";
import type { PowerReading } from "../managers/observation.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import type { Rack } from "../nico/records.ts";
import { Collection } from "../platform/collection.ts";
import type { Key, Ports } from "../platform/ports.ts";
import { identify, leakAlerts } from "./sensors.ts";

const PARTITION = "REMOVED-HARDWARE";
const removalKey = (id: string): Key => ({ pk: PARTITION, sk: id });

const removals = new Collection({
  kind: "removed-hardware",
  schemaVersion: 1,
  schema: z.object({ id: z.string(), type: managedTypeSchema, at: z.number() }),
  key: ({ id }) => removalKey(id),
});

/** A BMC that refuses a login, or gives no power state, is there. */
export const isSilent = (power: PowerReading): boolean =>
  power.state === "unknown" && (power.reason === "bmc_unreachable" || power.reason === "not_discovered");

export async function recordRemoval({ store, clock }: Ports, place: Place): Promise<void> {
  const type = managedTypeSchema.parse(place.type);
  await removals.update(store, removalKey(place.id), () => ({ id: place.id, type, at: clock.now() }));
}

/** Asks only NICo's database. A removal ends for good once the hardware has been seen again. */
export async function isRemoved({ store, managers }: SitePorts, id: string): Promise<boolean> {
  const stored = await removals.read(store, removalKey(id));
  if (!stored) return false;
  const component = await findComponent(store, id);
  const { observedAt = 0, source } = component?.power ?? {};
  const wasRead = observedAt > stored.value.at && source !== "no_supply";
  const { power } = await managers.get(stored.value.type).observe(component ?? { id }, { fresh: false });
  if (!wasRead && isSilent(power)) return true;
  await store.delete(removalKey(id), stored.revision);
  return false;
}

/** NICo's leak alerts for a rack, without one that only counts removed hardware. */
export async function standingAlerts(ports: SitePorts, rack: Rack): Promise<ReturnType<typeof leakAlerts>> {
  const alerts = leakAlerts(rack);
  if (alerts.length === 0 || alerts.some(({ id }) => id !== TRAY_ALERT)) return alerts;
  if ((await removals.page(ports.store, PARTITION, { limit: 1 })).items.length === 0) return alerts;
  const found = await Promise.all(
    SENSOR_TYPES.map(async (type) => identify(ports, type, [...(await findWet(ports.nico, type)).keys()])),
  );
  const wet = found.flat().filter(({ record }) => record?.rackId === rack.id);
  const removed = await Promise.all(wet.map(({ mac }) => mac !== undefined && isRemoved(ports, mac)));
  return wet.length > 0 && removed.every(Boolean) ? [] : alerts;
}
