// What a retry and a restore share: each is a new operation, for some components of one that has ended.
import pMap from "p-map";
import type { Component } from "../../inventory/components/components.ts";
import { getRack } from "../../inventory/racks/racks.ts";
import { conflict } from "../../platform/errors.ts";
import type { Store } from "../../platform/ports.ts";
import { READ_AT_ONCE } from "../batches.ts";
import { getSequel, type Operation, requireOperation, type Sequel } from "../operation.ts";
import type { Member, Task } from "../state/task.ts";
import { readSummaries, type Summary } from "../summary.ts";
import { getTask } from "../tasks/store.ts";
import { loadRacks, type RackSelection } from "./targets.ts";

const GONE = "it is no longer in its rack";

/** `earlier` is the same sequel, under way already, or a restore that succeeded. */
export async function beginSequel(
  store: Store,
  sequel: Sequel,
  id: string,
): Promise<{ operation: Operation; earlier?: Operation }> {
  const operation = await requireOperation(store, id);
  if (operation.external) throw conflict(`Operation ${id} is a leak shutdown, which repeats by itself.`);
  if (!operation.finished)
    throw conflict(`Operation ${id} is still ${operation.state}. Cancel it, or wait for its end.`);
  if (operation.error) throw conflict(`Operation ${id} never began: ${operation.error.message} Make a new request.`);
  const earlier = await getSequel(store, sequel, operation);
  // Otherwise a late copy of the request would undo the cancel of its own sequel.
  if (earlier?.finished && (sequel === "retry" || earlier.state !== "succeeded")) {
    const advice = earlier.state === "succeeded" ? ", which succeeded." : ". Retry that one.";
    throw conflict(`Operation ${id} has been ${sequel === "retry" ? "retried" : "restored"} as ${earlier.id}${advice}`);
  }
  return { operation, earlier };
}

export async function readTasks(
  store: Store,
  operation: Operation,
  isWanted: (rack: Summary) => boolean,
): Promise<Task[]> {
  const wanted = (await readSummaries(store, operation)).filter(isWanted);
  return (await pMap(wanted, ({ taskId }) => getTask(store, taskId), READ_AT_ONCE)).filter(
    (task) => task !== undefined,
  );
}

export interface Candidate {
  member: Member;
  task: Task;
}

export interface Chosen {
  racks: RackSelection[];
  leftOut: { id: string; name: string; why: string }[];
}

/** Those of `candidates` that are still in their racks, and for which `whyNot` finds no reason. */
export async function selectAmong(
  store: Store,
  candidates: readonly Candidate[],
  whyNot: (candidate: Candidate, component: Component) => string | undefined,
): Promise<Chosen> {
  const byId = new Map(candidates.map((candidate) => [candidate.member.id, candidate]));
  const reasons = new Map<string, string | undefined>(candidates.map(({ member }) => [member.id, GONE]));
  const names = new Set(candidates.map(({ task }) => task.rack));
  const found = await pMap(names, (name) => getRack(store, name), READ_AT_ONCE);
  const isChosen = (component: Component): boolean => {
    const candidate = byId.get(component.id);
    if (candidate) reasons.set(component.id, whyNot(candidate, component));
    return candidate !== undefined && !reasons.get(component.id);
  };
  const racks = await loadRacks(
    store,
    found.filter((rack) => rack !== undefined),
    isChosen,
  );
  const leftOut = candidates.flatMap(({ member: { id, name } }) => {
    const why = reasons.get(id);
    return why ? { id, name, why } : [];
  });
  return { racks, leftOut };
}

export const isEmpty = ({ racks }: Chosen): boolean => racks.every(({ chosen }) => chosen.length === 0);

export const leftOutWarnings = ({ leftOut }: Chosen): string[] =>
  leftOut.map(({ name, why }) => `${name} would be left out: ${why}.`);
