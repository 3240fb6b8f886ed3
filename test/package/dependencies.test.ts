import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { expect, it } from "vitest";

const { bin, exports, dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...dependencies, ...peerDependencies }).sort();
const packageOf = (path: string) => /^(@[^/]+\/)?[^/]+/.exec(path)[0];

it("has users install exactly what the built bin and exports can load", async () => {
  const { metafile } = await build({
    entryPoints: [bin.rackwright, ...Object.values(exports).flatMap((entry) => entry.default ?? [])],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    outdir: "unwritten",
    write: false,
    metafile: true,
    logLevel: "error",
  });
  const loaded = Object.values(metafile.outputs)
    .flatMap(({ imports }) => imports)
    .filter(({ external, path }) => external && !isBuiltin(path))
    .map(({ path }) => packageOf(path));

  expect([...new Set(loaded)].sort()).toEqual(installed);
});

it("has the exports' types name no package that users lack", () => {
  const files = new Set<string>(Object.values(exports).flatMap((entry) => entry.types ?? []));
  for (const file of files) {
    for (const [, path] of readFileSync(file, "utf8").matchAll(/(?:from |import[ (])"([^"]+)"/g)) {
      if (path.startsWith(".")) files.add(join(dirname(file), path.replace(/\.[jt]s$/, ".d.ts")));
      else if (!isBuiltin(path)) expect(installed, file).toContain(packageOf(path));
    }
  }
  expect(files.size).toBeGreaterThan(50);
});

it.each([
  ["lib", "dynalite"],
  ["console", "react"],
  ["functions/reconciler", "@kubernetes/client-node"],
])("keeps in dist/%s the licence of %s", (folder, name) => {
  const notices = readFileSync(`dist/${folder}/THIRD-PARTY-NOTICES.txt`, "utf8");
  expect(notices).toContain(`==== ${name} `);
  expect(notices).toContain(readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim());
});
