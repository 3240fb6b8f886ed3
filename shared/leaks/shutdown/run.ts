// An emergency command names only a rack. The worker does whatever is due there, to all components side by side, so a
// command may be repeated, late or redriven at no risk.

import { z } from "zod";
import { suppliesPower } from "../../hardware/types.ts";
import { type Component, isManaged, type ManagedComponent } from "../../inventory/components/components.ts";
import { ComponentError } from "../../managers/errors.ts";
import { only } from "../../managers/locator.ts";
import type { Presence } from "../../managers/observation.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { derivedId, newId } from "../../platform/ids.ts";
import type { Ports } from "../../platform/ports.ts";
import { LEAK_METRICS } from "../constants.ts";
import { sendEmergencyCommand } from "../latch.ts";
import { allSettledOrThrow } from "../settle.ts";
import { begin, isDue, isOverdue } from "./decide.ts";
import {
  isNewLeak,
  owesNothing,
  readRackLeaks,
  type Shutdown,
  type Subject,
  shutdownKey,
  shutdowns,
} from "./record.ts";
import { reportShutdowns } from "./report.ts";
import { orFailure, Superseded, Visit } from "./visit.ts";

const commandSchema = z.object({ rack: z.string().min(1).max(256) });

/** Queues a command if anything is due in the rack. Returns how many latches the rack has. */
export async function nominate(ports: Ports, rack: string): Promise<number> {
  const { clock, settings, log } = ports;
  const { latches, subjects } = await readRackLeaks(ports, rack);
  const now = clock.now();
  const overdue = subjects.filter(({ over, stored }) => over[0] && stored && isOverdue(stored.value, settings, now));
  if (overdue.length > 0) log.metric(LEAK_METRICS.notOff, overdue.length);
  const hasNews = ({ stored }: Subject): boolean => stored?.value.operations.some(({ result }) => result) ?? false;
  if (subjects.some((subject) => isDue(subject, subject.stored?.value, now) || hasNews(subject))) {
    // The queue drops the repeats of one half pass, such as the sweeper's for each component.
    const halfPass = Math.floor((2 * now) / settings.intervals.leakWatch);
    await sendEmergencyCommand(ports, rack, derivedId(rack, String(halfPass)));
  }
  return latches.length;
}

const sendsFirst = ({ over }: Subject, shutdown: Shutdown | undefined): boolean =>
  over.length > 0 && (isNewLeak(over, shutdown) || shutdown?.unsent === true);

/** A new leak does not wait for a visit that an older one began. Undefined means that another worker came first. */
async function claim({ store, clock, settings }: Ports, subject: Subject): Promise<Shutdown | undefined> {
  const { component, over, stored } = subject;
  const token = newId(clock);
  const take = (current: Shutdown | undefined): Shutdown | undefined => {
    const now = clock.now();
    if (!isDue(subject, current, now)) return undefined;
    const taken = component && over[0] && isNewLeak(over, current) ? begin(component, over[0], current, now) : current;
    const { nicoCall, freshRead } = settings.timeouts;
    const nextAt = now + nicoCall + (sendsFirst(subject, current) ? 0 : freshRead);
    // If this visit dies, nobody knows whether it sent, so the next one reads first.
    const lapsed = taken?.claim === undefined ? taken?.lapsed : true;
    return taken && { ...taken, latchIds: over.map(({ id }) => id), claim: token, nextAt, unsent: false, lapsed };
  };
  const first = take(stored?.value);
  if (!first) return undefined;
  if (await shutdowns.write(store, first, stored)) return first;
  // Tried again after mere bookkeeping, but not after a rival has begun a shutdown or sent its force-off.
  const retried = await shutdowns.update(store, shutdownKey(first), (current) =>
    current?.since === stored?.value.since && current?.sentAt === stored?.value.sentAt ? take(current) : undefined,
  );
  return retried?.value.claim === token ? retried.value : undefined;
}

/** Each is found alone, so that none waits for another. Those with no id to start from share a site-wide search. */
function locateEach(
  { managers }: SitePorts,
  components: ManagedComponent[],
): Map<string, Promise<Presence | ComponentError>> {
  const located = new Map<string, Promise<Presence | ComponentError>>();
  for (const component of components) {
    if (located.has(component.id)) continue;
    const group = component.nicoId ? [component] : components.filter((c) => !c.nicoId && c.type === component.type);
    const found = managers.get(component.type).locateAll(group);
    for (const [index, { id }] of group.entries()) {
      const presence = orFailure(found.then((all) => only(all.slice(index))));
      // Nobody awaits it if the claim is lost.
      presence.catch(() => {});
      located.set(id, presence);
    }
  }
  return located;
}

async function whenUnsupplied({ managers, clock }: SitePorts, members: Component[]): Promise<number | undefined> {
  const begunAt = clock.now();
  const shelves = members.filter(suppliesPower);
  const isOff = async (shelf: Component): Promise<boolean> => {
    const seen = isManaged(shelf) && (await orFailure(managers.get(shelf.type).observe(shelf, { fresh: true })));
    return seen !== false && !(seen instanceof ComponentError) && seen.power.state === "off";
  };
  // In a running rack the first shelf settles it.
  const [first, ...others] = shelves;
  return first && (await isOff(first)) && (await Promise.all(others.map(isOff))).every(Boolean) ? begunAt : undefined;
}

export async function runEmergencyCommand(body: unknown, ports: SitePorts): Promise<void> {
  const { store, clock } = ports;
  const { rack } = commandSchema.parse(body);
  const readAt = clock.now();
  const { members, subjects } = await readRackLeaks(ports, rack);
  // A shutdown that began during the reads may belong to a latch that they missed.
  const due = subjects
    .filter(({ stored }) => (stored?.value.since ?? readAt) <= readAt)
    .filter((subject) => isDue(subject, subject.stored?.value, clock.now()));
  let supply: Promise<number | undefined> | undefined;
  const around = { readAt, unsuppliedAt: () => (supply ??= whenUnsupplied(ports, members)) };

  // NICo is asked where they are while the claims are being written.
  const urgent = due.filter((subject) => sendsFirst(subject, subject.stored?.value));
  const located = locateEach(
    ports,
    urgent.flatMap(({ component }) => component ?? []),
  );
  const visit = async ({ component, over }: Subject, claimed: Promise<Shutdown | undefined>): Promise<void> => {
    const shutdown = await claimed;
    if (!shutdown) return;
    await new Visit(ports, shutdown, component, over, around).run(located.get(shutdown.target.id)).catch((error) => {
      if (!(error instanceof Superseded)) throw error;
    });
  };
  const isSpent = ({ over, stored }: Subject): boolean => over.length === 0 && !!stored && owesNothing(stored.value);
  const claims = due
    .filter((subject) => !isSpent(subject))
    .map((subject) => ({ subject, claimed: claim(ports, subject) }));

  const begun = async (): Promise<string[]> => {
    const claimed = await allSettledOrThrow(claims.map((each) => each.claimed));
    const ids = claimed.flatMap((shutdown) => shutdown?.operations.filter(({ at }) => at >= readAt) ?? []);
    return ids.map(({ id }) => id);
  };
  await allSettledOrThrow<unknown>([
    ...claims.map(({ subject, claimed }) => visit(subject, claimed)),
    ...due
      .filter(isSpent)
      .map(async ({ stored }) => stored && store.delete(shutdownKey(stored.value), stored.revision)),
    begun().then((ids) => (ids.length > 0 ? reportShutdowns(ports, rack, ids) : undefined)),
  ]);
  await reportShutdowns(ports, rack, []);
}
