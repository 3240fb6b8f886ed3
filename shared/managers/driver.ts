import { NicoError } from "../nico/errors.ts";
import { ComponentError } from "./errors.ts";
import type { Presence } from "./observation.ts";
import type { Primitives } from "./primitives.ts";

/** Lets a driver's steps pass the client's errors up, and still keeps the promise that they throw `ComponentError`. */
export function withComponentErrors(driver: Primitives): Primitives {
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
