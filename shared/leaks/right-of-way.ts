// Says which racks have force-offs still to send, so that all other leak work, in any function, can let those go first.
// It only orders work. An entry that is lost, late or unreadable keeps no force-off from being sent.
import { z } from "zod";
import { Collection, type Stored } from "../platform/collection.ts";
import { messageOf } from "../platform/errors.ts";
import { newId } from "../platform/ids.ts";
import type { Key, Ports } from "../platform/ports.ts";

// Not in the latches' partition: these are read often, and a latch is thirty times the size.
const PARTITION = "LEAK-SENDING";
const MOST_READ = 500;
const POLL_MS = 250;

const senderSchema = z.object({ id: z.string(), rack: z.string(), until: z.number() });
type Sender = z.infer<typeof senderSchema>;

const senderKey = ({ id }: Sender): Key => ({ pk: PARTITION, sk: id });

const senders = new Collection<Sender>({
  kind: "leak-sending",
  schemaVersion: 1,
  schema: senderSchema,
  key: senderKey,
  expiresAt: ({ until }) => until,
});

/** Half of a claim, so that a visit that gives way still holds its component afterwards. */
const longestWait = ({ settings }: Ports): number => settings.timeouts.nicoCall / 2;

function orWarn<T>({ log }: Ports, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error) => {
    log.warn("Leak work goes on without knowing what should go first", { error: messageOf(error) });
    return undefined;
  });
}

export async function claimRightOfWay(ports: Ports, rack: string): Promise<void> {
  const { store, clock } = ports;
  await orWarn(ports, senders.write(store, { id: newId(clock), rack, until: clock.now() + longestWait(ports) }));
}

export type Sending = readonly Stored<Sender>[];

export async function readSending(ports: Ports): Promise<Sending> {
  const read = async (): Promise<Sending> =>
    senders.pick((await ports.store.query(PARTITION, { descending: true, limit: MOST_READ })).items);
  return ((await orWarn(ports, read())) ?? []).filter(({ value }) => value.until > ports.clock.now());
}

export const countOtherRacks = (sending: Sending, rack: string): number =>
  new Set(sending.map(({ value }) => value.rack).filter((other) => other !== rack)).size;

export const mustGiveWay = async (ports: Ports, rack: string): Promise<boolean> =>
  countOtherRacks(await readSending(ports), rack) > 0;

export async function releaseRightOfWay(ports: Ports, sending: Sending, rack: string): Promise<void> {
  const own = sending.filter(({ value }) => value.rack === rack);
  await orWarn(ports, Promise.all(own.map(({ value, revision }) => ports.store.delete(senderKey(value), revision))));
}

/** Waits until no rack has force-offs to send, or for `longestWait`. Returns whether another rack had. */
export async function giveWay(ports: Ports, rack: string): Promise<boolean> {
  const { clock } = ports;
  const end = clock.now() + longestWait(ports);
  for (let metOthers = false; ; await clock.sleep(POLL_MS)) {
    const sending = await readSending(ports);
    metOthers ||= countOtherRacks(sending, rack) > 0;
    if (sending.length === 0 || clock.now() >= end) return metOthers;
  }
}
