import { collect } from "../../client/http-client.ts";
import { countAge, isOver, kw, limitText, marginText, RATED, rampText, supplyText } from "../../client/power-words.ts";
import { ago } from "../../client/words.ts";
import {
  type FeedRequest,
  type FeedView,
  feedNameSchema,
  feedRequestSchema,
} from "../../shared/inventory/feeds/views.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput, CliError, hintOn } from "../frame/errors.ts";
import { fields, section, table } from "../frame/format.ts";
import { ageCell, ageLine } from "../frame/freshness.ts";
import { type ChangeOptions, changeOptions, checkedBy, type Define, examples } from "../frame/options.ts";
import { type Line, styled } from "../frame/text.ts";
import { keyAndValue, rackNames } from "../operations/request-options.ts";
import { hintAtFeeds, kilowatts } from "../power/options.ts";

const find = async (cli: Cli, name: string): Promise<FeedView> => (await cli.api()).feed(name).catch(hintAtFeeds);

function marginCell(feed: FeedView): Line {
  const text = marginText(feed.committedKw, feed.limitKw);
  if (isOver(feed)) return styled("red", text);
  return countAge(feed).stale ? styled("yellow", `${text}, by a stale count`) : text;
}

function feedLines(feed: FeedView): Line[] {
  return [
    ...fields({
      Feed: feed.name,
      Committed: [kw(feed.committedKw), " (", marginCell(feed), ")"],
      Limit: limitText(feed),
      Ramp: rampText(feed),
      Racks: `${feed.rackCount}: ${supplyText(feed)}`,
      Counted: ageLine(countAge(feed)),
      "Sheds in force": feed.sheds.join(", "),
      Updated: `${ago(feed.updatedAt)} by ${feed.updatedBy}`,
    }),
    ...section("Warnings", feed.warnings),
    "",
    RATED,
  ];
}

async function list(cli: Cli): Promise<void> {
  const items = await collect((await cli.api()).feeds());
  const warnings = items.flatMap(({ name, warnings }) => warnings.map((warning) => `${name}: ${warning}`));
  cli.result({ items }, () =>
    items.length === 0
      ? ["No feeds, so nothing limits a power-on. Add one with: rackwright feeds set"]
      : [
          ...table(items, {
            name: ({ name }) => name,
            committed: ({ committedKw }) => kw(committedKw),
            limit: limitText,
            margin: marginCell,
            ramp: rampText,
            racks: ({ rackCount }) => rackCount,
            counted: (feed) => ageCell(countAge(feed)),
          }),
          ...section("Warnings", warnings),
          "",
          RATED,
        ],
  );
}

interface SetOptions extends ChangeOptions {
  limit?: number;
  ramp?: number | false;
  rack?: string[];
  label?: [string, string][];
}

const FLAGS: Record<string, string> = {
  limitKw: "--limit",
  rampKwPerMinute: "--ramp",
  racks: "--rack",
  labels: "--label",
};

/** The API replaces a feed whole, so what no flag gives is taken from the stored one. */
function requestFrom({ limit, ramp, rack, label }: SetOptions, stored?: FeedView): FeedRequest {
  if (rack && label) throw badInput("Give --rack or --label, and not both");
  if (!stored && (limit === undefined || !(rack || label))) {
    throw badInput("A new feed needs --limit, and --rack or --label", "List feeds with: rackwright feeds");
  }
  const { racks, labels } =
    rack || label ? { racks: rack && [...new Set(rack)], labels: label && Object.fromEntries(label) } : (stored ?? {});
  const { data, error } = feedRequestSchema.safeParse({
    // Not `limitKw`, which a shed may have lowered for the time being.
    limitKw: limit ?? stored?.ownLimitKw,
    rampKwPerMinute: ramp === false ? undefined : (ramp ?? stored?.rampKwPerMinute),
    ...{ racks, labels },
  });
  if (data) return data;
  throw badInput(error.issues.map(({ path, message }) => `${FLAGS[String(path[0])]}: ${message}`).join("\n"));
}

async function set(cli: Cli, name: string, options: SetOptions): Promise<void> {
  const api = await cli.api();
  const stored = (await collect(api.feeds())).find((feed) => feed.name === name);
  const request = requestFrom(options, stored);
  if (options.dryRun) {
    return cli.result({ dryRun: true, name, ...request }, () => [
      `Dry run: would ${stored ? "change" : "create"} the feed ${name}. Its racks have not been checked or counted.`,
      ...fields({ Limit: kw(request.limitKw), Ramp: rampText(request), Racks: supplyText(request) }),
      RATED,
    ]);
  }
  const feed = await api.putFeed(name, request);
  cli.result(feed, () => feedLines(feed));
}

async function remove(cli: Cli, name: string, options: ChangeOptions): Promise<void> {
  const feed = await find(cli, name);
  const hints = feed.sheds.map((id) => `Lift it first: rackwright sheds lift ${id}`);
  if (hints.length > 0) throw new CliError(`Feed ${feed.name} is under a shed.`, { code: "conflict", hints });
  if (options.dryRun) return cli.result({ dryRun: true, feed }, () => [`Dry run: would delete the feed ${name}.`]);
  await cli.confirm(`Delete the feed ${name}? Its limit and ramp will hold back no power-on.`, options);
  await (await cli.api()).deleteFeed(name).catch(hintOn(409, `See: rackwright feeds show ${name}`));
  cli.result({ deleted: name }, () => [`Deleted the feed ${name}.`]);
}

export const defineFeeds: Define = (feeds, cli) => {
  examples(feeds.command("list", { isDefault: true }), "feeds")
    .description("List the feeds, with their rated load")
    .action(() => list(cli));

  examples(feeds.command("show"), "feeds show row-a")
    .description("Show a feed")
    .argument("<name>", "the feed")
    .action(async (name: string) => {
      const feed = await find(cli, name);
      cli.result(feed, () => feedLines(feed));
    });

  const setting = feeds
    .command("set")
    .description("Create a feed, or change what the flags give. It switches nothing off, and needs the admin policy")
    .argument("<name>", "the feed", checkedBy(feedNameSchema))
    .option("--limit <kW>", "the most rated load that may be on", kilowatts)
    .option("--ramp <kW>", "the most that may be switched on in a minute", kilowatts)
    .option("--no-ramp", "take the ramp off")
    .option("-r, --rack <names...>", "the racks that it supplies, as in 'r[001-020]'", rackNames)
    .option("-l, --label <key=value...>", "or the racks that have all of these labels", keyAndValue("row=a"))
    .action((name: string, options: SetOptions) => set(cli, name, options));
  examples(
    changeOptions(setting),
    "feeds set row-a --limit 2400 --ramp 600 --rack 'r[001-020]'",
    "feeds set hall --limit 12000 --label hall=1",
    "feeds set row-a --limit 2000",
  );

  const deletion = feeds
    .command("delete")
    .description("Delete a feed, and so its limit. It needs the admin policy")
    .argument("<name>", "the feed")
    .action((name: string, options: ChangeOptions) => remove(cli, name, options));
  examples(changeOptions(deletion), "feeds delete row-a");

  examples(feeds, "feeds", "feeds show row-a", "feeds set row-a --limit 2400 --label row=a");
};
