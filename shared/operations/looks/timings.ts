// How long this site's hardware takes, learnt from the readings of earlier tasks. It only times reads and looks: a read
// that comes too early costs a second one, and one that comes late costs the wait. It never decides an outcome.
import { z } from "zod";
import { Collection } from "../../platform/collection.ts";
import type { Key, Store } from "../../platform/ports.ts";
import type { Reading } from "../state/command.ts";
import type { Member, Task } from "../state/task.ts";
import type { Look } from "./look.ts";

const KEY: Key = { pk: "TIMINGS", sk: "TIMINGS" };

const siteTimings = new Collection({
  kind: "timings",
  schemaVersion: 1,
  schema: z.object({ timings: z.record(z.string(), z.number()) }),
  key: () => KEY,
});

/** A change that has not shown is next expected this much later. */
const GROWTH = 1.3;
/** Times the `expected` setting. It bounds what one stuck component can teach. */
const LONGEST = 4;
/** Smaller differences are not worth a write that every task would make. */
const NOTABLE = 0.1;

export async function getTimings(store: Store): Promise<Task["timings"]> {
  return (await siteTimings.get(store, KEY))?.timings;
}

/** One try, since a task that wrote first has learnt the same. A task that failed may have met broken hardware. */
export async function keepTimings(store: Store, { timings = {}, state }: Task): Promise<void> {
  if (state !== "succeeded" || Object.keys(timings).length === 0) return;
  const stored = await siteTimings.read(store, KEY);
  const known = stored?.value.timings ?? {};
  const isNews = Object.entries(timings).some(([name, time]) => Math.abs(time - (known[name] ?? 0)) > NOTABLE * time);
  if (isNews) await siteTimings.write(store, { timings: { ...known, ...timings } }, stored);
}

function note({ task }: Look, name: string, time: number): void {
  task.timings = { ...task.timings, [name]: Math.ceil(time) };
}

/** Undefined until a BMC of the site has been read. Another type's time is a better guess than none. */
export const knownReadTime = ({ task }: Look, { type }: Member): number | undefined =>
  task.timings?.[`read ${type}`] ?? task.timings?.read;

export const readTime = (look: Look, member: Member): number =>
  knownReadTime(look, member) ?? look.settings.expected.freshRead;

export function learnReadTime(look: Look, member: Member, { begunAt, endedAt }: Reading): void {
  const took = endedAt - begunAt;
  const time = (took + (knownReadTime(look, member) ?? took)) / 2;
  note(look, `read ${member.type}`, time);
  note(look, "read", time);
}

/** How long after a command of this `name` its change shows. */
export const changeTime = ({ task }: Look, name: string, expected: number): number =>
  Math.min(task.timings?.[name] ?? expected, LONGEST * expected);

/** Takes in a reading that began `after` the command. Repeatable. */
export function learnChangeTime(look: Look, name: string, expected: number, after: number, hasShown: boolean): void {
  const known = changeTime(look, name, expected);
  if (hasShown ? after < known : after * Math.sqrt(GROWTH) >= known)
    note(look, name, hasShown ? after : Math.min(after * GROWTH, LONGEST * expected));
}
