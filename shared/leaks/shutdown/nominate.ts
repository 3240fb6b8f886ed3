// Finds out whether the emergency worker has anything to do, and calls it.
import { OPEN_LEAKS } from "../../inventory/latches/latches.ts";
import { derivedId } from "../../platform/ids.ts";
import { indexedKeys } from "../../platform/paging.ts";
import type { Ports, Store } from "../../platform/ports.ts";
import { LEAK_METRICS } from "../constants.ts";
import { isDue, isOverdue } from "./decide.ts";
import { hasNews, type RackLeaks, rackOfKey, readRackLeaks } from "./record.ts";

/** With `site`, it is for every rack in `OPEN_LEAKS` too. */
export interface EmergencyCommand {
  rack: string;
  site?: boolean;
}

/** Each command has a group of its own, so that none waits behind a silent BMC. Claims keep them apart. */
export function sendEmergencyCommand({ emergencyQueue }: Ports, body: EmergencyCommand, id: string): Promise<void> {
  return emergencyQueue.send([{ body, group: id, deduplicationId: id }]);
}

/** The queue drops the repeats of one half pass. For the whole site that bounds both live reads and busy workers. */
export function callWorker(ports: Ports, command: EmergencyCommand): Promise<void> {
  const halfPass = Math.floor((2 * ports.clock.now()) / ports.settings.intervals.leakWatch);
  return sendEmergencyCommand(ports, command, derivedId(command.site ? "" : command.rack, String(halfPass)));
}

export async function listOpenRacks(store: Store): Promise<string[]> {
  const racks = new Set<string>();
  for await (const key of indexedKeys(store, "list", OPEN_LEAKS)) racks.add(rackOfKey(key));
  return [...racks];
}

/** Also raises the alarm for what is overdue. */
export async function checkRack(ports: Ports, rack: string): Promise<RackLeaks & { needsWorker: boolean }> {
  const { clock, settings, log } = ports;
  const leaks = await readRackLeaks(ports, rack);
  const { subjects } = leaks;
  const now = clock.now();
  const overdue = subjects.filter(({ over, stored }) => over[0] && stored && isOverdue(stored.value, settings, now));
  if (overdue.length > 0) log.metric(LEAK_METRICS.notOff, overdue.length);
  return { ...leaks, needsWorker: subjects.some((each) => isDue(each, each.stored?.value, now) || hasNews(each)) };
}

/** A rack without a latch may be missing from `OPEN_LEAKS`, so it gets a command of its own. */
export async function nominate(ports: Ports, rack: string): Promise<void> {
  const { latches, needsWorker } = await checkRack(ports, rack);
  if (needsWorker) await callWorker(ports, { rack, site: latches.length > 0 });
}
