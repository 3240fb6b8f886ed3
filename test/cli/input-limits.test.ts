// Every reader of YAML or JSON refuses the same things, by the limit's name.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { DEFAULT_RULES } from "../../shared/operations/rules/defaults.ts";
import { readRuleFile } from "../../shared/operations/rules/file.ts";
import { readKubeconfig } from "../../shared/telemetry/kube/kubeconfig.ts";
import { createApiSite } from "../api/site.ts";
import { rackwright } from "./run.ts";

const folder = mkdtempSync(join(tmpdir(), "rackwright-limits-"));
afterAll(() => rmSync(folder, { recursive: true }));

async function refusal(command: string, name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  const { status, stderr } = await rackwright(command.replace("FILE", join(folder, name)));
  expect(status).toBe(2);
  return stderr;
}

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");
const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
const bomb = (use: (aliases: string) => string) =>
  `a0: &a0 {x: y}\n${lines(12, (n) => `a${n + 1}: &a${n + 1} ${use(Array(9).fill(`*a${n}`).join())}`)}`;

const PAST_A_LIMIT = [
  ["many keys", lines(5000, (n) => `k${n}: 1`), "limit of 1,000 keys in one mapping"],
  ["many keys in braces", `{${lines(5000, (n) => `"k${n}": 1,`)}}`, "limit of 1,000 keys in one mapping"],
  ["deep brackets", `rules: ${nested(20_000)}`, "limit of 64 levels"],
  ["deep lists", `${"- ".repeat(20_000)}x`, "limit of 64 levels"],
  ["depth by aliases", `- &a0 x\n${lines(99, (n) => `- &a${n + 1} [*a${n}]`)}`, "limit of 64 levels"],
  ["an alias bomb", bomb((aliases) => `[${aliases}]`), "aliases repeat more than the limit of"],
  ["a merge bomb", bomb((aliases) => `{<<: [${aliases}]}`), "aliases repeat more than the limit of"],
  ["many aliases", `- &a x\n${"- *a\n".repeat(10_001)}`, "limit of 10,000 aliases"],
  ["an alias of itself", "rules: &a [*a]", "an alias that cannot be resolved"],
];

describe.each(PAST_A_LIMIT)("YAML with %s", (_, text, limit) => {
  it.each(["import FILE", "rules import FILE", "apply -f FILE", "monitors render FILE"])(
    "is refused by %s",
    async (command) => expect(await refusal(command, "input.yaml", text)).toContain(limit),
  );

  it("is refused as a kubeconfig", () => expect(() => readKubeconfig(text)).toThrow(limit));
});

describe("a rule file", () => {
  it.each([
    ["in one mapping", lines(90_000, (n) => `k${n}: 1`), "limit of 100,000 YAML tokens"],
    ["in many", lines(90_000, (n) => `${n % 9 ? " " : "-"} k${n % 9}: 1`), "limit of 100,000 YAML tokens"],
  ])("with 90,000 keys %s is refused", (_, text, limit) => expect(() => readRuleFile(text)).toThrow(limit));

  it("has room for 100 of the longest built-in rule", () => {
    const [longest] = Object.values(DEFAULT_RULES).toSorted(
      (a, b) => JSON.stringify(b).length - JSON.stringify(a).length,
    );
    const rules = Array.from({ length: 100 }, (_, index) => ({ ...longest, name: `rule-${index}` }));

    expect(readRuleFile(JSON.stringify({ rules })).rules).toHaveLength(100);
  });

  it("may begin and end with a document mark", () => {
    const text = readFileSync("examples/rules.yaml", "utf8");

    expect(readRuleFile(`---\n${text}---\n`)).toEqual(readRuleFile(text));
  });

  it("in a Windows code page is refused, and not read with its letters lost", async () => {
    const bytes = Buffer.from("rules:\n- name: café", "latin1");

    expect(await refusal("rules import FILE", "rules.yaml", bytes)).toMatch(/line 2.* is not UTF-8/);
  });
});

describe("JSON", () => {
  it.each([
    ["cut short", '[{"info": {"name": "a"},\n"components": [', "is not valid JSON: it ends too soon"],
    ["cut short in a string", '[{"info": {"name": "a', "is not valid JSON: it ends too soon"],
    ["with a comma too many", '{"info": {"name": "a"},\n}', "line 2: is not valid JSON"],
    ["that is really YAML", "info: {name: a}\ncomponents: []", "is not valid JSON"],
    ["nested deeply", nested(100_000), "limit of 64 levels"],
  ])("%s is refused as JSON", async (_, text, message) => {
    expect(await refusal("import FILE", "rack.json", text)).toContain(message);
  });

  it("nested deeply is refused in a body", async () => {
    const manifests = { nvswitch: { a: JSON.parse(nested(100)) } };
    const request = { action: "firmware_update", target: { all: true }, firmware: { manifests } };

    const reply = await createApiSite().call("POST", "/v1/operations", request);

    expect(reply.body).toMatchObject({ status: 400, detail: expect.stringContaining("limit of 64 levels") });
  });
});
