// Reads YAML that a person or another program gave us, within limits that keep the parser's work in proportion.
import {
  Composer,
  CST,
  type Document,
  isAlias,
  isCollection,
  isNode,
  isPair,
  Lexer,
  LineCounter,
  Parser,
  type SchemaOptions,
} from "yaml";
import { InputError, isTooDeep, limitOf, MOST_DEPTH, TOO_DEEP } from "./input.ts";

/** The parser compares each key with all before it in its mapping, and each alias with all before it in its document. */
const MOST_KEYS = 1000;
const MOST_ALIASES = 10_000;

export interface YamlOptions extends Pick<SchemaOptions, "schema" | "customTags"> {
  /** Keys, values and punctuation. */
  mostTokens?: number;
  /** How much text the aliases may stand for, in all. */
  mostRepeatedMb?: number;
}

export interface YamlDocument {
  value: unknown;
  /** A field that is missing has no line of its own, so the nearest thing around it is named. */
  lineOf(path: readonly (string | number)[]): number | undefined;
}

type Refuse = (message: string, offset?: number) => never;

const UNCOUNTED = new Set(["space", "newline", "comment", "scalar"]);

function keysIn(token?: CST.Token): number {
  const isMapping = token?.type === "block-map" || (token?.type === "flow-collection" && token.start.source === "{");
  return isMapping ? token.items.length : 0;
}

/** Splitting the text costs a fraction of parsing it. */
function checkLength(text: string, mostTokens: number): void {
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (UNCOUNTED.has(CST.tokenType(lexeme) ?? "") || ++count <= mostTokens) continue;
    throw new InputError(`is longer than ${limitOf(mostTokens, "YAML tokens")}`);
  }
}

/** Stops at the token that passes a limit, so that the rest of the text costs nothing. */
function* tokensOf(text: string, parser: Parser, refuse: Refuse): Generator<CST.Token> {
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token.type === "error" ? refuse("is not valid YAML (unexpected token)", token.offset) : token;
    }
    const { stack, offset } = parser;
    // The stack also holds the document and a scalar.
    if (stack.length > MOST_DEPTH + 2) refuse(TOO_DEEP, offset);
    if (lexeme === ":" && keysIn(stack.at(-1)) > MOST_KEYS) {
      refuse(`has more than ${limitOf(MOST_KEYS, "keys in one mapping")}`, offset);
    }
  }
  yield* parser.end();
}

/** Gives a check for each document of a file. The library's own counts no bytes, and walks the document for each alias. */
function aliasCheck(mostMb: number, refuse: Refuse): (document: Document) => void {
  let repeated = 0;
  return ({ contents }) => {
    const sizes = new Map<string, number>();
    let aliases = 0;
    function walk(node: unknown): void {
      if (isPair(node)) [node.key, node.value].forEach(walk);
      if (!isNode(node)) return;
      const [start = 0, end = 0] = node.range ?? [];
      if (isAlias(node)) {
        const unresolved = "has an alias that cannot be resolved. Put quotes around a value that starts with *";
        repeated += sizes.get(node.source) ?? refuse(unresolved, start);
        if (repeated > mostMb * 1024 * 1024) refuse(`its aliases repeat more than ${limitOf(mostMb, "MB")}`, start);
        if (++aliases > MOST_ALIASES) refuse(`has more than ${limitOf(MOST_ALIASES, "aliases in a document")}`, start);
        return;
      }
      const before = repeated;
      // Unknown until its end, so that it cannot hold itself.
      if (node.anchor) sizes.delete(node.anchor);
      if (isCollection(node)) node.items.forEach(walk);
      if (node.anchor) sizes.set(node.anchor, end - start + repeated - before);
    }
    walk(contents);
  };
}

/** The documents that are not empty. JSON is YAML too. Throws an `InputError`. */
export function readYaml(text: string, options: YamlOptions = {}): YamlDocument[] {
  const { mostTokens = 100_000, mostRepeatedMb = 1, ...schema } = options;
  checkLength(text, mostTokens);
  const lines = new LineCounter();
  lines.addNewLine(0);
  const lineAt = (offset?: number): number | undefined => (offset === undefined ? offset : lines.linePos(offset).line);
  const refuse: Refuse = (message, offset) => {
    throw new InputError(message, lineAt(offset));
  };
  const checkAliases = aliasCheck(mostRepeatedMb, refuse);
  const tokens = tokensOf(text, new Parser(lines.addNewLine), refuse);

  const read: YamlDocument[] = [];
  for (const document of new Composer({ ...schema, merge: true, logLevel: "silent" }).compose(tokens, true)) {
    // The parser's own message may quote the text, so only its code is shown.
    const fault = document.errors[0] ?? document.warnings[0];
    if (fault) refuse(`is not valid YAML (${fault.code.toLowerCase().replaceAll("_", " ")})`, fault.pos[0]);
    if (document.contents?.range[0] === document.contents?.range[1]) continue;
    checkAliases(document);
    let value: unknown;
    try {
      value = document.toJS({ maxAliasCount: -1 });
    } catch {
      refuse("is not valid YAML (only mappings can be merged with <<)");
    }
    if (isTooDeep(value)) refuse(TOO_DEEP);
    const lineOf: YamlDocument["lineOf"] = (path) => {
      const nodes = path.map((_, cut) => document.getIn(path.slice(0, path.length - cut), true));
      return lineAt(nodes.find(isNode)?.range?.[0]);
    };
    read.push({ value, lineOf });
  }
  return read;
}
