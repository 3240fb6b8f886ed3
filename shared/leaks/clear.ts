// A person clears a latch. It lifts the guards and powers nothing on.
import { listComponents, resolveComponent } from "../inventory/components/components.ts";
import { refreshNodeRecords } from "../inventory/components/refresh-node-records.ts";
import { foldRef } from "../inventory/components/refs.ts";
import { storedAlike } from "../inventory/keys.ts";
import {
  type Clear,
  isSamePlace,
  LATCH_PARTITION,
  type Latch,
  latchKey,
  latchOver,
  type Place,
  type RackLatches,
  rackLatches,
} from "../inventory/latches/latches.ts";
import { normaliseMac } from "../inventory/names.ts";
import { ComponentError } from "../managers/errors.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import { NicoError } from "../nico/errors.ts";
import { toTimestamp } from "../platform/clock.ts";
import { conflict, notFound, RequestError } from "../platform/errors.ts";
import { flushOutbox, newEvent } from "../platform/outbox.ts";
import type { Store } from "../platform/ports.ts";
import { latchJudge } from "./dryness.ts";
import { latchFields } from "./latch.ts";
import { allSettledOrThrow } from "./settle.ts";
import type { Basis, ClearResult } from "./views.ts";

const CLEARS_KEPT = 40;

export interface ClearRequest {
  ref: string;
  by: string;
  reason: string;
  dryRun: boolean;
}

interface Choice {
  record: RackLatches;
  latches: Latch[];
  /** Absent when the whole rack is meant. */
  origin?: Place;
}

/** A rack stands for all its latches, and a component for those that began in its place, whoever was there then. */
async function choose(store: Store, ref: string): Promise<Choice> {
  const shown = JSON.stringify(ref.slice(0, 100));
  const component = await resolveComponent(store, ref).catch((error) => {
    if (error instanceof RequestError) return undefined;
    throw error;
  });
  const records = await rackLatches.all(store, LATCH_PARTITION);
  const choices = records.flatMap((record): Choice[] => {
    const isMeant = ({ id, origin }: Latch): boolean => {
      if (id === ref || !origin) return id === ref;
      if (component?.rack === record.rack && isSamePlace(origin, component)) return true;
      return origin.id === normaliseMac(ref) || (!component && foldRef(origin.name) === foldRef(ref));
    };
    const named = record.latches.filter(isMeant);
    return [
      { record, latches: record.rack === ref ? record.latches : [] },
      { record, latches: named, origin: named[0]?.origin },
    ].filter(({ latches }) => latches.length > 0);
  });
  const [choice, ...others] = choices;
  if (choice && others.length === 0) return choice;
  if (choice) {
    const ids = choices.flatMap(({ record, latches }) => latches.map(({ id }) => `${id} in ${record.rack}`));
    throw new RequestError(409, "ambiguous_ref", `${shown} names several latches. Use an id: ${ids.join(", ")}`);
  }
  const over = component && latchOver(records.find(({ rack }) => rack === component.rack)?.latches ?? [], component);
  if (!component || !over) throw notFound(`No leak latch belongs to ${shown}`);
  const source = over.origin ? `${over.origin.name} (${over.origin.id})` : `rack ${component.rack}`;
  throw conflict(`${component.name} is latched by the leak in ${source}. Clear that instead.`);
}

/** A lasting leak is otherwise never written again, so the clear could not tell that it had come back. */
async function announce(store: Store, { record, latches }: Choice, clearingAt: number): Promise<Latch[]> {
  const announced = latches.map((latch) => ({ ...latch, clearingAt }));
  const stamp = (latch: Latch): Latch => (latches.some(({ id }) => id === latch.id) ? { ...latch, clearingAt } : latch);
  await rackLatches.update(store, latchKey(record.rack), (now) => now && { ...now, latches: now.latches.map(stamp) });
  return announced;
}

export async function clearLeak(ports: SitePorts, { ref, by, reason, dryRun }: ClearRequest): Promise<ClearResult> {
  const { store, clock, log } = ports;
  const choice = await choose(store, ref);
  const { record, origin } = choice;
  const { rack } = record;
  // The clear answers only for what was reported before NICo is asked.
  const at = clock.now();
  const latches = dryRun ? choice.latches : await announce(store, choice, at);
  const judge = latchJudge(ports, record, await listComponents(store, rack));
  const judged = await allSettledOrThrow(
    latches.map(async (latch) => {
      const grounds = await judge(latch);
      const basis: Basis = grounds === "unproven" ? "no_sensor" : grounds;
      return { ...latchFields(rack, latch), basis, unproven: grounds === "unproven" };
    }),
  ).catch((error) => {
    if (!(error instanceof NicoError || error instanceof ComponentError)) throw error;
    const message = `NICo could not say whether the leak is over, so nothing was cleared. ${error.message}`;
    throw new RequestError(503, "nico_unreachable", message);
  });

  const cleared = judged.map((latch) => ({ ...latch, clearedBy: by, reason, clearedAt: toTimestamp(clock.now()) }));
  const others = (current: RackLatches): Latch[] =>
    current.latches.filter(({ id }) => !latches.some((latch) => latch.id === id));
  const result = (current: RackLatches): ClearResult => ({
    ...{ dryRun, cleared },
    remaining: others(current).map((latch) => latchFields(rack, latch)),
  });
  if (dryRun) return result(record);

  const stored = await rackLatches.update(store, latchKey(rack), (current) => {
    const isAsJudged = (latch: Latch): boolean => current?.latches.some((now) => storedAlike(now, latch)) ?? false;
    if (!current || !latches.every(isAsJudged)) {
      throw conflict(
        "The leak was reported again, or cleared by someone else, while NICo was being asked. Look again.",
      );
    }
    const eventIds = latches.flatMap((latch) => latch.eventIds ?? []);
    const clear: Clear = {
      origin,
      at,
      by,
      reason,
      eventIds,
      unproven: judged.some(({ unproven }) => unproven),
    };
    const earlier = (current.clears ?? []).filter((each) => origin && each.origin?.id !== origin.id);
    return {
      rack,
      latches: others(current),
      clears: [...earlier, clear].slice(-CLEARS_KEPT),
      outbox: [...current.outbox, ...cleared.map((each) => newEvent("Leak Cleared", `${each.latchId}.cleared`, each))],
    };
  });
  log.info("A leak latch was cleared", { rack, by, reason, latches: latches.map(({ id }) => id) });
  if (stored) await flushOutbox(ports, rackLatches, latchKey(rack), stored.value);
  await refreshNodeRecords(ports, rack);
  return result(stored?.value ?? record);
}
