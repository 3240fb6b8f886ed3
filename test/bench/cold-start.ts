// How long a new process takes to import a function's bundle.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { bundleDirectory } from "../../infra/package-paths.ts";
import { builtFunctions } from "./built-stack.ts";
import { type Figure, figure, median } from "./report.ts";

const ROUNDS = 5;

/** Nothing is sent at import, so these addresses are never used. */
const env = {
  AWS_REGION: "us-east-1",
  AWS_ACCESS_KEY_ID: "local",
  AWS_SECRET_ACCESS_KEY: "local",
  AWS_ENDPOINT_URL: "http://127.0.0.1:1",
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  DEPLOYMENT: "bench",
  SETTINGS: "{}",
  LEAK_RESPONSE: "alert",
  POWER_DELAY: "2s",
  WORKER_CONCURRENCY: "64",
  TABLE_NAME: "table",
  NICO_ADDRESS: "127.0.0.1:1",
};

function importTime(bundle: string): number {
  const script = `
    const start = performance.now();
    await import(${JSON.stringify(pathToFileURL(join(bundleDirectory(bundle), "index.mjs")))});
    console.log(performance.now() - start);`;
  return Number(execFileSync(process.execPath, ["--input-type=module", "--eval", script], { env }));
}

export async function measure(): Promise<Figure[]> {
  // Rounds are interleaved and the fastest is kept, because other load on the machine only ever adds time.
  const rounds = Array.from({ length: ROUNDS }, () => builtFunctions.map(({ bundle }) => importTime(bundle)));
  const fastest = builtFunctions.map((_, index) => Math.min(...rounds.map((round) => round[index])));
  return [figure("Cold import of the median function: ms", median(fastest))];
}
