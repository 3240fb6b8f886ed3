import { createReadStream } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import { isNode, LineCounter, parseAllDocuments } from "yaml";
import { describeField, fieldsOf } from "../../shared/inventory/manifest/field-errors.ts";
import { messageOf } from "../../shared/platform/errors.ts";
import { type Declaration, declarationSchema } from "../../shared/provisioning/declaration.ts";
import { badInput } from "../frame/errors.ts";
import { clean } from "../frame/text.ts";

const MOST_FILE_BYTES = 1024 * 1024;
const MISTAKES_SHOWN = 20;

async function readText(file: string, open: () => NodeJS.ReadableStream): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of open()) {
      size += chunk.length;
      if (size > MOST_FILE_BYTES) break;
      chunks.push(Buffer.from(chunk));
    }
  } catch (error) {
    throw badInput(`${file} cannot be read: ${clean(messageOf(error))}`);
  }
  if (size > MOST_FILE_BYTES) throw badInput(`${file} is larger than the limit of 1 MB`);
  // How lines end must not count as a change that reinstalls hosts.
  const text = legacyHookDecode(Buffer.concat(chunks), "utf-8").replace(/\r\n?/g, "\n");
  const undecoded = text.search(/[\ufffd\0]/);
  if (undecoded < 0) return text;
  throw badInput(`${file} line ${text.slice(0, undecoded).split("\n").length} is not UTF-8 text. Save it as UTF-8`);
}

/** Reads and checks a declaration in YAML or JSON. `-` is standard input. */
export async function readDeclaration(path: string, stdin: NodeJS.ReadableStream): Promise<Declaration> {
  const file = path === "-" ? "standard input" : clean(path);
  const text = await readText(file, () => (path === "-" ? stdin : createReadStream(path)));
  const lineCounter = new LineCounter();
  const at = (offset: number): string => `${file} line ${lineCounter.linePos(offset).line}`;
  // Every scalar stays text: a variable such as 1.10 or no must reach the host as it was typed.
  const documents = parseAllDocuments(text, { schema: "failsafe", merge: true, logLevel: "silent", lineCounter });

  // The parser's own message quotes the line.
  const [fault] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (fault) throw badInput(`${at(fault.pos[0])} is not valid YAML (${fault.code.toLowerCase().replaceAll("_", " ")})`);
  const [document, ...others] = documents.filter(({ contents }) => contents?.range[0] !== contents?.range[1]);
  if (!document || others.length > 0) throw badInput(`${file} must hold one document, with a name and resources`);

  let value: unknown;
  try {
    value = document.toJS();
  } catch {
    throw badInput(`${file} has an alias that cannot be resolved. Put quotes around a value that starts with *`);
  }
  const parsed = declarationSchema.safeParse(value);
  if (parsed.success) return parsed.data;

  function where(path: (string | number)[]): string {
    const node = document?.getIn(path, true);
    if (isNode(node) && node.range) return at(node.range[0]);
    return path.length > 0 ? where(path.slice(0, -1)) : file;
  }
  const mistakes = fieldsOf(parsed.error).map((field) => clean(`${where(field.path)}: ${describeField(field)}`));
  const more = mistakes.length > MISTAKES_SHOWN ? [`and ${mistakes.length - MISTAKES_SHOWN} more`] : [];
  throw badInput([...mistakes.slice(0, MISTAKES_SHOWN), ...more].join("\n"));
}
