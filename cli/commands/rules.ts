import pMap from "p-map";
import { stringify } from "yaml";
import { apiPath } from "../../client/address.ts";
import { collect } from "../../client/http-client.ts";
import { describeField, FieldsError } from "../../shared/inventory/manifest/field-errors.ts";
import { listSome } from "../../shared/operations/outcomes.ts";
import { DEFAULT_RULES, withoutShelfInterruptions } from "../../shared/operations/rules/defaults.ts";
import { type RuleIdentity, readRuleFile } from "../../shared/operations/rules/file.ts";
import type { Rule, RuleBatch } from "../../shared/operations/rules/rule.ts";
import { type RuleView, ruleImportSchema, ruleViewSchema } from "../../shared/operations/rules/views.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput, hintOn } from "../frame/errors.ts";
import { table } from "../frame/format.ts";
import { type ChangeOptions, changeOptions, type Define, examples } from "../frame/options.ts";
import { readTextFile } from "../frame/read-input.ts";
import { clean } from "../frame/text.ts";
import { rackNames } from "../operations/request-options.ts";

const RULES = "/v1/admin/rules";
const pathOf = (name: string): string => RULES + apiPath`/${name}`;

async function findRule(cli: Cli, name: string): Promise<RuleView> {
  const api = await cli.api();
  return api
    .request({ path: pathOf(name), reply: ruleViewSchema })
    .catch(hintOn(404, "List rules with: rackwright rules list"));
}

async function readRules(cli: Cli, file: string, identity: RuleIdentity): Promise<RuleBatch> {
  try {
    return await readTextFile(file, cli.terminal.stdin, (text) => readRuleFile(text, identity));
  } catch (error) {
    if (!(error instanceof FieldsError)) throw error;
    const lacksIdentity = error.fields.some(({ path }) => path[0] === "name" || path[0] === "operation");
    const hints = lacksIdentity ? ["A file of one rule's steps needs --name and --operation."] : [];
    throw badInput(error.fields.map((field) => clean(`${file}: ${describeField(field)}`)).join("\n"), ...hints);
  }
}

async function importFile(
  cli: Cli,
  file: string,
  { dryRun, name, operation }: ChangeOptions & RuleIdentity,
): Promise<void> {
  const body = await readRules(cli, file, { name, operation });
  const api = await cli.api();
  const result = await api.request({
    method: "POST",
    path: RULES,
    query: { dryRun },
    body,
    reply: ruleImportSchema,
    repeatable: true,
  });
  cli.result(result, () => [
    ...table(result.items, {
      name: (item) => item.name,
      action: ({ action }) => action,
      change: ({ change }) => change,
    }),
    dryRun
      ? "Dry run: nothing was stored."
      : "A rule runs once it is the default, is assigned to a rack, or is named with --rule.",
  ]);
}

async function list(cli: Cli): Promise<void> {
  const items = await collect((await cli.api()).list(RULES, ruleViewSchema));
  cli.result({ items }, () =>
    table(items, {
      name: ({ name }) => name,
      action: ({ action }) => action,
      kind: ({ builtIn }) => (builtIn ? "built in" : "custom"),
      default: (item) => (item.default ? "yes" : ""),
      racks: ({ racks }) => listSome(racks),
    }),
  );
}

function yamlLines(rules: readonly Rule[]): string[] {
  const ordered = rules.map(({ name, description, steps, ...operation }) => ({
    name,
    description,
    ...operation,
    steps,
  }));
  return stringify({ version: "v1", rules: ordered }, { aliasDuplicateObjects: false }).trimEnd().split("\n");
}

function printDefaults(cli: Cli): void {
  const rename = (rule: Rule): Rule => ({
    ...withoutShelfInterruptions(rule),
    name: rule.name.replace("default", "my"),
  });
  const rules = Object.values(DEFAULT_RULES).map(rename);
  cli.result({ version: "v1", rules }, () => yamlLines(rules));
}

async function remove(cli: Cli, name: string, options: ChangeOptions): Promise<void> {
  const rule = await findRule(cli, name);
  if (options.dryRun) return cli.result({ dryRun: true, rule }, () => [`Dry run: would delete the rule ${name}.`]);
  await cli.confirm(`Delete the rule ${name}?`, options);
  await (await cli.api()).request({ method: "DELETE", path: pathOf(name) });
  cli.result({ deleted: name }, () => [`Deleted the rule ${name}.`]);
}

async function choose(
  cli: Cli,
  name: string,
  { rack, remove, dryRun }: ChangeOptions & { rack?: string[]; remove?: boolean },
): Promise<void> {
  const api = await cli.api();
  const { action } = await findRule(cli, name);
  // Every rack is looked up first, so that a mistyped name changes none.
  await pMap(rack ?? [], (each) => api.rack(each), { concurrency: 8 });
  const paths = rack?.map((each) => pathOf(name) + apiPath`/racks/${each}`) ?? [`${pathOf(name)}/default`];
  const method = remove ? "DELETE" : "PUT";
  if (!dryRun) await pMap(paths, (path) => api.request({ method, path, repeatable: true }), { concurrency: 8 });
  const role = rack ? `the ${action} rule of ${listSome(rack)}` : `the default for ${action}`;
  const verb = dryRun ? `would ${remove ? "no longer " : ""}be` : `is ${remove ? "no longer" : "now"}`;
  cli.result(await findRule(cli, name), () => [`${dryRun ? "Dry run: " : ""}${name} ${verb} ${role}.`]);
}

export const defineRules: Define = (rules, cli) => {
  const change = (usage: string, description: string, ...lines: string[]): typeof rules =>
    examples(changeOptions(rules.command(usage).description(description)), ...lines);

  change(
    "import <file>",
    "Create or replace rules from a Flow rule file",
    "rules import rules.yaml",
    "rules import steps.json --name slow-on --operation power_on",
  )
    .option("--name <name>", "for a file of one rule's steps")
    .option("--operation <operation>", "what such a rule is for, as in power_on or upgrade")
    .action((file: string, options) => importFile(cli, file, options));
  examples(rules.command("list", { isDefault: true }).description("List the rules"), "rules list").action(() =>
    list(cli),
  );
  examples(rules.command("show <name>").description("Print a rule as YAML"), "rules show default-power-on").action(
    async (name: string) => {
      const view = await findRule(cli, name);
      cli.result(view, () => yamlLines([view.rule]));
    },
  );
  examples(
    rules.command("defaults").description("Print the built-in rules under new names, to edit and import"),
    "rules defaults > rules.yaml",
  ).action(() => printDefaults(cli));
  change("delete <name>", "Delete a rule that nothing uses", "rules delete slow-on").action((name: string, options) =>
    remove(cli, name, options),
  );
  change(
    "set-default <name>",
    "Run a rule wherever no other is named",
    "rules set-default slow-on",
    "rules set-default default-power-on",
  ).action((name: string, options) => choose(cli, name, options));
  change(
    "assign <name>",
    "Run a rule on these racks",
    "rules assign slow-on --rack 'r[001-020]'",
    "rules assign slow-on --rack r001 --remove",
  )
    .requiredOption("-r, --rack <names...>", "racks, as in r001 or 'r[001-020]'", rackNames)
    .option("--remove", "take the assignment back")
    .action((name: string, options) => choose(cli, name, options));
  examples(rules, "rules defaults > rules.yaml", "rules import rules.yaml", "rules set-default my-power-on");
};
