import { canonicalJson } from "../platform/canonical.ts";
import { conflict, invalid, notFound, type RequestError } from "../platform/errors.ts";
import { newId } from "../platform/ids.ts";
import type { Store } from "../platform/ports.ts";
import { MOST_MONITORS_A_CLUSTER } from "./constants.ts";
import { clusterKey, isUnmanaged, type Monitor, monitorKey, monitors, readMonitors } from "./records.ts";
import type { MonitorSpec } from "./spec/monitor.ts";
import type { MonitorChange } from "./views.ts";
import { type Change, type TelemetryPorts, wakeReconciler } from "./wake.ts";

const noSuchMonitor = (name: string): RequestError => notFound(`There is no monitor "${name}"`);

export async function requireMonitor(store: Store, name: string): Promise<Monitor> {
  const monitor = await monitors.get(store, monitorKey(name));
  if (!monitor) throw noSuchMonitor(name);
  return monitor;
}

async function checkRoom(store: Store, { name, cluster }: MonitorSpec): Promise<void> {
  if (!(await store.get(clusterKey(cluster)))) throw invalid(`cluster: "${cluster}" is not registered`);
  const others = (await readMonitors(store)).readable.filter((one) => one.cluster === cluster && one.name !== name);
  if (others.length >= MOST_MONITORS_A_CLUSTER) {
    throw conflict(`cluster: takes at most ${MOST_MONITORS_A_CLUSTER} monitors`);
  }
}

export async function saveMonitor(
  ports: TelemetryPorts,
  spec: MonitorSpec,
  { by, dryRun, mayReplace = true }: Change & { mayReplace?: boolean },
): Promise<{ monitor: Monitor; change: MonitorChange["change"] }> {
  const { store, clock } = ports;
  const { name, cluster } = spec;
  await checkRoom(store, spec);
  for (;;) {
    const stored = await monitors.read(store, monitorKey(name));
    const current = stored?.value;
    if (current && !mayReplace) throw conflict(`name: there is already a monitor "${name}"`);
    if (current?.deleting) throw conflict(`The monitor "${name}" is being deleted. Apply it again once it has gone`);
    if (current && current.cluster !== cluster) {
      throw conflict(`cluster: is "${current.cluster}". To move the monitor, delete it first`);
    }
    if (current && canonicalJson(current.spec) === canonicalJson(spec))
      return { monitor: current, change: "unchanged" };

    const monitor: Monitor = {
      ...(current ?? { name, cluster, deleting: false, conditions: [], workloads: [], rollouts: {} }),
      spec,
      generation: (current?.generation ?? 0) + 1,
      changeId: newId(clock),
      updatedAt: clock.now(),
      updatedBy: by,
    };
    if (!dryRun) {
      if (!(await monitors.write(store, monitor, stored))) continue;
      await wakeReconciler(ports, cluster, monitor.changeId);
    }
    return { monitor, change: current ? "updated" : "created" };
  }
}

/**
 * Gives the monitor while the reconciler has its objects to remove. An unmanaged or orphaned one is forgotten at once,
 * and its objects stay.
 */
export async function deleteMonitor(
  ports: TelemetryPorts,
  name: string,
  { by, orphan }: Change & { orphan?: boolean },
): Promise<Monitor | undefined> {
  const { store, clock } = ports;
  const key = monitorKey(name);
  for (;;) {
    const item = await store.get(key);
    if (!item) throw noSuchMonitor(name);
    // Orphaning does not read the record, so it also clears away one that cannot be read.
    const stored = orphan ? undefined : monitors.decode(item);
    if (!stored || isUnmanaged(stored.value)) {
      if (await store.delete(key, item.revision)) return undefined;
      continue;
    }
    const generation = stored.value.generation + 1;
    const changeId = newId(clock);
    const monitor = { ...stored.value, deleting: true, generation, changeId, updatedAt: clock.now(), updatedBy: by };
    if (!(await monitors.write(store, monitor, stored))) continue;
    await wakeReconciler(ports, monitor.cluster, changeId);
    return monitor;
  }
}
