import { apiPath } from "../../client/address.ts";
import { ago } from "../../client/words.ts";
import { reasonSchema } from "../../shared/api/components/views.ts";
import {
  type AlertView,
  type Basis,
  type ClearResult,
  clearResultSchema,
  type LatchFields,
  type LatchView,
  leakListSchema,
  type UnwatchedView,
} from "../../shared/leaks/views.ts";
import type { Cli } from "../frame/cli.ts";
import { hintOn } from "../frame/errors.ts";
import { section, table } from "../frame/format.ts";
import { type ChangeOptions, changeOptions, checkedBy, type Define, examples } from "../frame/options.ts";
import { type Line, styled } from "../frame/text.ts";

const BASES: Record<Basis, string> = {
  dry: "NICo reports it dry",
  replaced: "the hardware was replaced",
  gone: "NICo no longer has the hardware",
  no_sensor: "no sensor in NICo reported this leak, so only your inspection says that it is over",
};
const UNPROVEN =
  "NICo's alert has ended, but so it would if the detector had died: only your inspection says that it is dry";

const groundsOf = ({ basis, unproven }: ClearResult["cleared"][number]): string => (unproven ? UNPROVEN : BASES[basis]);

const placeOf = ({ origin, rack }: LatchFields): string => (origin ? `${origin.name} in ${rack}` : `rack ${rack}`);

function powerCell({ response, notOff }: LatchView): Line {
  if (response === "alert") return styled("yellow", "left as it was");
  return notOff.length > 0 ? styled("red", `${notOff.length} not seen off`) : "off";
}

function unwatchedLines({ total, items }: UnwatchedView): Line[] {
  const rows = table(items, { rack: ({ rack }) => rack, component: ({ name }) => name, type: ({ type }) => type });
  const more = total > items.length ? [`and ${total - items.length} more`] : [];
  return section("Unwatched: no leak detector reports on these", [...rows, ...more]);
}

async function list(cli: Cli): Promise<void> {
  const api = await cli.api();
  const items: LatchView[] = [];
  const alerts: AlertView[] = [];
  let unwatched: UnwatchedView | undefined;
  let next: string | undefined;
  do {
    const page = await api.request({ path: "/v1/leaks", query: { next }, reply: leakListSchema });
    items.push(...page.items);
    alerts.push(...page.alerts);
    unwatched ??= page.unwatched;
    next = page.next ?? undefined;
  } while (next);
  const notOff = new Map(items.flatMap(({ rack, notOff }) => notOff.map((each) => [each.id, { ...each, rack }])));
  cli.result({ items, alerts, unwatched }, () => [
    ...table(
      items,
      {
        rack: ({ rack }) => rack,
        leak: ({ origin }) => origin?.name ?? "whole rack",
        latched: ({ latchedAt }) => ago(latchedAt),
        covers: ({ covers }) => covers.length,
        power: powerCell,
        message: ({ message, detectors }) => (detectors.length > 0 ? `${message} (${detectors.join(", ")})` : message),
      },
      "No leak is latched.",
    ),
    ...section(
      "Not seen off",
      table([...notOff.values()], {
        rack: ({ rack }) => rack,
        component: ({ name }) => name,
        why: ({ problem }) => problem ?? "the shutdown is under way",
      }),
    ),
    ...section(
      "Alerts",
      table(alerts, {
        kind: ({ kind }) => kind.replace("_", " "),
        where: ({ racks, subject }) => racks.join(", ") || subject,
        since: ({ since }) => ago(since),
        message: ({ message }) => message,
      }),
    ),
    ...(unwatched ? unwatchedLines(unwatched) : []),
  ]);
}

function clearLines({ dryRun, cleared, remaining }: ClearResult): Line[] {
  const verb = dryRun ? "Dry run: would clear" : "Cleared";
  return [
    ...cleared.map((latch) => `${verb} the latch of ${placeOf(latch)}: ${groundsOf(latch)}.`),
    ...remaining.map((latch) => styled("yellow", `Still latched: ${placeOf(latch)}.`)),
    ...(dryRun ? [] : ["Nothing was powered on."]),
  ];
}

async function clear(cli: Cli, ref: string, options: ChangeOptions): Promise<void> {
  const api = await cli.api();
  const send = (dryRun: boolean): Promise<ClearResult> =>
    api
      .request({
        method: "DELETE",
        path: apiPath`/v1/admin/leaks/${ref}`,
        query: { reason: options.reason, dryRun },
        reply: clearResultSchema,
      })
      .catch(hintOn(404, "List latches with: rackwright leaks list"));
  if (!options.dryRun && !options.yes) {
    const { cleared } = await send(true);
    const what = cleared.map((latch) => `${placeOf(latch)} (${groundsOf(latch)})`).join(", ");
    await cli.confirm(`Clear ${what}? That lets the hardware be powered on again.`, options);
  }
  const result = await send(options.dryRun ?? false);
  cli.result(result, () => clearLines(result));
}

export const defineLeaks: Define = (leaks, cli) => {
  examples(leaks.command("list", { isDefault: true }), "leaks")
    .description("List leak latches, what is not yet off, leak alerts, and unwatched hardware")
    .action(() => list(cli));

  const noOverride =
    "Nothing overrides a leak: a latch clears only once the leak is over, or the hardware is replaced.";
  const clearing = changeOptions(leaks.command("clear"), { reason: false, noOverride })
    .description("Clear a latch once the leak is over. It needs the admin policy, and powers nothing on")
    .argument("<ref>", "the leaking component, a latch id, or a rack for all of its latches")
    .requiredOption("--reason <text>", "why, for the record (required)", checkedBy(reasonSchema))
    .action((ref: string, options: ChangeOptions) => clear(cli, ref, options));
  examples(clearing, "leaks clear gpu7-r001 --reason 'Coupling replaced, dried'", "leaks clear r001 --reason INC-88");

  examples(leaks, "leaks", "leaks clear r001 --reason INC-88");
};
