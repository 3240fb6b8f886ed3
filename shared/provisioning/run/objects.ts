// Making and removing things in NICo, where no create may be taken for done or for undone on its answer alone.
import { NicoError, unlessNotFound } from "../../nico/errors.ts";
import type { Clock } from "../../platform/clock.ts";
import { type Find, isBroken, isGoing, type Sighting, type Sightings } from "../observe.ts";
import type { NicoObject, ResourceSet } from "../set.ts";
import { type Run, type Waiting, WorkFailed } from "./run.ts";

export const CHANGES_AT_ONCE = 16;
/** A create that got no answer is believed lost after this many call deadlines. */
const DOUBT_IN_CALLS = 3;
const NAMED_IN_A_WAIT = 3;

export interface Kind<T extends NicoObject> {
  list(set: ResourceSet): T[];
  store(objects: T[]): Partial<ResourceSet>;
  /** Such as "the VPC of fabric". */
  label(object: T): string;
  find: Find;
  /** Takes the outputs from what NICo shows. */
  learn(object: T, sighting: Sighting): T;
  isReady(sighting: Sighting): boolean;
  remove(run: Run, object: T): Promise<unknown>;
}

export function planned(clock: Clock, resource: string, digest: string): NicoObject {
  const digit = (base: number, least = 0): string => (least + Math.floor(clock.random() * base)).toString(16);
  const id = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark) =>
    mark === "x" ? digit(16) : digit(4, 8),
  );
  return { id, resource, digest, phase: "planned", doomed: false };
}

export function waitFor(what: string, items: readonly string[]): Waiting {
  const more = items.length > NAMED_IN_A_WAIT ? `, and ${items.length - NAMED_IN_A_WAIT} more` : "";
  return items.length === 0 ? undefined : `${what} ${items.slice(0, NAMED_IN_A_WAIT).join(", ")}${more}`;
}

export function* inGroups<T>(items: readonly T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += CHANGES_AT_ONCE) yield items.slice(start, start + CHANGES_AT_ONCE);
}

/** The set's objects of a kind, with these in place of their earlier selves. */
export function replacing<T extends NicoObject>(run: Run, kind: Kind<T>, changed: readonly T[]): Partial<ResourceSet> {
  return kind.store(kind.list(run.set).map((object) => changed.find(({ id }) => id === object.id) ?? object));
}

/** Lets every call end, so that none is still on its way when the caller acts on a failure. */
export async function sendAll<T>(items: readonly T[], send: (item: T) => Promise<unknown>): Promise<Map<T, NicoError>> {
  const errors = new Map<T, NicoError>();
  const results = await Promise.allSettled(items.map(send));
  for (const [index, result] of results.entries()) {
    if (result.status === "fulfilled") continue;
    if (!(result.reason instanceof NicoError)) throw result.reason;
    errors.set(items[index] as T, result.reason);
  }
  return errors;
}

/** A refusal ends the work, and names what was refused. Any other error is waited out. */
export function raise<T extends NicoObject>(kind: Kind<T>, verb: string, errors: Iterable<[T, NicoError]>): void {
  const all = [...errors];
  const [object, error] = all.find(([, { errorClass }]) => errorClass === "permanent") ?? all[0] ?? [];
  if (!object || !error) return;
  if (error.errorClass !== "permanent") throw error;
  throw new WorkFailed(error.code, `Could not ${verb} ${kind.label(object)}. ${error.message}`);
}

/** Looks objects up, and stores what is new of them. */
async function refresh<T extends NicoObject>(run: Run, kind: Kind<T>, objects: readonly T[]): Promise<Sightings> {
  const seen = await kind.find(run.ports.nico, objects);
  const changed = objects.flatMap((object) => {
    const sighting = seen.get(object.id);
    if (!sighting) return [];
    const phase = object.phase === "ready" || kind.isReady(sighting) ? "ready" : "made";
    const learnt: T = { ...kind.learn(object, sighting), phase, sentAt: undefined };
    return JSON.stringify(learnt) === JSON.stringify(object) ? [] : [learnt];
  });
  if (changed.length > 0) await run.progress(replacing(run, kind, changed));
  return seen;
}

