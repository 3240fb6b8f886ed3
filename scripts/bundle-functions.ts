import { existsSync, readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { build, type Plugin, transformSync } from "esbuild";

function edit(name: string, filter: RegExp, change: (source: string) => string): Plugin {
  return {
    name,
    setup: (bundler) =>
      bundler.onLoad({ filter }, async ({ path }) => {
        const source = await readFile(path, "utf8");
        const contents = change(source);
        return contents === source ? undefined : { contents, loader: "default" };
      }),
  };
}

/** esbuild can drop unused parts of a namespace import, but keeps all of zod's `z`, with its 300 KB of languages. */
const shakeZod = edit("shake-zod", /\.ts$/, (source) =>
  source.replace('import { z } from "zod"', 'import * as z from "zod"'),
);

/** Generated code holds each .proto file's descriptor in binary, which every cold start would otherwise decode. */
const decodeDescriptors = [
  edit("decode-descriptors", /_pb\.[jt]s$/, (source) =>
    source.replace(/(?<=fileDesc\()"([\w+/=]+)"/g, (_, base64: string) => {
      const file = fromBinary(FileDescriptorProtoSchema, Buffer.from(base64, "base64"));
      // Nothing reads the type names of a descriptor's parts, and they would be a third of its size.
      const json = JSON.stringify(file, (key, value) =>
        key === "$typeName" && value !== file.$typeName ? undefined : value,
      );
      return JSON.stringify(json);
    }),
  ),
  edit("take-decoded-descriptors", /protobuf[\\/]dist[\\/]esm[\\/]codegenv2[\\/]file\.js$/, (source) => {
    const decoding = "fromBinary(FileDescriptorProtoSchema, base64Decode(b64))";
    if (!source.includes(decoding)) throw new Error("protobuf's fileDesc has changed. Update decodeDescriptors.");
    return source.replace(decoding, "JSON.parse(b64)");
  }),
];

/** Importing one of these loads it, or everything that hangs from it, although no handler uses the part in question. */
const unusedBuiltIns = [
  edit("no-response-streams", /@middy[\\/]core[\\/]index\.js$/, (source) =>
    source.replace('import { ReadableStream } from "node:stream/web";', ""),
  ),
  edit("global-process", /@(smithy|aws-sdk)[\\/].*\.js$/, (source) =>
    source.replace(/^import (\{[\w, ]+\}) from "node:process";/m, "const $1 = process;"),
  ),
];

/** The YAML parser is large, and its errors are reported without a stack trace. */
const shortenYamlNames = edit(
  "shorten-yaml-names",
  /node_modules[\\/]yaml[\\/].*\.js$/,
  (source) => transformSync(source, { minifyIdentifiers: true }).code,
);

/** Lambda gives credentials in the environment. The SDK's other sources (profiles, SSO, metadata) are 200 KB. */
const environmentCredentials: Plugin = {
  name: "environment-credentials",
  setup(bundler) {
    bundler.onLoad({ filter: /credential-provider-node[\\/]dist-es[\\/]index\.js$/ }, () => ({
      contents: 'export { fromEnv as defaultProvider } from "@aws-sdk/credential-provider-env";',
    }));
  },
};

/** The SDK loads this only for an operation that streams events, and no function may call one. It is 24 KB. */
const noEventStreams: Plugin = {
  name: "no-event-streams",
  setup(bundler) {
    bundler.onResolve({ filter: /^@smithy\/core\/event-streams$/ }, ({ path, kind }) =>
      kind === "dynamic-import" ? { path, external: true } : undefined,
    );
  },
};

/** Bundles one handler as `outdir`/index.mjs. What it imports lazily goes in chunks, which a cold start never reads. */
export async function bundleHandler(entry: string, outdir: string): Promise<void> {
  await build({
    entryPoints: { index: entry },
    outdir,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    // Lambda runs Node 24, and the local site runs the same files on the oldest Node that the project supports.
    target: "node20.19",
    // The SDK's CommonJS build cannot be tree-shaken.
    mainFields: ["module", "main"],
    banner: {
      js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
    },
    // Names are kept, so that a stack trace in the logs can be read.
    minifySyntax: true,
    minifyWhitespace: true,
    plugins: [
      environmentCredentials,
      noEventStreams,
      shakeZod,
      shortenYamlNames,
      ...decodeDescriptors,
      ...unusedBuiltIns,
    ],
    // The SDK imports this only in a browser.
    external: ["bowser"],
    legalComments: "eof",
    logLevel: "warning",
  });
}

/** Each functions/NAME/handler.ts becomes `output`/NAME/. */
export async function bundleFunctions(output: string): Promise<void> {
  const entryOf = (name: string): string => join("functions", name, "handler.ts");
  const names = readdirSync("functions").filter((name) => existsSync(entryOf(name)));
  await Promise.all(names.map((name) => bundleHandler(entryOf(name), join(output, name))));
}
