import { NicoError } from "../nico/errors.ts";
import { ComponentError } from "./errors.ts";
import type { Presence } from "./observation.ts";
import type { Primitives } from "./primitives.ts";

/** What a type of component supplies: the primitives, and the questions that only the loops ask. */
export interface Driver extends Primitives {
  /** Whether NICo would hold this component's update back until its window opens. */
  honoursWindow(presence: Presence): Promise<boolean>;
  /** NICo's own flag, which may be left over from an earlier update. Undefined where there is none. */
  updateComplete(presence: Presence): Promise<boolean | undefined>;
  /** For a type that can have a tenant whom its state does not show yet. Undefined if NICo cannot be asked. */
  isAllocated?(machineId: string): Promise<boolean | undefined>;
}

/** Lets a driver's steps pass the client's errors up, and still keeps the promise that they throw `ComponentError`. */
export function withComponentErrors(driver: Driver): Driver {
  const steps = Object.entries(driver).map(([name, step]) => [
    name,
    (...args: unknown[]): Promise<unknown> => asComponentStep(() => step(...args)),
  ]);
  return Object.fromEntries(steps);
}

export async function asComponentStep<T>(step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    throw error instanceof NicoError ? new ComponentError(error.errorClass, error.code, error.message) : error;
  }
}

/** The id that a change needs. Passing, because NICo may create the record at its next pass. */
export function requireNicoId({ id, nicoId }: Presence, hint = "bring it up first"): string {
  if (nicoId) return nicoId;
  throw new ComponentError("passing", "not_ingested", `NICo has no record of ${id} yet; ${hint}`);
}
