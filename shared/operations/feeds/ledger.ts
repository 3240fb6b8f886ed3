// What each rack of a feed is committed to. One item holds them all, so one conditional write decides whether a rack fits.
// An entry is never adjusted, only counted afresh: from the rack's records, and the tasks that have reserved on it.
import pMap from "p-map";
import { z } from "zod";
import { drawsPower } from "../../hardware/types.ts";
import { type Component, listComponents } from "../../inventory/components/components.ts";
import { applyObservation } from "../../inventory/components/observations.ts";
import { type Feed, getFeed, supplies } from "../../inventory/feeds/feeds.ts";
import { countedAsOn, wattsOf } from "../../inventory/feeds/load.ts";
import { getRack, type Rack } from "../../inventory/racks/racks.ts";
import { Collection } from "../../platform/collection.ts";
import type { Key, Ports, Store } from "../../platform/ports.ts";
import { READ_AT_ONCE } from "../batches.ts";
import { isFinal } from "../outcomes.ts";
import type { CommandRecord } from "../state/command.ts";
import type { Member, Task } from "../state/task.ts";
import { goalOf } from "../tasks/results.ts";
import { getTask } from "../tasks/store.ts";
import { readTurn } from "../turn.ts";

const holderSchema = z.object({
  rack: z.string(),
  taskId: z.string(),
  /** Its stretch of the feed's ramp, for as long as that has this rate. `leads` is the first of its operation. */
  ramp: z.object({ from: z.number(), until: z.number(), rate: z.number().optional(), leads: z.boolean() }).optional(),
});
export type Holder = z.infer<typeof holderSchema>;

const ledgerSchema = z.object({
  feed: z.string(),
  /** The rack, its watts, and the `serial` at which they were counted. A list, to keep a hall's item small. */
  racks: z.array(z.tuple([z.string(), z.number(), z.number()])),
  holders: z.array(holderSchema),
  serial: z.number(),
  countedAt: z.number().optional(),
  /** The `updatedAt` of the feed for which it was last counted in full. */
  countedFor: z.number().optional(),
});
export type Ledger = z.infer<typeof ledgerSchema>;

export const ledgerKey = (feed: string): Key => ({ pk: `FEED#${feed}`, sk: "LEDGER" });

export const ledgers = new Collection<Ledger>({
  kind: "feed-ledger",
  schemaVersion: 1,
  schema: ledgerSchema,
  key: ({ feed }) => ledgerKey(feed),
});

const emptyLedger = (feed: string): Ledger => ({ feed, racks: [], holders: [], serial: 0 });

export const getLedger = async (store: Store, feed: string): Promise<Ledger> =>
  (await ledgers.get(store, ledgerKey(feed))) ?? emptyLedger(feed);

/** Otherwise it may lack racks or tasks, and its total decides nothing. */
export const isCountedFor = ({ countedFor = 0 }: Ledger, feed: Feed): boolean => countedFor >= feed.updatedAt;

export const committedWatts = ({ racks }: Ledger): number => racks.reduce((sum, [, watts]) => sum + watts, 0);

export const wattsByRack = ({ racks }: Ledger): Map<string, number> =>
  new Map(racks.map(([rack, watts]) => [rack, watts]));

/** Whether a task keeps a component counted although its record says off. */
function isClaimed(task: Task, member: Member, { power }: Component): boolean {
  // A task that began under release ae7cbaa has marked nothing.
  if (member.outcome === "pending")
    return !member.witness && (!!member.load || (!member.held && goalOf(task, member) === "on"));
  const mayBeOn = member.left === "on" || member.left === "unknown";
  return mayBeOn && (power.observedAt ?? 0) <= (task.finishedAt ?? Number.POSITIVE_INFINITY);
}

const mayBeSwitchingOn = ({ feeds, stageTimes, members }: Task): boolean =>
  (feeds !== undefined || stageTimes.length > 0) && members.some(({ load }) => load);

export interface Recount {
  /** The racks to count, by name. One that the feed does not supply, or that is gone, leaves the ledger. */
  racks: readonly string[];
  /** They are all that it supplies and all that it lists. */
  isWhole?: true;
  /** Also looks in each rack's line, for tasks that got under way before the feed supplied it. */
  inFull?: true;
  /** The caller's own task, which counts whether or not it has reserved, and its readings, which may be newer than the records. */
  own?: { task: Task; records?: ReadonlyMap<string, CommandRecord> };
  /** Has the last word on each try. Undefined stores nothing. */
  decide?(next: Ledger): Ledger | undefined;
}

interface Count {
  rack: string;
  /** Of the entry that it was counted against. If that has changed, a task may have come or gone. */
  serial: number | undefined;
  watts: number | undefined;
  taskIds: string[];
}

