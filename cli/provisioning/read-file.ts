import { describeField, fieldsOf } from "../../shared/inventory/manifest/field-errors.ts";
import { readYaml } from "../../shared/platform/yaml.ts";
import { type Declaration, declarationSchema } from "../../shared/provisioning/declaration.ts";
import { badInput } from "../frame/errors.ts";
import { inputName, readTextFile } from "../frame/read-input.ts";
import { clean } from "../frame/text.ts";

const MISTAKES_SHOWN = 20;

/** Reads and checks a declaration in YAML or JSON. `-` is standard input. */
export async function readDeclaration(path: string, stdin: NodeJS.ReadableStream): Promise<Declaration> {
  const file = inputName(path);
  // Every scalar stays text: a variable such as 1.10 or no must reach the host as it was typed.
  const [document, another] = await readTextFile(path, stdin, (text) => readYaml(text, { schema: "failsafe" }));
  if (!document || another) throw badInput(`${file} must hold one document, with a name and resources`);
  const parsed = declarationSchema.safeParse(document.value);
  if (parsed.success) return parsed.data;

  const fields = fieldsOf(parsed.error);
  const mistakes = fields.slice(0, MISTAKES_SHOWN).map((field) => {
    const line = document.lineOf(field.path);
    return clean(`${file}${line ? ` line ${line}` : ""}: ${describeField(field)}`);
  });
  const more = fields.length > MISTAKES_SHOWN ? [`and ${fields.length - MISTAKES_SHOWN} more`] : [];
  throw badInput([...mistakes, ...more].join("\n"));
}
