import { setTimeout as delay } from "node:timers/promises";
import { apiPath } from "../../client/address.ts";
import { type ApplyResult, isBusy, type SetView, setViewSchema } from "../../shared/provisioning/views.ts";
import type { Cli } from "../frame/cli.ts";
import { CliError, EXIT, interrupted, toCliError } from "../frame/errors.ts";
import { shellWord, styled } from "../frame/text.ts";
import { describeSet } from "./describe.ts";

const POLL_MS = { first: 200, longest: 5000 };

export const setPath = (name: string): string => apiPath`/v1/resources/${name}`;

export async function readSet(cli: Cli, name: string): Promise<SetView> {
  return (await cli.api()).request({ path: setPath(name), reply: setViewSchema });
}

async function untilSettled(cli: Cli, accepted: SetView): Promise<SetView> {
  const startedAt = Date.now();
  let set = accepted;
  while (isBusy(set)) {
    const pause = Math.min(POLL_MS.longest, POLL_MS.first + (Date.now() - startedAt) / 10);
    await delay(pause, undefined, { signal: cli.signal });
    const { waitingOn } = set;
    set = await readSet(cli, set.name);
    if (set.generation !== accepted.generation) {
      throw new CliError(`A later request, by ${set.requestedBy}, has taken the place of this one`, {
        code: "superseded",
      });
    }
    if (set.waitingOn && set.waitingOn !== waitingOn) cli.say(styled("dim", `Waiting on ${set.waitingOn}`));
  }
  return set;
}

/** Waits for the work that a request began, unless told not to, and prints where the set stands. */
export async function follow(cli: Cli, result: ApplyResult, { wait }: { wait: boolean }): Promise<void> {
  const { set: accepted } = result;
  if (!accepted) throw new CliError("The API accepted the request, and did not say what became of it");
  const hints = [`See where it stands: rackwright resources show ${shellWord(accepted.name)}`];
  const set = wait
    ? await untilSettled(cli, accepted).catch((error) => {
        throw cli.signal.aborted
          ? interrupted("Stopped watching. The work goes on.", { hints })
          : toCliError(error, { hints });
      })
    : accepted;
  if (set.state === "failed") cli.exitStatus = EXIT.failed;
  cli.result({ ...result, set }, () => ["", ...describeSet(set), ...(isBusy(set) ? ["", ...hints] : [])]);
}
