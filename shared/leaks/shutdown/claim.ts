// A claim gives one visit a component for a while, which keeps repeated and rival commands apart.
import { newId } from "../../platform/ids.ts";
import type { Ports } from "../../platform/ports.ts";
import { begin, isDue } from "./decide.ts";
import { isNewLeak, type Shutdown, type Subject, shutdownKey, shutdowns } from "./record.ts";

export const sendsFirst = ({ over }: Subject, shutdown: Shutdown | undefined): boolean =>
  over.length > 0 && (isNewLeak(over, shutdown) || shutdown?.unsent === true);

/** A new leak does not wait for a visit that an older one began. Undefined means that another worker came first. */
export async function claim(
  { store, clock, settings }: Ports,
  subject: Subject,
  unlisted?: boolean,
): Promise<Shutdown | undefined> {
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
    return (
      taken && { ...taken, latchIds: over.map(({ id }) => id), claim: token, nextAt, unsent: false, lapsed, unlisted }
    );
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
