import { collect } from "../../client/http-client.ts";
import { ago } from "../../client/words.ts";
import { setSummarySchema } from "../../shared/provisioning/views.ts";
import { stateWord, table } from "../frame/format.ts";
import { type Define, examples } from "../frame/options.ts";
import { describeSet } from "../provisioning/describe.ts";
import { readSet } from "../provisioning/follow.ts";

export const defineResources: Define = (command, cli) => {
  const list = command
    .command("list", { isDefault: true })
    .description("List the sets that were applied")
    .action(async () => {
      const items = await collect((await cli.api()).list("/v1/resources", setSummarySchema));
      cli.result({ items }, () =>
        table(
          items,
          {
            set: ({ name }) => name,
            state: ({ state }) => stateWord(state),
            requested: ({ requestedAt }) => ago(requestedAt),
            note: ({ error, waitingOn }) => error?.message ?? (waitingOn && `Waiting on ${waitingOn}`),
          },
          "Nothing is provisioned. Start with: rackwright apply -f FILE",
        ),
      );
    });
  examples(list, "resources list --json");

  const show = command
    .command("show")
    .description("Show a set's outputs, and how NICo has drifted from it")
    .argument("<set>", "the set's name")
    .action(async (name: string) => {
      const set = await readSet(cli, name);
      cli.result(set, () => describeSet(set));
    });
  examples(show, "resources show training");
  examples(command, "resources", "resources show training");
};
