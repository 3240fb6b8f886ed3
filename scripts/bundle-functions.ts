import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { writeNotices } from "./notices.ts";

const entryOf = (name: string): string => join("functions", name, "handler.ts");

async function bundleFunction(name: string, outdir: string): Promise<void> {
  const { metafile } = await build({
    entryPoints: { index: entryOf(name) },
    outdir,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    format: "esm",
    platform: "node",
    // Lambda runs Node 24, and the local site runs the same files on the oldest Node that the project supports.
    target: "node20.19",
    // The SDK's CommonJS build cannot be tree-shaken.
    mainFields: ["module", "main"],
    banner: {
      js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
    },
    // What is imported lazily goes in chunks, which a cold start never reads.
    splitting: true,
    // Names are kept, so that a stack trace in the logs can be read.
    minifySyntax: true,
    minifyWhitespace: true,
    metafile: true,
    logLevel: "warning",
  });
  await writeNotices(outdir, Object.keys(metafile.inputs));
}

/** Each functions/NAME/handler.ts becomes `output`/NAME/index.mjs. */
export async function bundleFunctions(output: string): Promise<void> {
  const names = readdirSync("functions").filter((name) => existsSync(entryOf(name)));
  await Promise.all(names.map((name) => bundleFunction(name, join(output, name))));
}
