import { z } from "zod";
import { listSome } from "../operations/outcomes.ts";
import { readRuleFile } from "../operations/rules/file.ts";
import { chooseRule, deleteRule, importRules, listRules, showRule } from "../operations/rules/manage.ts";
import { ruleBatchSchema, ruleSchema } from "../operations/rules/rule.ts";
import { ruleImportSchema, ruleViewSchema } from "../operations/rules/views.ts";
import { conflict } from "../platform/errors.ts";
import { SCHEDULE_PARTITION, schedules } from "../schedules/schedule.ts";
import { flagQuery } from "./query.ts";
import { defineRoute, listOf, type Route } from "./route.ts";

const RULES = "/v1/admin/rules";

const operation = z.string().optional().describe("What a file of one rule's steps is for, such as power_on");

const choice = (method: "PUT" | "DELETE", where: string, summary: string): Route =>
  defineRoute({
    method,
    path: `${RULES}/{name}/${where}`,
    access: "admin",
    summary,
    replies: { 204: null },
    async handle({ params: { name = "", rack }, caller }, ports) {
      await chooseRule(ports, { name, rack, chosen: method === "PUT", by: caller });
      return { status: 204 };
    },
  });

export const ruleRoutes: Route[] = [
  defineRoute({
    method: "POST",
    path: RULES,
    access: "admin",
    summary: "Create or replace the rules of a Flow rule file, in YAML or JSON",
    query: z.strictObject({
      dryRun: flagQuery,
      name: z.string().optional().describe("For a file of one rule's steps"),
      operation,
    }),
    body: ruleBatchSchema,
    readText: (text, query) => readRuleFile(text, query),
    replies: { 200: ruleImportSchema },
    handle: async ({ body, query, caller }, ports) => ({
      status: 200,
      body: await importRules(ports, body.rules, caller, query.dryRun ?? false),
    }),
  }),
  defineRoute({
    method: "GET",
    path: RULES,
    access: "admin",
    summary: "List the custom rules and the built-in ones",
    replies: { 200: listOf(ruleViewSchema) },
    handle: async (_, { store }) => ({ status: 200, body: { items: await listRules(store), next: null } }),
  }),
  defineRoute({
    method: "PUT",
    path: `${RULES}/{name}`,
    access: "admin",
    summary: "Create or replace one rule from its steps",
    query: z.strictObject({ operation }),
    body: ruleSchema,
    readText: async (text, query, { name }) => (await readRuleFile(text, { ...query, name })).rules[0],
    replies: { 200: ruleViewSchema },
    async handle({ body, caller }, ports) {
      await importRules(ports, [body], caller, false);
      return { status: 200, body: await showRule(ports.store, body.name) };
    },
  }),
  defineRoute({
    method: "GET",
    path: `${RULES}/{name}`,
    access: "admin",
    summary: "Show a rule",
    replies: { 200: ruleViewSchema },
    handle: async ({ params: { name = "" } }, { store }) => ({ status: 200, body: await showRule(store, name) }),
  }),
  defineRoute({
    method: "DELETE",
    path: `${RULES}/{name}`,
    access: "admin",
    summary: "Delete a rule that nothing uses",
    replies: { 204: null },
    async handle({ params: { name = "" }, caller }, ports) {
      const users = (await schedules.all(ports.store, SCHEDULE_PARTITION)).filter(
        ({ request }) => request.rule === name,
      );
      if (users.length > 0) {
        throw conflict(
          `The rule cannot be deleted while schedules use it: ${listSome(users.map((user) => user.name))}.`,
        );
      }
      await deleteRule(ports, name, caller);
      return { status: 204 };
    },
  }),
  choice("PUT", "default", "Make a rule the default for its action"),
  choice("DELETE", "default", "Go back to the built-in default"),
  choice("PUT", "racks/{rack}", "Assign a rule to a rack"),
  choice("DELETE", "racks/{rack}", "Take a rule's assignment back"),
];
