import { createRequire } from "node:module";
import { dirname, join } from "node:path";

// By the package's own name, because this file runs both from infra/ and from dist/lib/infra/.
const packageRoot = dirname(createRequire(import.meta.url).resolve("rackwright/package.json"));

export const STACK_NAME = "Rackwright";

/** The template of the project's own app, as `npm run build` leaves it. */
const TEMPLATE_DIRECTORY = join(packageRoot, "dist", "template");
export const TEMPLATE_FILE = join(TEMPLATE_DIRECTORY, `${STACK_NAME}.template.json`);

/** In the template, each function's `Metadata` has this key, with the name to give to `bundleDirectory`. */
export const BUNDLE_METADATA_KEY = "rackwright:bundle";

/** Holds the built functions/NAME/handler.ts: index.mjs, which exports `handler`, and the chunks that it imports. */
export function bundleDirectory(name: string): string {
  return join(packageRoot, "dist", "functions", name);
}
