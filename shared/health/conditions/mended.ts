// NICo retries a failed tray update by itself, and no operation of ours then succeeds to end the failure.
import { type Component, listComponents } from "../../inventory/components/components.ts";
import { rackActivityKey, storedAlike } from "../../inventory/keys.ts";
import { hasVersions } from "../../inventory/node-records/conditions.ts";
import { holds } from "../../managers/compute/firmware-status.ts";
import { updateStep } from "../../managers/compute/machine-state.ts";
import { type Failure, type RackActivity, rackActivities } from "../../operations/rack-activity.ts";
import type { Store } from "../../platform/ports.ts";

const isUpdate = ({ action }: Failure): boolean => action === "firmware_update";

export const hasFailedUpdate = (activity: RackActivity | undefined): boolean =>
  activity?.failures.some(isUpdate) ?? false;

function isCurrentSince(at: number, component: Component): boolean {
  const { firmware, desiredFirmware, flashing, nicoState = "", locatedAt = 0, power } = component;
  const isAtRest = !flashing && updateStep(nicoState) === "none" && !power.silent;
  const isNews = Math.max(locatedAt, power.observedAt ?? 0) > at;
  return isAtRest && isNews && hasVersions(desiredFirmware) && holds(firmware, desiredFirmware);
}

/** Drops from a rack's failed updates the components that have been seen on the site's versions since. */
export async function dropMendedUpdates(store: Store, rack: string): Promise<RackActivity | undefined> {
  const components = await listComponents(store, rack);
  const standing = (failure: Failure): Failure[] => {
    if (!isUpdate(failure)) return [failure];
    const left = failure.components.filter(
      ({ id }) => !components.some((each) => each.id === id && isCurrentSince(failure.at, each)),
    );
    return left.length > 0 ? [{ ...failure, components: left }] : [];
  };
  const stored = await rackActivities.update(store, rackActivityKey(rack), (current) => {
    const failures = current?.failures.flatMap(standing) ?? [];
    return !current || storedAlike(failures, current.failures) ? current : { ...current, failures };
  });
  return stored?.value;
}
