import pMap from "p-map";
import { ComponentError, type ErrorClass } from "../shared/managers/errors.ts";
import type { Presence, StartedUpdate } from "../shared/managers/observation.ts";
import type { KnownTarget, Manager } from "../shared/managers/primitives.ts";
import { hasUndo, type Undo } from "../shared/managers/undo.ts";
import type { NicoClient } from "../shared/nico/client.ts";
import type { Clock } from "../shared/platform/clock.ts";
import type { Pacer } from "./pacer.ts";

export interface Loop {
  manager: Manager;
  nico: NicoClient;
  clock: Clock;
  pacer: Pacer;
}

export type Target = KnownTarget & { receipt?: string };
/** A BMC MAC in any usual spelling, alone or with hints. An earlier answer will do. */
export type TargetInput = string | Target;

export interface Failure {
  class: ErrorClass;
  code: string;
  message: string;
}

/** What a read found of one component, or why it could not. */
export type Answer<T> =
  (T & { id: string; error?: undefined }) | ({ [Key in keyof T]?: unknown } & { id: string; error: Failure });

export interface Result {
  id: string;
  /** `done` and `unchanged` were observed. `accepted` only says that NICo took the request. */
  outcome: "done" | "unchanged" | "accepted" | "unconfirmed" | "refused" | "failed";
  error?: Failure;
  note?: string;
  /** What still stands in NICo. Pass it to the manager's `undo`. */
  undo?: Undo;
  receipt?: string;
  /** Pass the result as a target, and the update stays guarded even if NICo forgets it. */
  startedUpdate?: StartedUpdate;
}

/** A guard said no, and nothing was sent. */
export class Refusal extends ComponentError {
  constructor(code: string, message: string) {
    super("permanent", code, message);
  }
}

/** A rack's worth. It bounds the calls in flight to NICo. */
const CONCURRENCY = 36;
const CLEAN_UP_WAITS_MS = [1_000, 5_000, 15_000];

function toFailure(error: unknown): Failure {
  if (!(error instanceof ComponentError)) throw error;
  return { class: error.errorClass, code: error.code, message: error.message };
}

export function toResult(id: string, error: unknown): Result {
  const failure = toFailure(error);
  const outcome = error instanceof Refusal ? "refused" : failure.class === "unknown" ? "unconfirmed" : "failed";
  return { id, outcome, error: failure };
}

function toTarget<T extends { id: string }>(input: string | T): (T & Target) | undefined {
  const digits = (typeof input === "string" ? input : input.id).trim().replace(/[:.-]/g, "").toLowerCase();
  if (!/^[0-9a-f]{12}$/.test(digits)) return undefined;
  const id = digits.replace(/..(?!$)/g, "$&:");
  return (typeof input === "string" ? { id } : { ...input, id }) as T & Target;
}

export const validTargets = <T extends { id: string }>(inputs: readonly (string | T)[]): (T & Target)[] =>
  inputs.flatMap((input) => toTarget(input) ?? []);

/** Runs `work` once for each distinct component, side by side, and answers for every input in order. */
function forEach<T extends { id: string }, Reply>(
  inputs: readonly (string | T)[],
  work: (target: T & Target) => Promise<Reply>,
  onError: (id: string, error: unknown) => Reply,
): Promise<Reply[]> {
  const begun = new Map<string, Promise<Reply>>();
  const answer = (input: string | T): Reply | Promise<Reply> => {
    const target = toTarget(input);
    if (!target) {
      const error = new ComponentError("permanent", "invalid_target", "A component's id must be its BMC MAC address");
      return onError(typeof input === "string" ? input : input.id, error);
    }
    const reply = begun.get(target.id) ?? work(target).catch((error) => onError(target.id, error));
    begun.set(target.id, reply);
    return reply;
  };
  return pMap(inputs, answer, { concurrency: CONCURRENCY });
}

export function changeEach<T extends { id: string } = Target>(
  inputs: readonly (string | T)[],
  change: (target: T & Target) => Promise<Result>,
): Promise<Result[]> {
  return forEach(inputs, change, toResult);
}

export function readEach<T>(
  inputs: readonly TargetInput[],
  read: (target: Target) => Promise<Answer<T>>,
): Promise<Answer<T>[]> {
  return forEach<Target, Answer<T>>(inputs, read, (id, error) => ({ id, error: toFailure(error) }));
}

/**
 * Asks one batched question about all valid inputs. The function that it returns gives each component its answer, or
 * throws what the question threw.
 */
export function batched<T extends Presence>(
  inputs: readonly TargetInput[],
  ask: (targets: Target[]) => Promise<T[]>,
): (target: Target) => Promise<T> {
  let answers: Promise<Map<string, T>> | undefined;
  return async ({ id }) => {
    answers ??= ask(validTargets(inputs)).then((all) => new Map(all.map((each) => [each.id, each])));
    const answer = (await answers).get(id);
    if (!answer) throw new Error(`No answer for ${id}`);
    return answer;
  };
}

/** Undoes our changes. What NICo will not let go of is handed to the caller, never dropped. */
export async function cleanUp({ manager, clock }: Loop, target: Target, undo: Undo, result: Result): Promise<Result> {
  if (!hasUndo(undo)) return result;
  for (let tries = 0; ; tries++) {
    try {
      await manager.undo(target, undo);
      return result;
    } catch (error) {
      const failure = toFailure(error);
      const wait = CLEAN_UP_WAITS_MS[tries];
      if (wait === undefined || failure.class === "permanent") {
        const note = `Changes in NICo could not be undone; pass \`undo\` to the manager. ${failure.message}`;
        return { ...result, undo, note: result.note ? `${result.note}. ${note}` : note };
      }
      await clock.sleep(wait);
    }
  }
}
