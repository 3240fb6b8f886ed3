import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { build } from "esbuild";
import { expect, it } from "vitest";

const { bin, exports, dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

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
    .map(({ path }) => /^(@[^/]+\/)?[^/]+/.exec(path)[0]);

  expect([...new Set(loaded)].sort()).toEqual(Object.keys({ ...dependencies, ...peerDependencies }).sort());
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
