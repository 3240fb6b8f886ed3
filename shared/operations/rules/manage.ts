// Importing, listing and deleting rules, and choosing where they apply. A task keeps the plan that it was admitted with.
import pMap from "p-map";
import { storedAlike } from "../../inventory/keys.ts";
import { listRacks, requireRack } from "../../inventory/racks/racks.ts";
import { toTimestamp } from "../../platform/clock.ts";
import { conflict, notFound } from "../../platform/errors.ts";
import type { Ports, Store } from "../../platform/ports.ts";
import { listSome } from "../outcomes.ts";
import { DEFAULT_RULES, withoutShelfInterruptions } from "./defaults.ts";
import { actionOf, type Rule } from "./rule.ts";
import {
  choicesKey,
  RULE_PARTITION,
  type RuleChoices,
  ruleChoices,
  ruleKey,
  type StoredRule,
  storedRules,
} from "./store.ts";
import type { RuleImport, RuleView } from "./views.ts";

type RulePorts = Pick<Ports, "store" | "clock" | "log">;

async function readAllChoices(store: Store): Promise<RuleChoices[]> {
  const owners = [undefined, ...(await listRacks(store)).map(({ name }) => name)];
  const all = await pMap(owners, (rack) => ruleChoices.get(store, choicesKey(rack)), { concurrency: 32 });
  return all.filter((choices) => choices !== undefined);
}

function viewRule(rule: Rule, stored: StoredRule | undefined, choices: readonly RuleChoices[]): RuleView {
  const action = actionOf(rule);
  const siteChoice = choices.find(({ rack }) => rack === undefined)?.rules[action] ?? DEFAULT_RULES[action].name;
  return {
    name: rule.name,
    action,
    builtIn: !stored,
    default: siteChoice === rule.name,
    racks: choices.flatMap(({ rack, rules }) => (rack !== undefined && rules[action] === rule.name ? [rack] : [])),
    updatedBy: stored?.updatedBy ?? null,
    updatedAt: stored ? toTimestamp(stored.updatedAt) : null,
    rule: stored ? rule : withoutShelfInterruptions(rule),
  };
}

export async function listRules(store: Store): Promise<RuleView[]> {
  const [custom, choices] = await Promise.all([storedRules.all(store, RULE_PARTITION, "RULE#"), readAllChoices(store)]);
  return [
    ...custom.map((stored) => viewRule(stored.rule, stored, choices)),
    ...Object.values(DEFAULT_RULES).map((rule) => viewRule(rule, undefined, choices)),
  ];
}

async function requireRule(store: Store, name: string): Promise<{ rule: Rule; stored?: StoredRule }> {
  const stored = name.length <= 128 ? await storedRules.get(store, ruleKey(name)) : undefined;
  const rule = stored?.rule ?? Object.values(DEFAULT_RULES).find((each) => each.name === name);
  if (!rule) throw notFound(`There is no rule ${JSON.stringify(name.slice(0, 128))}`);
  return { rule, stored };
}

export async function showRule(store: Store, name: string): Promise<RuleView> {
  const { rule, stored } = await requireRule(store, name);
  return viewRule(rule, stored, await readAllChoices(store));
}

function refuseIfInUse({ name, action, racks, default: isDefault }: RuleView, verb: string): void {
  const use = isDefault ? `the default for ${action}` : racks.length > 0 && `assigned to ${listSome(racks)}`;
  if (use) throw conflict(`Rule ${JSON.stringify(name)} cannot ${verb} while it is ${use}.`);
}

/** Checks every rule before it stores any. Importing the same file again changes nothing. */
export async function importRules(
  ports: RulePorts,
  rules: readonly Rule[],
  by: string,
  dryRun: boolean,
): Promise<RuleImport> {
  const { store, clock, log } = ports;
  const compare = async (rule: Rule): Promise<RuleImport["items"][number]> => {
    const earlier = (await storedRules.get(store, ruleKey(rule.name)))?.rule;
    if (earlier && actionOf(earlier) !== actionOf(rule))
      refuseIfInUse(await showRule(store, rule.name), "change its operation");
    const change = !earlier ? "created" : storedAlike(earlier, rule) ? "unchanged" : "replaced";
    return { name: rule.name, action: actionOf(rule), change };
  };
  const items = await pMap(rules, compare, { concurrency: 8 });
  for (const rule of dryRun ? [] : rules.filter((_, index) => items[index]?.change !== "unchanged")) {
    await storedRules.update(store, ruleKey(rule.name), () => ({ rule, updatedBy: by, updatedAt: clock.now() }));
    log.info("Rule stored", { rule: rule.name, by });
  }
  return { dryRun, items };
}

export async function deleteRule({ store, log }: RulePorts, name: string, by: string): Promise<void> {
  const view = await showRule(store, name);
  if (view.builtIn) throw conflict(`Rule ${JSON.stringify(name)} is built in.`);
  refuseIfInUse(view, "be deleted");
  await store.delete(ruleKey(name));
  log.info("Rule deleted", { rule: name, by });
}

export interface Choice {
  name: string;
  /** Without one, the choice is the site's default. */
  rack?: string;
  /** False takes the choice back, if it is this rule. */
  chosen: boolean;
  by: string;
}

export async function chooseRule({ store, log }: RulePorts, { name, rack, chosen, by }: Choice): Promise<void> {
  const action = actionOf((await requireRule(store, name)).rule);
  if (rack !== undefined) await requireRack(store, rack);
  await ruleChoices.update(store, choicesKey(rack), (current) => {
    if ((current?.rules[action] === name) === chosen) return current;
    const { [action]: _, ...others } = current?.rules ?? {};
    return { rack, rules: chosen ? { ...others, [action]: name } : others };
  });
  log.info(chosen ? "Rule chosen" : "Rule choice removed", { rule: name, rack, by });
}
