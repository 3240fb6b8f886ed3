import type { Command } from "commander";
import pMap from "p-map";
import { collect } from "../../client/http-client.ts";
import { type ComponentView, holdRequestSchema } from "../../shared/api/components/views.ts";
import { type ComponentType, componentTypeSchema } from "../../shared/hardware/types.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput, interrupted, toCliError } from "../frame/errors.ts";
import { type ChangeOptions, changeOptions, checkedBy, choice, type Define, examples } from "../frame/options.ts";
import { type Line, shellWord, styled } from "../frame/text.ts";
import { anyNames, rackNames } from "../operations/request-options.ts";
import { findComponent, REF_HELP } from "./components.ts";

const AT_ONCE = { concurrency: 8 };

interface HoldOptions extends ChangeOptions {
  rack?: string[];
  type?: ComponentType;
}

interface Change {
  /** What a dry run says of one component. */
  foresee(component: ComponentView): Line[];
  make(component: ComponentView): Promise<ComponentView>;
  tell(before: ComponentView, after: ComponentView): Line[];
  /** What NICo has yet to learn. */
  pending(after: ComponentView): string | undefined;
}

function withTargets(command: Command): Command {
  return command
    .argument("[refs...]", `components, each by ${REF_HELP}, or a range such as 'gpu[1-4]-r001'`)
    .option("-r, --rack <names...>", "every managed component of these racks, as in r001 or 'r[001-020]'", rackNames)
    .addOption(choice("-t, --type <type>", "with --rack, only those of this type", componentTypeSchema.options));
}

/** A name may itself hold a comma or a bracket, so it is taken for a range only if nothing is called that. */
async function findAll(cli: Cli, ref: string): Promise<ComponentView[]> {
  try {
    return [await findComponent(cli, ref)];
  } catch (error) {
    if (!/[,[]/.test(ref) || toCliError(error).code !== "not_found") throw error;
    return pMap(anyNames(ref), (name) => findComponent(cli, name), AT_ONCE);
  }
}

/** All are looked up first, so that a slip in one name changes none. */
async function select(cli: Cli, refs: string[], { rack: racks, type }: HoldOptions): Promise<ComponentView[]> {
  if (refs.length > 0 === (racks !== undefined)) throw badInput("Name components, or racks with --rack, and not both");
  if (type && !racks) throw badInput("--type goes with --rack");
  const api = await cli.api();
  const inRack = async (rack: string): Promise<ComponentView[]> =>
    (await collect(api.components({ rack, type }))).filter(({ managed, hold }) => managed || hold);
  const found = await (racks ? pMap(racks, inRack, AT_ONCE) : pMap(refs, (ref) => findAll(cli, ref), AT_ONCE));
  if (found.flat().length === 0) throw badInput("No component matches");
  return [...new Map(found.flat().map((component) => [component.id, component])).values()];
}

async function apply(cli: Cli, refs: string[], options: HoldOptions, change: Change): Promise<void> {
  const { dryRun } = options;
  const items = await select(cli, refs, options);
  // Under --json, one ref gives the component itself, and anything else a list.
  const isSingle = refs.length === 1 && items.length === 1;
  if (dryRun)
    return cli.result(isSingle ? { dryRun, component: items[0] } : { dryRun, items }, () =>
      items.flatMap(change.foresee),
    );

  const done: { before: ComponentView; after: ComponentView }[] = [];
  for (const before of items) {
    try {
      if (cli.signal.aborted) throw interrupted();
      done.push({ before, after: await change.make(before) });
    } catch (error) {
      const hints = done.length > 0 ? [`${done.length} of ${items.length} are done. Run it again to finish.`] : [];
      throw toCliError(error, { hints });
    }
  }
  const changed = done.map(({ after }) => after);
  cli.result(isSingle ? changed[0] : { items: changed }, () =>
    done.flatMap(({ before, after }) => change.tell(before, after)),
  );
  for (const after of changed) {
    const text = change.pending(after);
    if (text) cli.note(styled("yellow", isSingle ? text : `${after.name}: ${text}`));
  }
}

const who = ({ name, rack }: ComponentView): string => `${name} in ${rack}`;

export const defineHold: Define = (command, cli) => {
  changeOptions(withTargets(command), { reason: false })
    .description("Take components out of service. Rack-wide operations skip them, and NICo gives them no new tenant")
    .requiredOption("--reason <text>", "why, for the record (required)", checkedBy(holdRequestSchema.shape.reason))
    .action((refs: string[], options: HoldOptions & { reason: string }) => {
      const { reason, rack } = options;
      // A hold on a whole rack must not wipe out why one of its trays is held.
      const keeps = ({ hold }: ComponentView): boolean => rack !== undefined && hold !== null;
      const earlier = (component: ComponentView): Line[] => {
        const { hold } = component;
        if (!hold || hold.reason === reason) return [];
        return [`  This ${keeps(component) ? "keeps" : "replaces"} the hold by ${hold.by}: ${hold.reason}`];
      };
      return apply(cli, refs, options, {
        foresee: (component) => [`Dry run: would hold ${who(component)}.`, ...earlier(component)],
        make: async (component) => (keeps(component) ? component : (await cli.api()).hold(component.id, reason)),
        tell: (before) => [
          `${who(before)} is held.`,
          ...earlier(before),
          ...(rack ? [] : [`  Release it: rackwright release ${shellWord(before.name)}`]),
        ],
        pending: ({ hold }) =>
          hold?.report === "pending"
            ? `NICo does not know of the hold yet, and will be told as soon as it can be${hold.problem ? `: ${hold.problem}` : ""}`
            : undefined,
      });
    });
  examples(
    command,
    "hold gpu7-r001 --reason 'RMA 5512, bad DIMM'",
    "hold 'gpu[1-4]-r001' --reason 'Manifold work'",
    "hold --rack r001 --type compute --reason CHG-1042",
  );
};

export const defineRelease: Define = (command, cli) => {
  changeOptions(withTargets(command))
    .description("Put held components back in service. Their power is left as it is")
    .action((refs: string[], options: HoldOptions) => {
      const was = ({ hold }: ComponentView): Line[] =>
        hold && options.rack ? [`  It was held by ${hold.by}: ${hold.reason}`] : [];
      const notHeld = (component: ComponentView): string => `${who(component)} was not held.`;
      return apply(cli, refs, options, {
        foresee: (each) => [`Dry run: ${each.hold ? `would release ${who(each)}.` : notHeld(each)}`, ...was(each)],
        make: async ({ id }) => (await cli.api()).release(id, options.reason),
        tell: (before) => [before.hold ? `${who(before)} is back in service.` : notHeld(before), ...was(before)],
        pending: ({ lastRelease }) =>
          lastRelease?.reportPending
            ? "NICo still keeps new tenants off it, and will be told as soon as it can be."
            : undefined,
      });
    });
  examples(command, "release gpu7-r001 --reason 'DIMM replaced'", "release --rack r001 --dry-run");
};
