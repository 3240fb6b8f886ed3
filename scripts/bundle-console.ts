import { build } from "esbuild";
import { writeNotices } from "./notices.ts";

/** The page with all its libraries, so that the installed package needs none of them. */
export async function bundleConsole(output: string): Promise<void> {
  const { metafile } = await build({
    entryPoints: ["console/main.tsx", "console/index.html", "console/icon.svg"],
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: output,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    metafile: true,
    logLevel: "warning",
  });
  await writeNotices(output, Object.keys(metafile.inputs));
}
