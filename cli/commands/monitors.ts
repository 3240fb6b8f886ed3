import type { Command } from "commander";
import { apiPath } from "../../client/address.ts";
import { ApiError } from "../../client/errors.ts";
import { type ApiRequest, collect } from "../../client/http-client.ts";
import { plural } from "../../client/words.ts";
import { duration } from "../../shared/platform/duration.ts";
import { toYaml } from "../../shared/telemetry/build/part.ts";
import { type KubeconfigChoice, readKubeconfig, writeKubeconfig } from "../../shared/telemetry/kube/kubeconfig.ts";
import { policyOf } from "../../shared/telemetry/policy.ts";
import {
  clusterViewSchema,
  type MonitorChange,
  type MonitorView,
  monitorChangeSchema,
  monitorViewSchema,
} from "../../shared/telemetry/views.ts";
import type { Cli } from "../frame/cli.ts";
import { badInput, CliError, EXIT, toCliError } from "../frame/errors.ts";
import { type ChangeOptions, changeOptions, checkedBy, type Define, examples } from "../frame/options.ts";
import { clean } from "../frame/text.ts";
import { clusterTable, headline, monitorLines, monitorTable, previewLines } from "../monitors/describe.ts";
import { readMonitorFiles, readText } from "../monitors/files.ts";
import { MONITORS_PATH, monitorPath, settled } from "../monitors/wait.ts";

const CLUSTERS_PATH = "/v1/admin/clusters";
const clusterPath = (name: string): string => CLUSTERS_PATH + apiPath`/${name}`;

type WaitOptions = ChangeOptions & { wait: boolean; timeout?: number };

const deadlineOf = ({ timeout = 10 * 60_000 }: WaitOptions): number => Date.now() + timeout;

const HINTS: [RegExp, string][] = [
  [/no such route/, 'This stack has no telemetry. Deploy it with -c parts=telemetry, or parts: ["telemetry"].'],
  [/is not registered/, "Register it with: rackwright monitors register NAME --kubeconfig FILE"],
  [/no monitor/, "List monitors with: rackwright monitors status"],
];

function explain(error: unknown): never {
  const hint = error instanceof ApiError && HINTS.find(([pattern]) => pattern.test(error.message))?.[1];
  throw hint ? toCliError(error, { hints: [hint] }) : error;
}

const send = async <Reply>(cli: Cli, request: ApiRequest<Reply>): Promise<Reply> =>
  (await cli.api()).request(request).catch(explain);

async function render(cli: Cli, files: string[], { sidecar }: { sidecar?: boolean }): Promise<void> {
  const all = await readMonitorFiles(cli, files);
  const documents = (values: unknown[]): string[] => values.map(toYaml).join("---\n").trimEnd().split("\n");
  if (!sidecar) {
    const items = all.flatMap(({ objects }) => objects);
    return cli.result({ apiVersion: "v1", kind: "List", items }, () => documents(items));
  }
  const patches = all.flatMap((built) => (built.sidecar ? { spec: { template: built.sidecar } } : []));
  if (patches.length !== 1)
    throw badInput(`--sidecar needs one agent in the mode sidecar, and found ${patches.length}`);
  cli.result(patches[0], () => documents(patches));
}

async function policy(cli: Cli, files: string[]): Promise<void> {
  const document = policyOf((await readMonitorFiles(cli, files)).map(({ spec }) => spec));
  if (document.Statement.length === 0) throw badInput("No publisher, and no agent's config, sends anything to AWS");
  cli.result(document, () => JSON.stringify(document, null, 2).split("\n"));
}

async function apply(cli: Cli, files: string[], options: WaitOptions): Promise<void> {
  const specs = (await readMonitorFiles(cli, files)).map(({ spec }) => spec);
  async function saveAll(dryRun?: boolean): Promise<MonitorChange[]> {
    const saved: MonitorChange[] = [];
    for (const body of specs) {
      const path = monitorPath(body.name);
      saved.push(await send(cli, { method: "PUT", path, query: { dryRun }, body, reply: monitorChangeSchema }));
    }
    return saved;
  }

  // Every monitor is checked before the first is stored.
  const preview = await saveAll(true);
  const plan = preview.map(({ name, cluster, change }) => `${name} on ${cluster} would be ${change}.`);
  const notes = preview.flatMap(previewLines);
  if (options.dryRun)
    return cli.result({ dryRun: true, items: preview }, () => [...plan, ...notes, "Dry run: nothing was stored."]);
  const changing = preview.filter(({ change }) => change !== "unchanged").length;
  if (changing > 0 && !options.yes) {
    cli.note(...plan, ...notes);
    await cli.confirm(`Apply ${plural(changing, "monitor")}?`, options);
  } else cli.say(...notes);

  const items = await saveAll();
  cli.say(...items.map(({ name, change }) => `${name}: ${change}`));
  if (options.wait) {
    const deadline = deadlineOf(options);
    for (const item of items) {
      const monitor = await settled(cli, item.name, deadline);
      if (!monitor) throw new CliError(`The monitor ${item.name} was deleted meanwhile`);
      Object.assign(item, monitor);
    }
    if (items.some(({ state }) => state !== "ready" && state !== "unmanaged")) cli.exitStatus = EXIT.failed;
  }
  cli.result({ items }, () => monitorTable(items));
}

const find = (cli: Cli, name: string): Promise<MonitorView> =>
  send(cli, { path: monitorPath(name), reply: monitorViewSchema });

