import type { ShedView } from "../../shared/sheds/views.ts";
import type { Cli } from "../frame/cli.ts";
import { interrupted, toCliError } from "../frame/errors.ts";
import { notableResults } from "../operations/describe.ts";
import { endingHeadline, pollUntil, watchOperation } from "../operations/watch.ts";

/** Watches each of a shed's operations, until it no longer sheds. Whatever stops the watch leaves the shed alone. */
export async function followShed(cli: Cli, started: ShedView): Promise<ShedView> {
  const api = await cli.api();
  const { id } = started;
  let shed = started;
  let watched = 0;
  const news = async (): Promise<ShedView | undefined> => {
    const now = await api.shed(id);
    return now.state !== "shedding" || now.operations.length > watched ? now : undefined;
  };
  try {
    while (shed.state === "shedding") {
      for (const operationId of shed.operations.slice(watched)) {
        cli.say(`Operation ${operationId}`);
        const ending = await watchOperation(cli, operationId);
        cli.say(endingHeadline(ending.operation), ...notableResults(operationId, ending.results));
      }
      watched = shed.operations.length;
      cli.say("Waiting for the shed to count its feed again.");
      shed = await pollUntil(news, (lines) => cli.say(...lines), cli.signal);
    }
    return shed;
  } catch (error) {
    const more = { hints: [`See how the shed stands: rackwright sheds show ${id}`], details: { shedId: id } };
    throw cli.signal.aborted ? interrupted(`Stopped watching. Shed ${id} goes on.`, more) : toCliError(error, more);
  }
}
