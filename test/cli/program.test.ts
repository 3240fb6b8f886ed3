import { execFileSync } from "node:child_process";
import type { Command } from "commander";
import { build } from "esbuild";
import { describe, expect, it } from "vitest";
import { Cli } from "../../cli/frame/cli.ts";
import { buildProgram } from "../../cli/program.ts";
import { rackwright } from "./run.ts";

const { stdin, stdout, stderr } = process;
const newProgram = () =>
  buildProgram(new Cli({ stdin, stdout, stderr, env: {}, signal: new AbortController().signal }));
const pathsIn = (command: Command): string[][] =>
  command.commands.flatMap((sub) => [[], ...pathsIn(sub)].map((rest) => [sub.name(), ...rest]));
const commandPaths = pathsIn(await newProgram()).map((path) => path.join(" "));

describe("help", () => {
  it.each(commandPaths)("for %s has examples whose flags exist", async (path) => {
    const help = await rackwright(`${path} --help`);
    expect(help.status).toBe(0);
    const examples = [...help.stdout.matchAll(/^ {2}rackwright (.*)$/gm)].map(([, example]) => example.split(" "));
    expect(examples).not.toEqual([]);
    for (const words of examples) {
      const offered = await rackwright([
        "completion",
        "--words",
        "--",
        ...words.slice(0, 2).filter((word) => word[0] !== "-"),
        "--",
      ]);
      for (const flag of words.filter((word) => word.startsWith("--"))) expect(offered.stdout).toContain(`${flag}\t`);
    }
  });

  it("is shown, with status 2, when no command is named", async () => {
    expect(await rackwright([])).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("bring-up") });
  });

  it("lists the subcommands when a name stands in the place of one", async () => {
    expect(await rackwright("racks r001")).toMatchObject({ status: 2, stderr: expect.stringContaining("list, show") });
  });

  it("suggests the command that was meant", async () => {
    expect(await rackwright("powr on")).toMatchObject({ status: 2, stderr: expect.stringContaining("mean power?") });
  });
});

describe("completion", () => {
  it.each([
    ["po", ["power"]],
    ["power o", ["on", "off"]],
    ["--api ops power re", ["restart"]],
    ["power off --for", ["--force-after", "--force"]],
    ["power off --all --on-conflict ", ["queue", "reject"]],
    ["power on --priority ", ["normal", "urgent"]],
    ["sheds l", ["list", "lift"]],
    ["power off --reason ", []],
    ["components --fr", ["--fresh"]],
    ["completion ", ["bash", "zsh", "fish"]],
  ])("after %j offers %j", async (line, words) => {
    const { stdout } = await rackwright(`completion --words -- ${line}`);
    expect(stdout.match(/^[^\t\n]+/gm) ?? []).toEqual(words);
  });

  it("works in bash", async () => {
    const script = `rackwright() { "$NODE" --import tsx cli/main.ts "$@"; }
      ${(await rackwright("completion bash")).stdout}
      COMP_WORDS=(rackwright ops re); COMP_CWORD=2; _rackwright; echo "\${COMPREPLY[*]}"`;
    const env = { ...process.env, NODE: process.execPath };
    expect(execFileSync("bash", ["-c", script], { encoding: "utf8", env })).toBe("resume retry restore\n");
  });
});

describe("what is loaded", async () => {
  const options = { bundle: true, write: false, metafile: true, format: "esm", packages: "external" } as const;
  const { inputs } = (await build({ ...options, platform: "node", entryPoints: ["cli/main.ts"] })).metafile;
  function loadedBy(...files: string[]) {
    const loaded = new Set(files);
    for (const file of loaded) {
      for (const { path, kind } of inputs[file]?.imports ?? []) if (kind !== "dynamic-import") loaded.add(path);
    }
    return [...loaded];
  }

  it("at the start is commander and no other package", () => {
    expect(loadedBy("cli/main.ts").filter((path) => !inputs[path] && !path.startsWith("node:"))).toEqual(["commander"]);
  });

  it("by naming a command is neither the local site nor an AWS SDK", () => {
    const definitions = inputs["cli/commands/index.ts"].imports.map(({ path }) => path);
    expect(loadedBy(...definitions, "client/index.ts").filter((path) => /^(local\/|@aws-sdk)/.test(path))).toEqual([]);
  });

  it("is never the CDK", () => {
    expect(loadedBy(...Object.keys(inputs)).filter((path) => /^(aws-cdk-lib|constructs)/.test(path))).toEqual([]);
  });
});