async function status(cli: Cli, name?: string): Promise<void> {
  if (name !== undefined) {
    const monitor = await find(cli, name);
    return cli.result(monitor, () => monitorLines(monitor));
  }
  const items = await collect((await cli.api()).list(MONITORS_PATH, monitorViewSchema)).catch(explain);
  cli.result({ items }, () => monitorTable(items));
}

async function remove(cli: Cli, name: string, options: WaitOptions & { orphan?: boolean }): Promise<void> {
  const { orphan, dryRun } = options;
  // Orphaning must also work on a record that cannot be shown.
  const found = orphan && !dryRun ? undefined : await find(cli, name);
  const leavesObjects = Boolean(orphan) || found?.spec.managementState === "unmanaged";
  const what = `the monitor ${name} ${leavesObjects ? "and leave its objects in place" : "and its Kubernetes objects"}`;
  if (dryRun) return cli.result({ dryRun, monitor: found }, () => [`Dry run: would delete ${what}.`]);
  await cli.confirm(`Delete ${what}?`, options);
  await send(cli, { method: "DELETE", path: monitorPath(name), query: { orphan } });
  if (!leavesObjects && !options.wait) return cli.result({ deleting: name }, () => [`Deleting ${what}.`]);

  const left = leavesObjects ? undefined : await settled(cli, name, deadlineOf(options));
  if (left) {
    const hints = ["The reconciler keeps trying. If the cluster has gone for good, add --orphan."];
    throw new CliError(clean(`The monitor ${name} is not deleted yet: ${headline(left)}`), { hints });
  }
  const objects = leavesObjects ? "Its objects stay in the cluster" : "Its objects are gone";
  cli.result({ deleted: name, orphaned: leavesObjects }, () => [`Deleted the monitor ${name}. ${objects}.`]);
}

type RegisterOptions = ChangeOptions & KubeconfigChoice & { kubeconfig: string };

async function register(cli: Cli, name: string, options: RegisterOptions): Promise<void> {
  const { dryRun } = options;
  // The credentials of the file's other contexts never leave this machine.
  const body = { kubeconfig: writeKubeconfig(readKubeconfig(await readText(cli, options.kubeconfig), options)) };
  const cluster = await send(cli, {
    method: "PUT",
    path: clusterPath(name),
    query: { dryRun },
    body,
    reply: clusterViewSchema,
  });
  const done = dryRun ? "Dry run: would register" : "Registered";
  cli.result(cluster, () => [`${done} the cluster ${name} at ${cluster.server}.`]);
}

async function unregister(cli: Cli, name: string, options: ChangeOptions): Promise<void> {
  if (options.dryRun) {
    const cluster = await send(cli, { path: clusterPath(name), reply: clusterViewSchema });
    return cli.result({ dryRun: true, cluster }, () => [`Dry run: would unregister ${name}.`]);
  }
  await cli.confirm(`Unregister the cluster ${name}, and delete its kubeconfig?`, options);
  await send(cli, { method: "DELETE", path: clusterPath(name) });
  cli.result({ deleted: name }, () => [`Unregistered the cluster ${name}.`]);
}

async function listClusters(cli: Cli): Promise<void> {
  const items = await collect((await cli.api()).list(CLUSTERS_PATH, clusterViewSchema)).catch(explain);
  cli.result({ items }, () => clusterTable(items));
}

export const defineMonitors: Define = (monitors, cli) => {
  const command = (usage: string, description: string, example: string): Command =>
    examples(monitors.command(usage, { isDefault: usage.startsWith("status") }), `monitors ${example}`).description(
      description,
    );
  const waiting = (changing: Command): Command =>
    changeOptions(changing, { waits: true }).option(
      "--timeout <duration>",
      "how long to wait; 10m unless given",
      checkedBy(duration),
    );

  command("render <file...>", "Print monitors' Kubernetes objects, with no API", "render examples/monitors.yaml")
    .option("--sidecar", "print the patch that adds a sidecar agent to a workload")
    .action((files: string[], options: { sidecar?: boolean }) => render(cli, files, options));
  command(
    "policy <file...>",
    "Print the IAM policy that monitors need, with no API",
    "policy examples/monitors.yaml",
  ).action((files: string[]) => policy(cli, files));
  waiting(
    command("apply <file...>", "Create or change monitors, and wait for them", "apply examples/monitors.yaml"),
  ).action((files: string[], options: WaitOptions) => apply(cli, files, options));
  command("status [name]", "List the monitors, or show one", "status gpus").action((name?: string) =>
    status(cli, name),
  );
  waiting(command("delete <name>", "Delete a monitor and its objects", "delete gpus"))
    .option("--orphan", "forget the monitor, and leave its objects in the cluster")
    .action((name: string, options: WaitOptions) => remove(cli, name, options));

  const registering = command(
    "register <cluster>",
    "Store a cluster's kubeconfig",
    "register training --kubeconfig k3s.yaml",
  )
    .requiredOption("--kubeconfig <file>", "with its certificates embedded; - is standard input")
    .option("--context <name>", "the current context unless given")
    .option("--server <url>", "the address that AWS reaches it at, in place of the file's");
  changeOptions(registering).action((name: string, options: RegisterOptions) => register(cli, name, options));
  changeOptions(command("unregister <cluster>", "Forget a cluster that has no monitors", "unregister training")).action(
    (name: string, options: ChangeOptions) => unregister(cli, name, options),
  );
  command("clusters", "List the registered clusters", "clusters").action(() => listClusters(cli));
  examples(monitors, "monitors", "monitors apply examples/monitors.yaml");
};
