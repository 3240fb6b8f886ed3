// Reads a rule file as Flow writes it, and names each mistake by its line. The CLI and the API both use this.
import { type FieldNote, FieldsError, fieldsOf } from "../../inventory/manifest/field-errors.ts";
import { InputError } from "../../platform/input.ts";
import { readYaml, type YamlDocument } from "../../platform/yaml.ts";
import { checkRule } from "./checks.ts";
import { isBuiltIn } from "./defaults.ts";
import { type RuleBatch, ruleBatchSchema } from "./rule.ts";

/** A file of one rule's `{version, steps}` says neither what the rule is called nor what it is for. */
export interface RuleIdentity {
  name?: string;
  operation?: string;
}

function operationTypeOf(operation: unknown): string {
  if (operation === "bring_up" || operation === "ingest") return "bring_up";
  return ["upgrade", "downgrade", "rollback"].includes(String(operation)) ? "firmware_control" : "power_control";
}

function asBatch({ version, ...fields }: Record<string, unknown>, { name, operation: asked }: RuleIdentity): unknown {
  const operation = asked === "firmware_update" ? "upgrade" : (asked ?? fields.operation);
  const type = (asked === undefined && fields.operation_type) || operationTypeOf(operation);
  return { version, rules: [{ ...fields, name: name ?? fields.name, operation, operation_type: type }] };
}

function checkBatch({ rules }: RuleBatch): FieldNote[] {
  return rules.flatMap((rule, index) => {
    const isRepeat = rules.findIndex(({ name }) => name === rule.name) < index;
    const taken = isBuiltIn(rule.name)
      ? "belongs to a built-in rule. Choose another"
      : isRepeat && "is used twice in the file";
    const notes = [...(taken ? [{ path: ["name"], message: taken }] : []), ...checkRule(rule)];
    return notes.map(({ path, message }) => ({ path: ["rules", index, ...path], message }));
  });
}

const refuse = (message: string): FieldsError => new FieldsError(400, [{ path: [], message }]);

function onlyDocument(text: string): YamlDocument | undefined {
  try {
    const [document, another] = readYaml(text);
    if (another) throw new InputError('holds several documents. List the rules in one, under "rules"');
    return document;
  } catch (error) {
    throw error instanceof InputError ? refuse(error.describe("")) : error;
  }
}

/** JSON is YAML too. Throws a `FieldsError` with every mistake. */
export function readRuleFile(text: string, identity: RuleIdentity = {}): RuleBatch {
  const { value, lineOf } = onlyDocument(text) ?? {};
  if (!value || typeof value !== "object" || !("rules" in value || "steps" in value)) {
    throw refuse('expected "rules", or the "steps" of one rule');
  }
  const isBatch = "rules" in value;
  if (isBatch && (identity.name ?? identity.operation) !== undefined) {
    throw refuse("a name or operation can be given only for a file of one rule's steps");
  }

  const parsed = ruleBatchSchema.safeParse(isBatch ? value : asBatch(value, identity));
  const notes = parsed.success ? checkBatch(parsed.data) : fieldsOf(parsed.error);
  if (parsed.success && notes.length === 0) return parsed.data;

  const locate = ({ path: full, message }: FieldNote): FieldNote => {
    const path = isBatch || full[0] !== "rules" ? full : full.slice(2);
    const line = lineOf?.(path);
    return { path, message: line === undefined ? message : `${message} (line ${line})` };
  };
  throw new FieldsError(400, notes.map(locate));
}
