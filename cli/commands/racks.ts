import pMap from "p-map";
import { collect } from "../../client/http-client.ts";
import { actionText, totalOf } from "../../client/operation-words.ts";
import { ago, pairs, plural } from "../../client/words.ts";
import type { RackView } from "../../shared/api/racks/views.ts";
import { listSome } from "../../shared/operations/outcomes.ts";
import type { Cli } from "../frame/cli.ts";
import { EXIT, hintOn, interrupted, toCliError } from "../frame/errors.ts";
import { fields, section, table } from "../frame/format.ts";
import { type ChangeOptions, changeOptions, type Define, examples } from "../frame/options.ts";
import { type Line, styled } from "../frame/text.ts";
import { keyAndValue, rackNames } from "../operations/request-options.ts";
import { componentsTable } from "./components.ts";

const READS_AT_ONCE = 8;

async function findRack(cli: Cli, name: string): Promise<RackView> {
  return (await cli.api()).rack(name).catch(hintOn(404, "List racks with: rackwright racks"));
}

function conditionsCell({ conditions, leaks }: RackView): Line {
  const holding = conditions.filter(({ status }) => status === "True").map(({ type }) => type);
  const text = holding.join(", ") || "-";
  return leaks.length > 0 ? [styled("red", "LEAK"), holding.length > 0 ? ` ${text}` : ""] : text;
}

function tasksCell({ tasks: { running, waiting } }: RackView): string {
  const queued = waiting.length > 0 ? [`${waiting.length} waiting`] : [];
  return [...running.map(({ action }) => actionText(action)), ...queued].join(", ");
}

async function list(cli: Cli, { label = [] }: { label?: [string, string][] }): Promise<void> {
  const racks = await collect((await cli.api()).racks());
  const items = racks.filter(({ labels }) => label.every(([key, value]) => labels[key] === value));
  cli.result({ items }, () =>
    table(
      items,
      {
        name: ({ name }) => name,
        trays: ({ counts }) => counts.compute ?? 0,
        switches: ({ counts }) => counts.nvswitch ?? 0,
        shelves: ({ counts }) => counts.powershelf ?? 0,
        conditions: conditionsCell,
        tasks: tasksCell,
        labels: ({ labels }) => pairs(labels),
      },
      racks.length > 0 ? "No rack has those labels." : "No racks yet. Add some with: rackwright import FILE",
    ),
  );
}

function rackLines(rack: RackView): Line[] {
  const tasks = (["running", "waiting"] as const).flatMap((state) =>
    rack.tasks[state].map((task) => ({ ...task, state })),
  );
  return [
    ...fields({
      Rack: rack.name,
      Model: [rack.manufacturer, rack.model].filter(Boolean).join(" "),
      Serial: rack.serial,
      Description: rack.description,
      Location: pairs(rack.location),
      Labels: pairs(rack.labels),
      "Power domain": rack.powerDomain ?? "its own",
      "Management power": rack.managementPower,
      "Rack profile": rack.rackProfile,
      Updated: ago(rack.updatedAt),
    }),
    ...section(
      "Leaks",
      rack.leaks.map(({ origin, message, latchedAt }) =>
        styled("red", `${origin ?? "whole rack"}: ${message} (latched ${ago(latchedAt)})`),
      ),
    ),
    ...section(
      "Conditions",
      table(rack.conditions, {
        type: ({ type }) => type,
        status: ({ status }) => status,
        changed: ({ lastTransitionTime }) => ago(lastTransitionTime),
        message: ({ message, reason }) => message || reason,
      }),
    ),
    ...section(
      "Tasks",
      table(tasks, {
        operation: ({ operationId }) => operationId,
        action: ({ action }) => actionText(action),
        state: ({ state }) => state,
        components: ({ componentCount }) => componentCount,
      }),
    ),
  ];
}

async function show(cli: Cli, name: string): Promise<void> {
  const rack = await findRack(cli, name);
  const components = await collect((await cli.api()).components({ rack: rack.name }));
  cli.result({ ...rack, components }, () => [
    ...rackLines(rack),
    ...section("Components", componentsTable(components)),
  ]);
}

async function remove(cli: Cli, names: string[], options: ChangeOptions): Promise<void> {
  const api = await cli.api();
  // Every name is looked up first, so that a slip in one deletes none.
  const racks = await pMap(names, (name) => findRack(cli, name), { concurrency: READS_AT_ONCE });
  const components = racks.reduce((sum, { counts }) => sum + totalOf(counts), 0);
  const what = `${listSome(names, 10)} (${plural(components, "component")})`;
  if (options.dryRun) {
    const blocked = racks.filter(({ leaks, tasks }) => leaks.length + tasks.running.length + tasks.waiting.length > 0);
    const refused = blocked.map(({ name }) => name);
    if (refused.length > 0) cli.exitStatus = EXIT.failed;
    return cli.result({ dryRun: true, racks: names, refused }, () => [
      `Dry run: would delete ${what}.`,
      ...refused.map((name) => `  ${name} would be refused: it has a task or a leak latch.`),
    ]);
  }
  await cli.confirm(`Delete ${what}, with any stored BMC passwords? The hardware is left as it is.`, options);
  const deleted: string[] = [];
  for (const name of names) {
    try {
      if (cli.signal.aborted) throw interrupted();
      await api.deleteRack(name);
    } catch (error) {
      const hints = deleted.length > 0 ? [`Stopped at ${name}, after deleting ${listSome(deleted, 10)}.`] : [];
      throw toCliError(error, { hints, details: { deleted } });
    }
    deleted.push(name);
  }
  cli.result({ deleted }, () => [`Deleted ${what}.`]);
}

export const defineRacks: Define = (racks, cli) => {
  examples(racks.command("list", { isDefault: true }), "racks", "racks --label row=a")
    .description("List racks, with the conditions that hold and their tasks")
    .option("-l, --label <key=value...>", "only racks that have all of these labels", keyAndValue("row=a"))
    .action((options) => list(cli, options));

  examples(racks.command("show"), "racks show r001")
    .description("Show a rack, with its conditions, tasks and components")
    .argument("<name>", "the rack")
    .action((name: string) => show(cli, name));

  const deletion = racks
    .command("delete")
    .description("Forget racks. The hardware and NICo's records are left as they are")
    .argument("<names...>", "racks, as in r001 or 'r[001-020]'", rackNames)
    .action((names: string[], options: ChangeOptions) => remove(cli, [...new Set(names)], options));
  examples(changeOptions(deletion), "racks delete r001", "racks delete 'r[001-020]' --dry-run");

  examples(racks, "racks", "racks show r001", "racks delete r001");
};
