// Rspack, because dynalite requires its actions by computed names, which esbuild cannot resolve.
import { resolve } from "node:path";
import { promisify } from "node:util";
import { rspack } from "@rspack/core";
import { writeNotices } from "./notices.ts";

const ENTRIES = ["local/cloud/emulators", "local/nico/x509"];

/** Replaces each of these compiled files in `lib` with one that holds all that it imports. */
export async function bundleEmulators(lib: string): Promise<void> {
  const compiler = rspack({
    mode: "production",
    target: "node20.19",
    entry: Object.fromEntries(ENTRIES.map((name) => [name, resolve(lib, `${name}.js`)])),
    output: { path: lib, module: true, library: { type: "module" }, filename: "[name].js", asyncChunks: false },
    // dynalite's store on disk is native code, and the local site keeps everything in memory.
    resolve: { alias: { level: false } },
    // Names are kept, so that a stack trace can be read.
    optimization: { minimize: false },
    devtool: false,
  });
  const stats = await promisify(compiler.run.bind(compiler))();
  if (!stats || stats.hasErrors()) throw new Error(stats?.toString("errors-only"));
  await writeNotices(
    lib,
    [...stats.compilation.modules].flatMap((module) => module.nameForCondition() ?? []),
  );
  await promisify(compiler.close.bind(compiler))();
}