/** Reads before the create and after it. Sending an id twice is safe: NICo refuses the second, and the read tells. */
async function create<T extends NicoObject>(
  run: Run,
  kind: Kind<T>,
  group: T[],
  send: (object: T) => Promise<unknown>,
): Promise<void> {
  const sending = group.map((object) => ({ ...object, sentAt: run.ports.clock.now() }));
  await run.save(replacing(run, kind, sending));
  const errors = await sendAll(group, send);
  // These were certainly not made by this call, so they are in no more doubt than they were before it.
  const undone = group.filter((object) => errors.has(object) && errors.get(object)?.errorClass !== "unknown");
  const seen = await refresh(run, kind, sending);
  const isAbsent = ({ id }: T): boolean => !seen.has(id);
  if (undone.some(isAbsent)) await run.save(replacing(run, kind, undone.filter(isAbsent)));
  raise(
    kind,
    "create",
    [...errors].filter(([object]) => isAbsent(object)),
  );
}

/** Which of the absent objects can be created now, how, and what the rest wait on. */
export type Prepare<T> = (absent: T[]) => Promise<{ now: T[]; send(object: T): Promise<unknown>; waiting?: Waiting }>;

/** Has NICo hold every object of a kind that is not doomed, and waits until each is ready. */
export async function make<T extends NicoObject>(run: Run, kind: Kind<T>, prepare: Prepare<T>): Promise<Waiting> {
  const wanted = (): T[] => kind.list(run.set).filter(({ doomed }) => !doomed);
  const unready = (): T[] => wanted().filter(({ phase }) => phase !== "ready");
  const objects = unready();
  const seen = await refresh(run, kind, objects);
  for (const object of objects) {
    const sighting = seen.get(object.id);
    const again = "Apply again to replace it";
    if (isBroken(sighting)) {
      throw new WorkFailed("nico_failed", `NICo reports ${kind.label(object)} as ${sighting?.state}. ${again}`);
    }
    if (isGoing(sighting) && (sighting || object.phase !== "planned")) {
      throw new WorkFailed("deleted_elsewhere", `Someone else has deleted ${kind.label(object)}. ${again}`);
    }
  }
  const absent = objects.filter(({ id }) => !seen.has(id));
  const prepared = absent.length > 0 ? await prepare(absent) : undefined;
  if (prepared) for (const group of inGroups(prepared.now)) await create(run, kind, group, prepared.send);
  const describe = (object: T): string => {
    const obstacle = seen.get(object.id)?.obstacle;
    return obstacle ? `${kind.label(object)} (${obstacle})` : kind.label(object);
  };
  return prepared?.waiting ?? waitFor("NICo to ready", unready().map(describe));
}

/** Removes doomed objects. One is forgotten only when NICo has been seen without it, and no create can still arrive. */
export async function remove<T extends NicoObject>(
  run: Run,
  kind: Kind<T>,
  which = (_: T): boolean => true,
): Promise<Waiting> {
  const { nico, clock, settings } = run.ports;
  const doomed = kind.list(run.set).filter((object) => object.doomed && which(object));
  const readAt = clock.now();
  const seen = await kind.find(nico, doomed);
  for (const group of inGroups(doomed.filter(({ id }) => !isGoing(seen.get(id))))) {
    const removing = group.map((object): T => ({ ...object, phase: "removing", sentAt: undefined }));
    await run.save(replacing(run, kind, removing));
    const errors = await sendAll(group, (object) => unlessNotFound(kind.remove(run, object)));
    // What NICo refused to remove is still whole, and a later declaration may keep it.
    const refused = group.filter((object) => errors.get(object)?.errorClass === "permanent");
    if (refused.length > 0) await run.save(replacing(run, kind, refused));
    raise(kind, "delete", errors);
  }
  const inDoubt = ({ sentAt }: T): boolean =>
    sentAt !== undefined && readAt < sentAt + DOUBT_IN_CALLS * settings.timeouts.nicoCall;
  const gone = new Set(doomed.filter((object) => !seen.has(object.id) && !inDoubt(object)).map(({ id }) => id));
  if (gone.size > 0) await run.progress(kind.store(kind.list(run.set).filter(({ id }) => !gone.has(id))));
  return waitFor("NICo to delete", doomed.filter(({ id }) => !gone.has(id)).map(kind.label));
}

/** How an object is named and labelled in NICo, so that a person there can tell whose it is. */
export function metadataOf({ name: set }: ResourceSet, name: string, labels: Record<string, string> = {}) {
  const all = Object.entries({ ...labels, rackwright: set }).map(([key, value]) => ({ key, value }));
  return { name: `${set}-${name}`, description: "Managed by Rackwright", labels: all };
}

/** Whatever is not doomed is declared. */
export function declared<T>(value: T | undefined): T {
  if (value === undefined) throw new Error("A set holds something that its declaration does not explain");
  return value;
}
