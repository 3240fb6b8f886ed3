import pMap from "p-map";
import { ApiError } from "../../client/errors.ts";
import { collect } from "../../client/http-client.ts";
import { actionText } from "../../client/operation-words.ts";
import { ago, pairs } from "../../client/words.ts";
import type { ComponentView, SearchHit } from "../../shared/api/components/views.ts";
import { type ComponentType, componentTypeSchema } from "../../shared/hardware/types.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput, EXIT, hintOn, toCliError } from "../frame/errors.ts";
import { fields, section, stateWord, table } from "../frame/format.ts";
import { ageLine } from "../frame/freshness.ts";
import { choice, type Define, examples } from "../frame/options.ts";
import { type Line, styled } from "../frame/text.ts";
import { rackNames } from "../operations/request-options.ts";

const READS_AT_ONCE = 8;
/** The most that one rack can have. */
const MOST_FRESH_READS = 256;

export const REF_HELP = "its name, BMC MAC, serial or NICo id";

export async function findComponent(cli: Cli, ref: string, fresh = false): Promise<ComponentView> {
  const hint = "List components with: rackwright components --rack RACK";
  return (await cli.api()).component(ref, { fresh }).catch(hintOn(404, hint));
}

const wasNotRead = ({ fresh }: ComponentView): boolean => fresh !== undefined && fresh.state !== "read";

const isOutdated = ({ firmware, desiredFirmware }: ComponentView): boolean =>
  Object.entries(desiredFirmware ?? {}).some(([part, wanted]) => part in firmware && firmware[part] !== wanted);

/** The last reading of a silent BMC is no longer news. */
const powerWord = ({ observed, silent, source }: ComponentView["power"]): Line =>
  silent && source !== "no_supply" ? styled("yellow", observed) : stateWord(observed);

function healthText({ health: { state, alerts }, freshness }: ComponentView): string {
  const word = freshness?.stale && state === "healthy" ? "not known; healthy when last read" : state;
  return [word, ...alerts.map(({ id, message }) => `${id}: ${message}`)].join("; ");
}

function notes(component: ComponentView): string {
  const { leak, hold, flashing, tenant, power, pendingTask, managed } = component;
  const differs = power.desired && ["on", "off"].includes(power.observed) && power.desired !== power.observed;
  return [
    leak && "LEAK",
    hold && "held",
    flashing && "flashing",
    component.health.state === "unhealthy" && "unhealthy",
    isOutdated(component) && "outdated",
    component.freshness?.stale && !power.silent && "stale",
    tenant === "assigned" && "tenant",
    (power.silent || wasNotRead(component)) && "no answer",
    differs && `should be ${power.desired}`,
    pendingTask && `${actionText(pendingTask.action)} ${pendingTask.state}`,
    !managed && "inventory only",
  ]
    .filter(Boolean)
    .join(", ");
}

export function componentsTable(components: readonly ComponentView[], empty?: string): Line[] {
  return table(
    components,
    {
      rack: ({ rack }) => rack,
      slot: ({ slot }) => slot,
      name: ({ name }) => name,
      type: ({ type }) => type,
      id: ({ id }) => id,
      power: ({ power, managed }) => (managed ? powerWord(power) : null),
      read: ({ power }) => power.observedAt && ago(power.observedAt),
      "bring-up": ({ bringUp, managed }) => (managed ? bringUp : null),
      notes,
    },
    empty,
  );
}

function powerLine(power: ComponentView["power"]): Line {
  return [powerWord(power), power.observedAt ? ` (${power.source}, ${ago(power.observedAt)})` : ""];
}

