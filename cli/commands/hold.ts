import { holdRequestSchema } from "../../shared/api/components/views.ts";
import { type ChangeOptions, changeOptions, checkedBy, type Define, examples } from "../frame/options.ts";
import { shellWord, styled } from "../frame/text.ts";
import { findComponent, REF_HELP } from "./components.ts";

export const defineHold: Define = (command, cli) => {
  changeOptions(command, { reason: false })
    .description("Take a component out of service. Rack-wide operations skip it, and NICo gives it no new tenant")
    .argument("<ref>", REF_HELP)
    .requiredOption("--reason <text>", "why, for the record (required)", checkedBy(holdRequestSchema.shape.reason))
    .action(async (ref: string, { reason, dryRun }: ChangeOptions & { reason: string }) => {
      const component = await findComponent(cli, ref);
      const { name, rack, id } = component;
      const earlier = component.hold && `the hold by ${component.hold.by}: ${component.hold.reason}`;
      const replaces = earlier && component.hold?.reason !== reason ? [`  This replaces ${earlier}`] : [];
      if (dryRun) {
        return cli.result({ dryRun, component }, () => [`Dry run: would hold ${name} in ${rack}.`, ...replaces]);
      }
      const held = await (await cli.api()).hold(id, reason);
      cli.result(held, () => [
        `${name} in ${rack} is held.`,
        ...replaces,
        `  Release it: rackwright release ${shellWord(name)}`,
      ]);
      if (held.hold?.report === "pending") {
        const why = held.hold.problem ? `: ${held.hold.problem}` : "";
        cli.note(styled("yellow", `NICo does not know of the hold yet, and will be told as soon as it can be${why}`));
      }
    });
  examples(command, "hold gpu7-r001 --reason 'RMA 5512, bad DIMM'");
};

export const defineRelease: Define = (command, cli) => {
  changeOptions(command)
    .description("Put a held component back in service. Its power is left as it is")
    .argument("<ref>", REF_HELP)
    .action(async (ref: string, { reason, dryRun }: ChangeOptions) => {
      const component = await findComponent(cli, ref);
      const who = `${component.name} in ${component.rack}`;
      const wasNotHeld = component.hold ? undefined : `${who} was not held.`;
      if (dryRun) return cli.result({ dryRun, component }, () => [`Dry run: ${wasNotHeld ?? `would release ${who}.`}`]);
      const released = await (await cli.api()).release(component.id, reason);
      cli.result(released, () => [wasNotHeld ?? `${who} is back in service.`]);
      if (released.lastRelease?.reportPending) {
        cli.note(styled("yellow", "NICo still keeps new tenants off it, and will be told as soon as it can be."));
      }
    });
  examples(command, "release gpu7-r001 --reason 'DIMM replaced'");
};
