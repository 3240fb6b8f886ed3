import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { HttpClient } from "../../client/http-client.ts";
import { span } from "../../client/words.ts";
import { type LocalSite, startLocalSite } from "../../local/site/index.ts";
import { listSome } from "../../shared/operations/outcomes.ts";
import { type RunningConsole, startConsole } from "../console/server.ts";
import type { Cli } from "../frame/cli.ts";
import { CliError, EXIT, interrupted } from "../frame/errors.ts";
import { untilStopped } from "../frame/lifetime.ts";
import type { Program } from "../frame/options.ts";
import { shellWord, styled } from "../frame/text.ts";
import { MANIFEST_FILE, RACK, type Step, steps, truthSchema } from "./steps.ts";

const stopped = (): CliError => interrupted("The demo was stopped, and its site with it.");

async function checkTruth(cli: Cli, control: HttpClient, { claim, holds }: NonNullable<Step["check"]>): Promise<void> {
  const { items } = await control.request({ path: "/truth", reply: z.object({ items: z.array(truthSchema).min(1) }) });
  const wrong = items.filter((component) => !holds(component)).map(({ name }) => name);
  if (wrong.length > 0)
    throw new CliError(`Expected that ${claim}. The simulator disagrees on ${listSome(wrong, 10)}.`);
  cli.say([styled("green", "✓"), ` The simulator confirms it for ${items.length} components: ${claim}.`]);
}

/** Runs the real command, with its output where the demo's text goes. */
async function runCommand(cli: Cli, program: Program, site: LocalSite, args: string[]): Promise<void> {
  const { terminal } = cli;
  const env = { ...terminal.env, RACKWRIGHT_API: site.api };
  // The command's own farewell would offer to watch an operation whose site is about to go.
  const status = await program.run(args, { ...terminal, env, stdout: cli.textOutput }, { quietInterrupt: true });
  if (cli.signal.aborted) throw stopped();
  if (status !== EXIT.ok) throw new CliError(`The demo stopped at: rackwright ${args[0]}`);
}

async function runSteps(
  cli: Cli,
  program: Program,
  site: LocalSite,
  folder: string,
): Promise<{ command: string; seconds: number }[]> {
  const control = new HttpClient({ url: site.control });
  const manifestPath = join(folder, MANIFEST_FILE);
  await writeFile(manifestPath, JSON.stringify(await control.request({ path: `/manifests/${RACK}`, reply: z.json() })));

  const done = [];
  for (const [index, { title, args, check }] of steps.entries()) {
    if (cli.signal.aborted) throw stopped();
    const command = `rackwright ${args.map(shellWord).join(" ")}`;
    cli.say("", styled("bold", `${index + 1}/${steps.length} ${title}`), styled("cyan", `$ ${command}`));
    const begun = Date.now();
    const withPaths = args.map((arg) => (arg === MANIFEST_FILE ? manifestPath : arg));
    await runCommand(cli, program, site, withPaths);
    if (check) await checkTruth(cli, control, check);
    done.push({ command, seconds: (Date.now() - begun) / 1000 });
  }
  return done;
}

export async function runDemo(cli: Cli, program: Program, options: { console?: boolean } = {}): Promise<void> {
  const ended = options.console ? untilStopped(cli.terminal) : undefined;
  const begun = Date.now();
  cli.say("Starting the stack on local emulators, with one new rack behind a simulated NICo.");
  const site = await startLocalSite({ racks: 1, state: "new", profile: "quick" });
  let folder: string | undefined;
  let web: RunningConsole | undefined;
  try {
    if (options.console) {
      web = await startConsole({ api: site.api });
      cli.say(["Watch it in the console: ", styled("cyan", web.url)]);
    }
    folder = await mkdtemp(join(tmpdir(), "rackwright-demo-"));
    const done = await runSteps(cli, program, site, folder);
    cli.result({ succeeded: true, steps: done, console: web?.url }, () => [
      "",
      styled("green", `The demo succeeded in ${span(Date.now() - begun)}.`),
      web
        ? ["The site and its console stay up until Ctrl-C: ", styled("cyan", web.url)]
        : "For a site that stays up, to try commands of your own: rackwright local",
    ]);
    await ended;
  } finally {
    await Promise.all([web?.close(), site.close(), folder && rm(folder, { recursive: true })]);
  }
}