function withReading(component: Component, record: CommandRecord | undefined): Component {
  const { fresh, seen, begunAt: observedAt } = record?.reading ?? {};
  return fresh && seen && observedAt ? applyObservation(component, seen, { observedAt, source: "bmc" }) : component;
}

async function countRack(
  store: Store,
  rack: Rack,
  holderIds: readonly string[],
  { own, inFull }: Recount,
): Promise<Pick<Count, "watts" | "taskIds">> {
  const running = inFull ? (await readTurn(store, rack.name)).running.map(({ taskId }) => taskId) : [];
  const ids = [...new Set([...holderIds, ...running])].filter((id) => id !== own?.task.id);
  // The tasks first: one that is read as ended has left its readings in the records.
  const found = await Promise.all(ids.map((id) => getTask(store, id)));
  const others = found.filter((task) => task && (holderIds.includes(task.id) || mayBeSwitchingOn(task)));
  const tasks = [...others, own?.task].filter((task) => task !== undefined);
  const components = (await listComponents(store, rack.name)).map((each) =>
    withReading(each, own?.records?.get(each.id)),
  );
  const counted = new Set(countedAsOn(components));
  const off = components.filter((component) => drawsPower(component) && !counted.has(component));
  const holding = tasks.filter((task) => {
    // In closing, a task puts what it left in doubt into the records, and then counts.
    if (task.phase === "closed" || (task === own?.task && task.phase === "closing")) return false;
    const claimed = off.filter((component) =>
      task.members.some((member) => member.id === component.id && isClaimed(task, member, component)),
    );
    for (const component of claimed) counted.add(component);
    return claimed.length > 0 || !isFinal(task.state);
  });
  return { watts: wattsOf(rack, [...counted]), taskIds: holding.map(({ id }) => id) };
}

function withCounts(ledger: Ledger, counts: ReadonlyMap<string, Count>): Ledger {
  const serial = ledger.serial + 1;
  const counted = [...counts.values()];
  const entries = counted.flatMap(({ rack, watts }): Ledger["racks"] =>
    watts === undefined ? [] : [[rack, watts, serial]],
  );
  const holders = counted.flatMap(({ rack, taskIds }) =>
    taskIds.map((taskId) => ledger.holders.find((holder) => holder.taskId === taskId) ?? { rack, taskId }),
  );
  return {
    ...ledger,
    serial,
    racks: [...ledger.racks.filter(([rack]) => !counts.has(rack)), ...entries],
    holders: [...ledger.holders.filter(({ rack }) => !counts.has(rack)), ...holders],
  };
}

const MOST_TRIES = 14;
const LONGEST_PAUSE_MS = 4000;

/** Returns the ledger as it was stored, or as it would have been had `decide` agreed. */
export async function recount(
  { store, clock }: Pick<Ports, "store" | "clock">,
  feed: Feed,
  request: Recount,
  known?: ReadonlyMap<string, Rack>,
): Promise<Ledger> {
  const { racks, isWhole, inFull, decide = (next) => next } = request;
  const counts = new Map<string, Count>();
  for (let tries = 1; tries <= MOST_TRIES; tries++) {
    const stored = await ledgers.read(store, ledgerKey(feed.name));
    const ledger = stored?.value ?? emptyLedger(feed.name);
    const serials = new Map(ledger.racks.map(([rack, , serial]) => [rack, serial]));
    // A caller that read the feed before its last save must neither drop a rack that it supplies now, nor put one back.
    const isOutdated = (ledger.countedFor ?? 0) > feed.updatedAt;
    const latest = (isOutdated && (await getFeed(store, feed.name))) || feed;
    const count = async (name: string): Promise<void> => {
      const rack = known?.get(name) ?? (await getRack(store, name));
      const holderIds = ledger.holders.flatMap((holder) => (holder.rack === name ? holder.taskId : []));
      const found =
        rack && supplies(latest, rack)
          ? await countRack(store, rack, holderIds, request)
          : { watts: undefined, taskIds: [] };
      counts.set(name, { rack: name, serial: serials.get(name), ...found });
    };
    const stale = racks.filter((name) => !counts.has(name) || counts.get(name)?.serial !== serials.get(name));
    await pMap(stale, count, READ_AT_ONCE);

    const counted = { ...withCounts(ledger, counts), countedAt: isWhole ? clock.now() : ledger.countedAt };
    if (inFull && !isOutdated) counted.countedFor = feed.updatedAt;
    const next = decide(counted);
    if (!next || (await ledgers.write(store, next, stored))) return next ?? counted;
    // A lost write costs as much as a won one, and the first racks of a large operation all come at once.
    await clock.sleep(clock.random() * Math.min(50 * 2 ** tries, LONGEST_PAUSE_MS));
  }
  throw new Error(`Too many writers are changing the ledger of feed ${feed.name}`);
}