function nodeRecordText({ status: { capacity, gpus }, stale }: NonNullable<ComponentView["resources"]>): string {
  const parts = [
    capacity.cpu > 0 && `${capacity.cpu} CPUs`,
    capacity.memoryMiB > 0 && `${Math.round(capacity.memoryMiB / 1024)} GiB`,
    ...gpus.map(({ count, model }) => `${count} x ${model}`),
    stale && `${stale.age} old: ${stale.cause}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function componentLines(component: ComponentView): Line[] {
  const { power, fresh, hold, lastRelease, leak, pendingTask: task } = component;
  return [
    ...fields({
      Component: component.name,
      Id: component.id,
      Type: component.managed ? component.type : `${component.type} (inventory only)`,
      Rack: component.slot === null ? component.rack : `${component.rack}, slot ${component.slot}`,
      Model: [component.manufacturer, component.model].filter(Boolean).join(" "),
      Serial: component.serial,
      "BMC address": component.bmcIp,
      Power: powerLine(power),
      "Fresh read": wasNotRead(component) ? styled("red", fresh?.message ?? "the BMC has not answered") : null,
      "Last known": fresh?.lastKnown && powerLine(fresh.lastKnown),
      "Desired power": power.desired,
      Silent: power.silent && `${power.silent.message} (began ${ago(power.silent.since)})`,
      Firmware: pairs(component.firmware) + (component.flashing ? " (flashing)" : ""),
      "Wanted firmware": isOutdated(component) ? pairs(component.desiredFirmware ?? {}) : null,
      "Bring-up": component.bringUp,
      "NICo id": component.nicoId,
      "NICo state": component.nicoState,
      Tenant: component.tenant,
      Health: healthText(component),
      Synced: component.freshness && ageLine(component.freshness),
      Resources: component.resources && nodeRecordText(component.resources),
      Hold:
        hold &&
        `${hold.reason} (by ${hold.by}, ${ago(hold.at)}; NICo report ${hold.report}${hold.problem ? `: ${hold.problem}` : ""})`,
      Released: hold
        ? null
        : lastRelease && `${lastRelease.reason ?? "no reason given"} (by ${lastRelease.by}, ${ago(lastRelease.at)})`,
      Leak: leak && styled("red", `${leak.message} (latched ${ago(leak.latchedAt)})`),
      Task: task && `${actionText(task.action)}, ${task.state} (operation ${task.operationId})`,
    }),
    ...section(
      "Earlier in this slot",
      table(component.slotHistory, {
        name: ({ name }) => name,
        id: ({ id }) => id,
        serial: ({ serial }) => serial,
        removed: ({ removedAt }) => removedAt,
      }),
    ),
  ];
}

interface ListOptions {
  rack?: string[];
  type?: ComponentType;
  fresh?: boolean;
}

async function list(cli: Cli, { rack: racks, type, fresh }: ListOptions): Promise<void> {
  const api = await cli.api();
  const limit = { concurrency: READS_AT_ONCE };
  const inRack = (rack?: string): Promise<ComponentView[]> => collect(api.components({ rack, type }));
  let items = racks ? (await pMap(new Set(racks), inRack, limit)).flat() : await inRack();
  if (fresh) {
    if (items.length > MOST_FRESH_READS) {
      const message = `--fresh reads ${MOST_FRESH_READS} BMCs at most, and ${items.length} components match`;
      throw badInput(message, "Narrow the list with --rack or --type.");
    }
    items = await pMap(items, (item) => (item.managed ? findComponent(cli, item.id, true) : item), limit);
    if (items.some(wasNotRead)) cli.exitStatus = EXIT.failed;
  }
  cli.result({ items }, () => componentsTable(items, "No components found."));
}

function hitLines(items: readonly SearchHit[]): Line[] {
  return table(
    items,
    {
      rack: ({ rack }) => rack,
      slot: ({ current }) => current?.slot,
      name: ({ current, former }) => (former ?? current)?.name,
      id: ({ current, former }) => (former ?? current)?.id,
      serial: ({ current, former }) => (former ?? current)?.serial,
      notes: ({ current, former }) =>
        former &&
        `removed ${former.removedAt}; its slot ${current ? `has ${current.id} (${current.serial})` : "is empty"}`,
    },
    "Nothing has, or had, that name, MAC, serial or NICo id.",
  );
}

async function show(cli: Cli, ref: string, fresh?: boolean): Promise<void> {
  const api = await cli.api();
  const component = await findComponent(cli, ref, fresh).catch(async (error) => {
    if (toCliError(error).code !== "not_found") throw error;
    // A stack of an earlier release cannot search, and then the first answer stands.
    const hits = await collect(api.search(ref)).catch((cause) =>
      cause instanceof ApiError ? [] : Promise.reject(cause),
    );
    const [hit] = hits.filter(({ former }) => former);
    if (hit) cli.note(...hitLines(hits), "");
    if (!hit?.current) throw error;
    return findComponent(cli, hit.current.id, fresh);
  });
  cli.result(component, () => componentLines(component));
  if (wasNotRead(component)) cli.exitStatus = EXIT.failed;
}

export const defineComponents: Define = (components, cli) => {
  const listing = components
    .command("list", { isDefault: true })
    .description("List components, with their last power reading")
    .option("-r, --rack <names...>", "only those of these racks, as in r001 or 'r[001-020]'", rackNames)
    .addOption(choice("-t, --type <type>", "only those of this type", componentTypeSchema.options))
    .option("--fresh", "read each BMC now, and exit 1 if one does not answer")
    .action((options: ListOptions) => list(cli, options));
  examples(listing, "components --rack r001", "components --rack r001 --type compute --fresh");

  examples(components.command("show"), "components show gpu7-r001 --fresh")
    .description("Show all that is known of one component")
    .argument("<ref>", REF_HELP)
    .option("--fresh", "read its BMC now, and exit 1 if it does not answer")
    .action((ref: string, { fresh }: { fresh?: boolean }) => show(cli, ref, fresh));

  examples(components.command("find"), "components find 1823425000017")
    .description("Find a component, or the slot that it has left, and exit 1 if there is none")
    .argument("<text>", REF_HELP)
    .action(async (text: string) => {
      const items = await collect((await cli.api()).search(text));
      cli.result({ items }, () => hitLines(items));
      if (items.length === 0) cli.exitStatus = EXIT.failed;
    });

  examples(components, "components --rack r001 --type compute", "components show gpu7-r001 --fresh");
};
