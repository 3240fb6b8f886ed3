import { type Command, InvalidArgumentError, Option } from "commander";
import type { z } from "zod";
import { describeIssues } from "../../shared/platform/errors.ts";
import type { Cli } from "./cli.ts";
import { badInput } from "./errors.ts";
import type { Terminal } from "./terminal.ts";

/** The whole CLI, for the commands that read or run the others. */
export interface Program {
  build(cli: Cli, wanted: (name: string) => boolean): Promise<Command>;
  run(args: readonly string[], terminal: Terminal, options: { quietInterrupt: boolean }): Promise<number>;
}

/** Fills in the command that the command list has named: its options, subcommands and action. */
export type Define = (command: Command, cli: Cli, program: Program) => void;

export interface ChangeOptions {
  dryRun?: boolean;
  yes?: boolean;
  reason?: string;
}

const NO_GUARD = "It lifts the tenant guard of an operation, and this command meets no such guard.";

/**
 * Adds the flags of every change. `reason: false` is for a command that requires its own. `--no-wait` is always
 * accepted, and shows in the help of a command that `waits`. A command that has no `--override` of its own refuses
 * it, and says why with `noOverride`.
 */
export function changeOptions(command: Command, { reason = true, waits = false, noOverride = NO_GUARD } = {}): Command {
  command
    .option("--dry-run", "show what would happen, and change nothing")
    .option("-y, --yes", "do not ask for confirmation")
    .addOption(new Option("--no-wait", "return at once, and leave the operation running").hideHelp(!waits));
  if (!command.options.some(({ long }) => long === "--override")) {
    command.addOption(new Option("--override [reason]").hideHelp()).on("option:override", () => {
      throw badInput("--override does not apply here. Nothing was changed.", noOverride);
    });
  }
  return reason ? command.option("--reason <text>", "why, for the record") : command;
}

/** Ends the command's help with examples, each given without the leading "rackwright". */
export function examples(command: Command, ...lines: string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${lines.map((line) => `  rackwright ${line}`).join("\n")}`);
}

/** An option parser that checks its text with a schema. */
export function checkedBy<Value>(schema: z.ZodType<Value>): (text: string) => Value {
  return (text) => {
    const parsed = schema.safeParse(text);
    if (parsed.success) return parsed.data;
    throw new InvalidArgumentError(describeIssues(parsed.error).join("; "));
  };
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number, ${least} or more.`);
  };
}

/** An option parser for a flag that may be given several times. */
export function repeated<Item>(parse: (text: string) => Item[]): (text: string, earlier?: Item[]) => Item[] {
  return (text, earlier = []) => [...earlier, ...parse(text)];
}

export function choice(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices);
}
