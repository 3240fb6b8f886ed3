// Each built function's size, and its import time against a handler that loads only the DynamoDB client.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { bundleDirectory, TEMPLATE_DIRECTORY } from "../../infra/package-paths.ts";
import { bundleHandler } from "../../scripts/bundle-functions.ts";
import { builtFunctions } from "./built-stack.ts";
import { atMost, type Figure, figure, sum } from "./report.ts";

const ROUNDS = 11;

const BASELINE = `
  import { DynamoDBClient, GetItemCommand } from "@aws-sdk/client-dynamodb";
  const client = new DynamoDBClient();
  export const handler = (input) => client.send(new GetItemCommand(input));`;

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

const filesOf = (directory: string): string[] => readdirSync(directory).map((name) => join(directory, name));

/** In a new process: the handler, and then every chunk that an invocation could go on to load. */
function load(directory: string): { imported: number; whole: number } {
  const url = (file: string): string => JSON.stringify(pathToFileURL(file));
  const script = `
    const start = performance.now();
    await import(${url(join(directory, "index.mjs"))});
    const imported = performance.now() - start;
    for (const chunk of [${filesOf(directory).map(url)}]) await import(chunk);
    console.log(JSON.stringify({ imported, whole: performance.now() - start }));`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "--eval", script], { env }).toString());
}

export async function measure(): Promise<Figure[]> {
  // Inside the project, where the SDK can be found.
  const scratch = mkdtempSync(join(dirname(TEMPLATE_DIRECTORY), "baseline-"));
  try {
    writeFileSync(join(scratch, "handler.mjs"), BASELINE);
    await bundleHandler(join(scratch, "handler.mjs"), join(scratch, "bundle"));
    const names = builtFunctions.map(({ bundle }) => bundle).sort();
    const directories = [join(scratch, "bundle"), ...names.map(bundleDirectory)];

    // Rounds are interleaved and the fastest is kept, because other load on the machine only ever adds time.
    const rounds = Array.from({ length: ROUNDS }, () => directories.map(load));
    const [baseline, ...functions] = directories.map((directory, index) => ({
      name: names[index - 1],
      megabytes: sum(filesOf(directory).map((file) => statSync(file).size)) / 1e6,
      imported: Math.min(...rounds.map((round) => round[index].imported)),
      whole: Math.min(...rounds.map((round) => round[index].whole)),
    }));
    return [
      ...functions.map(({ name, megabytes }) => figure(`Bundle of ${name}: MB`, megabytes)),
      figure("Import of the handler with only the DynamoDB client: ms", baseline.imported),
      ...functions.flatMap(({ name, imported, whole }) => [
        atMost(2, `Import of ${name}: × that`, imported / baseline.imported),
        figure("· with all that it may load later", whole / baseline.imported),
      ]),
    ];
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
