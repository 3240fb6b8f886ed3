// What a check is, and the few ways in which checks state what they expect.
import assert from "node:assert/strict";
import { Code } from "@connectrpc/connect";
import pRetry from "p-retry";
import { NicoError, type NicoErrorClass } from "../shared/nico/errors.ts";
import { type Site, Skipped } from "./site.ts";

export interface Check {
  /** The assumption, as a sentence. */
  name: string;
  /** Whether it sends anything but a read, even a request that should be refused. */
  changes: boolean;
  run(site: Site): Promise<void>;
}

export const reading = (name: string, run: Check["run"]): Check => ({ name, changes: false, run });
export const changing = (name: string, run: Check["run"]): Check => ({ name, changes: true, run });

/** The error that a call ends in, or undefined if it succeeds. */
export function errorOf(call: Promise<unknown>): Promise<NicoError | undefined> {
  return call.then(
    () => undefined,
    (error) => (error instanceof NicoError ? error : Promise.reject(error)),
  );
}

/** The class is checked too, since it is what decides whether Rackwright tries again. */
export async function refused(
  call: Promise<unknown>,
  status: Code,
  words: RegExp = /./,
  errorClass: NicoErrorClass = "permanent",
): Promise<void> {
  const error = await errorOf(call);
  const expected = `Expected ${Code[status]} with ${words}`;
  assert.ok(error, `${expected}, but the call succeeded`);
  const fits = error.status === status && new RegExp(words, "i").test(error.message);
  assert.ok(fits, `${expected}, but got ${error.status ? Code[error.status] : error.code}: ${error.message}`);
  assert.equal(error.errorClass, errorClass, `Rackwright takes this for ${error.errorClass}: ${error.message}`);
}

/** Repeats an assertion about something that NICo or the hardware does in its own time. */
export function eventually<T>(site: Site, assertion: () => Promise<T>): Promise<T> {
  return pRetry(assertion, {
    retries: 10_000,
    minTimeout: 50,
    maxTimeout: 5000,
    factor: 1.5,
    maxRetryTime: site.patience,
    shouldRetry: (error) => !(error instanceof Skipped),
  });
}

/** Well formed, and on no site. */
export const NOWHERE = {
  host: `fm100ht${"v".repeat(51)}0`,
  dpu: `fm100dt${"v".repeat(51)}0`,
  switch: `sw100ns${"v".repeat(51)}0`,
  shelf: `ps100rs${"v".repeat(51)}0`,
  rack: "rackwright-conformance",
  uuid: "00000000-0000-4000-8000-00000000c0f0",
  // From the ranges that are set aside for documentation.
  ip: "192.0.2.254",
  mac: "00:00:5e:00:53:fe",
};
