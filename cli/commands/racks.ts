import pMap from "p-map";
import { collect } from "../../client/http-client.ts";
import { actionText } from "../../client/operation-words.ts";
import { ratingsText, shedOrderText } from "../../client/power-words.ts";
import { ago, pairs, plural } from "../../client/words.ts";
import type { DeletionPreview, RackLabels, RackView } from "../../shared/api/racks/views.ts";
import { listSome } from "../../shared/operations/outcomes.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput, CliError, EXIT, hintOn, interrupted, toCliError } from "../frame/errors.ts";
import { fields, section, table } from "../frame/format.ts";
import { ageCell, ageLine } from "../frame/freshness.ts";
import { type ChangeOptions, changeOptions, type Define, examples } from "../frame/options.ts";
import { clean, type Line, styled } from "../frame/text.ts";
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

const TALLIES = {
  held: "held",
  tenants: "with tenants",
  unhealthy: "unhealthy",
  outdated: "outdated",
  silent: "silent",
  notReady: "not ready",
};

function talliesText({ tallies }: RackView): string {
  const keys = Object.keys(TALLIES) as (keyof typeof TALLIES)[];
  return keys.flatMap((key) => (tallies?.[key] ? `${tallies[key]} ${TALLIES[key]}` : [])).join(", ");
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
        components: talliesText,
        synced: ({ freshness }) => freshness && ageCell(freshness),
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
      Ratings: ratingsText(rack),
      "Shed order": shedOrderText(rack),
      Updated: ago(rack.updatedAt),
      Synced: rack.freshness && ageLine(rack.freshness),
      Components: talliesText(rack),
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

function deletionLines({ name, powered, tenants, tenantsUnknown, holds, schedules, refusal }: DeletionPreview): Line[] {
  const names = (all: readonly { name: string }[]): string =>
    listSome(
      all.map((each) => each.name),
      10,
    );
  const [naming, matching] = [schedules.filter(({ namesIt }) => namesIt), schedules.filter(({ namesIt }) => !namesIt)];
  const lines = [
    powered > 0 && `${plural(powered, "component")} may be on, and no leak would shut them down any more.`,
    tenants.length > 0 && `Tenants have ${names(tenants)}.`,
    tenantsUnknown.length > 0 && `Tenants may have ${names(tenantsUnknown)}.`,
    ...holds.map((hold) => `The hold of ${hold.name} would end, so NICo could give it to a tenant: ${hold.reason}`),
    naming.length > 0 && `These schedules name it, and would be rejected at each run: ${names(naming)}.`,
    matching.length > 0 && `These schedules would go on without it: ${names(matching)}.`,
    refusal && styled("red", `Refused: ${refusal.message}`),
  ];
  return section(
    name,
    lines.flatMap((line) => (line ? [line] : [])),
  );
}

async function remove(cli: Cli, names: string[], options: ChangeOptions & { force?: boolean }): Promise<void> {
  const api = await cli.api();
  // Every rack is looked at first, so that a slip in one name, or one refusal, deletes none.
  const preview = (name: string): Promise<DeletionPreview> =>
    api.previewRackDeletion(name, options).catch(hintOn(404, "List racks with: rackwright racks"));
  const previews = await pMap(names, preview, { concurrency: READS_AT_ONCE });
  const components = previews.reduce((sum, each) => sum + each.components, 0);
  const what = `${listSome(names, 10)} (${plural(components, "component")})`;
  const refused = previews.filter(({ refusal }) => refusal).map(({ name }) => name);
  const lines = previews.flatMap(deletionLines);
  if (options.dryRun) {
    if (refused.length > 0) cli.exitStatus = EXIT.failed;
    return cli.result({ dryRun: true, racks: names, refused, previews }, () => [
      `Dry run: would delete ${what}.`,
      ...lines,
    ]);
  }
  cli.note(...lines);
  const refusal = previews.find((each) => each.refusal)?.refusal;
  if (refusal) {
    const failure = { code: refusal.code, hints: ["Nothing was deleted."], details: { deleted: [], refused } };
    throw new CliError(clean(refusal.message), failure);
  }
  await cli.confirm(`Delete ${what}, with any stored BMC passwords? The hardware is left as it is.`, options);
  const deleted: string[] = [];
  for (const name of names) {
    try {
      if (cli.signal.aborted) throw interrupted();
      await api.deleteRack(name, options);
    } catch (error) {
      const hints = deleted.length > 0 ? [`Stopped at ${name}, after deleting ${listSome(deleted, 10)}.`] : [];
      throw toCliError(error, { hints, details: { deleted } });
    }
    deleted.push(name);
  }
  cli.result({ deleted }, () => [`Deleted ${what}.`]);
}

type LabelOptions = ChangeOptions & { set?: [string, string][]; remove?: string[] };

async function label(cli: Cli, names: string[], { set, remove, dryRun }: LabelOptions): Promise<void> {
  if (!set && !remove) throw badInput("Give --set KEY=VALUE or --remove KEY");
  const api = await cli.api();
  const change = { set: set && Object.fromEntries(set), remove };
  const send = (options: { dryRun?: boolean }): Promise<RackLabels[]> =>
    pMap(names, (name) => api.labelRack(name, change, options), { concurrency: READS_AT_ONCE });
  // A slip in one name changes none.
  const planned = await send({ dryRun: true }).catch(hintOn(404, "List racks with: rackwright racks"));
  const items = dryRun ? planned : await send({});
  cli.result({ dryRun: dryRun ?? false, items }, () => [
    ...table(items, { name: ({ name }) => name, labels: ({ labels }) => pairs(labels) }),
    ...(dryRun ? ["", "Dry run: nothing was stored."] : []),
  ]);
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

  const labelling = racks
    .command("label")
    .description("Set or remove labels, and leave the rest of the racks as it is")
    .argument("<names...>", "racks, as in r001 or 'r[001-020]'", rackNames)
    .option("--set <key=value...>", "labels to add or change", keyAndValue("row=a"))
    .option("--remove <keys...>", "labels to take off")
    .action((names: string[], options: LabelOptions) => label(cli, [...new Set(names)], options));
  examples(changeOptions(labelling), "racks label 'r[001-020]' --set row=a --remove canary");

  const deletion = racks
    .command("delete")
    .description("Forget racks. The hardware and NICo's records are left as they are")
    .argument("<names...>", "racks, as in r001 or 'r[001-020]'", rackNames)
    .option("--force", "delete a rack although it has, or may have, tenants")
    .action((names: string[], options: ChangeOptions) => remove(cli, [...new Set(names)], options));
  examples(changeOptions(deletion), "racks delete r001", "racks delete 'r[001-020]' --dry-run");

  examples(racks, "racks", "racks show r001", "racks delete r001");
};
