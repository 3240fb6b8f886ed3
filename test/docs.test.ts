import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { schemaFiles } from "../scripts/api-schemas.ts";

const read = (path: string) => readFileSync(path, "utf8");

const anchorsOf = (path: string) =>
  [...read(path).matchAll(/^#+ (.+)$/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(Object.entries(schemaFiles()))("%s is current: if not, run `npm run schemas`", (path, text) => {
  expect(read(path) === text).toBe(true);
});

test("every alarm links a section of its own in the runbook, and no section is left over", () => {
  const templates = readdirSync("dist/template").map((name) => read(join("dist/template", name)));
  const linked = new Set([...templates.join().matchAll(/runbook\.md#([\w-]+)/g)].map(([, anchor]) => anchor));
  const sections = [...read("docs/runbook.md").matchAll(/^### (.+)$/gm)].map(([, heading]) => heading);
  expect([...linked].sort()).toEqual(sections.sort());
});

test("every link in the docs leads to a file, and to a heading in it", () => {
  const pages = [
    "README.md",
    "CONTRIBUTING.md",
    ...readdirSync("docs")
      .filter((name) => name.endsWith(".md"))
      .map((name) => `docs/${name}`),
  ];
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});
