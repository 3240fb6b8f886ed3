import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { commands } from "./commands/index.ts";
import { Cli } from "./frame/cli.ts";
import { badInput, type CliError, EXIT, interrupted, toCliError } from "./frame/errors.ts";
import { examples } from "./frame/options.ts";
import type { Terminal } from "./frame/terminal.ts";

const { version } = createRequire(import.meta.url)("rackwright/package.json") as { version: string };

const EXIT_STATUSES = "\nExit status: 0 success, 1 the operation failed, 2 bad input, 3 API unreachable.";

const pathOf = (command: Command): string => (command.parent ? `${pathOf(command.parent)} ` : "") + command.name();

/**
 * Commander keeps the last of two values, which would quietly drop the first. It also takes whatever comes next as a
 * value, so `--reason $UNSET --dry-run` would be no dry run.
 */
function checkValues(command: Command): void {
  const isFlag = (text: string): boolean => command.options.some(({ long, short }) => text === long || text === short);
  for (const option of command.options.filter(({ required }) => required)) {
    let seen = false;
    command.on(`option:${option.name()}`, (text: string) => {
      if (isFlag(text) || text === "--help") command.error(`${option.long} needs a value, and ${text} is an option`);
      const gathers = typeof command.getOptionValue(option.attributeName()) === "object";
      if (seen && !gathers) command.error(`${option.long} can be given only once`);
      seen = true;
    });
  }
}

function usageError(command: Command, { code, message }: CommanderError): CliError {
  const hint = (about: Command): string => `For usage and examples: ${pathOf(about)} --help`;
  const { parent, args } = command;
  // In `racks r001`, the word has fallen through to the default command, which the user never named.
  if (code === "commander.excessArguments" && parent && parent.args[0] !== command.name()) {
    const names = parent.commands.map((sibling) => sibling.name()).join(", ");
    return badInput(`"${args[0]}" is not a command. After "${pathOf(parent)}" comes one of: ${names}`, hint(parent));
  }
  return badInput(code === "commander.help" ? "Name a command" : message.replace(/^error: /, ""), hint(command));
}

function finish(command: Command): void {
  command
    .optionsGroup("Common options:")
    .option("--api <url>", "the API's address (default: $RACKWRIGHT_API)")
    .option("--json", "print only JSON on standard output")
    .helpOption("-h, --help", "show this help")
    .exitOverride((error) => {
      if (error.exitCode === 0) throw error;
      throw usageError(command, error);
    });
  checkValues(command);
  command.commands.forEach(finish);
}

/** The command tree. A command that `wanted` does not name has only its name and summary, which keeps the start quick. */
export async function buildProgram(cli: Cli, wanted: (name: string) => boolean = () => true): Promise<Command> {
  const { stdout, stderr } = cli.terminal;
  const program = new Command("rackwright")
    .description("Power, update and bring up GPU racks.")
    .optionsGroup("Common options:")
    .version(version, "-V, --version", "show the version")
    // Without this, `firmware update --version 2` would print our own version and exit 0.
    .enablePositionalOptions()
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(text),
      outputError: () => {},
    })
    .hook("preAction", (_program, command) => {
      const {
        api,
        reason,
        json = false,
      } = command.optsWithGlobals<{ api?: string; reason?: string; json?: boolean }>();
      cli.apiFlag = api;
      cli.json = json;
      cli.reason = reason;
    });
  for (const [heading, entries] of Object.entries(commands)) {
    program.commandsGroup(heading);
    for (const [name, summary, load] of entries) {
      const command = program.command(name).summary(summary).description(summary);
      if (wanted(name)) (await load())(command, cli, { build: buildProgram, run: runCli });
    }
  }
  program.helpCommand("help [command]", "Show a command's options and examples");
  program.configureHelp({ subcommandTerm: (command) => command.name() });
  examples(program, "demo", "power on --rack 'r[001-020]'", "firmware update --label row=a --dry-run", "ops list");
  program.addHelpText("after", EXIT_STATUSES);
  finish(program);
  return program;
}

/** Runs one command line, and answers with its exit status. */
export async function runCli(
  args: readonly string[],
  terminal: Terminal,
  { quietInterrupt = false } = {},
): Promise<number> {
  const cli = new Cli(terminal);
  // A mistake in the arguments is reported before any option has been read.
  cli.json = args.includes("--json");
  try {
    const program = await buildProgram(cli, (name) => args.includes(name));
    await program.parseAsync(args, { from: "user" });
    return cli.exitStatus;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.ok;
    const failure: CliError = error === terminal.signal.reason ? interrupted() : toCliError(error);
    if (!(quietInterrupt && terminal.signal.aborted)) cli.failure(failure);
    if (terminal.env.RACKWRIGHT_DEBUG && error instanceof Error) cli.note(...(error.stack ?? "").split("\n"));
    return failure.status;
  }
}
