import { readYaml } from "../../shared/platform/yaml.ts";
import { type Built, renderMonitor } from "../../shared/telemetry/build/monitor.ts";
import { dig } from "../../shared/telemetry/spec/fields.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput } from "../frame/errors.ts";
import { readTextFile } from "../frame/read-input.ts";
import { clean } from "../frame/text.ts";

/** `-` is standard input. */
export const readText = (cli: Cli, file: string): Promise<string> => readTextFile(file, cli.terminal.stdin, String);

/** Each YAML document or JSON value is a monitor, or a list of them. Throws with every mistake of every monitor. */
export async function readMonitorFiles(cli: Cli, files: string[]): Promise<Built[]> {
  const all: Built[] = [];
  const mistakes: string[] = [];
  for (const file of new Set(files)) {
    const values = (await readTextFile(file, cli.terminal.stdin, readYaml)).flatMap(({ value }) => value ?? []);
    if (values.length === 0) mistakes.push(`${file}: holds no monitor`);
    for (const [index, value] of values.entries()) {
      const name = dig(value, "name");
      const where = `${file}, monitor ${typeof name === "string" ? name.slice(0, 100) : index + 1}`;
      const built = renderMonitor(value);
      if ("errors" in built) mistakes.push(...built.errors.map((error) => `${where}: ${error}`));
      else if (all.some(({ spec }) => spec.name === name)) mistakes.push(`${where}: name: is used twice`);
      else all.push(built);
    }
  }
  if (mistakes.length > 0) throw badInput(mistakes.map(clean).join("\n"));
  return all;
}
