// A host's first-boot configuration. It is written as JSON, which cloud-init reads as YAML with nothing left to guess.
// Free text goes only into files, in base64, and where a shell reads such a file, inside single quotes.
import { createHmac } from "node:crypto";
import type { Authorities } from "./authorities.ts";
import { CALL_HOME_LINES, checkLines, driverLines, nodeReadyLines, quoted, startLines } from "./boot-scripts.ts";
import type { WorkloadSpec } from "./spec.ts";

export const CLOUD_CONFIG = "#cloud-config";

const ENVIRONMENT = "/etc/rackwright/environment";
const SECRETS = "/etc/rackwright/secrets";

export interface Boot {
  hostname: string;
  rack: string;
  slot?: string;
  secretEnv: Record<string, string>;
  /** For a node of a cluster. The server has no `server`, and only it has the `authorities`. */
  cluster?: { token: string; server?: string; authorities?: Authorities };
  /** Whether it tells NICo once it is up. */
  callsHome?: boolean;
}

type File = [path: string, permissions: string, lines: string[]];

const assignments = (values: Record<string, string>): string[] =>
  Object.entries(values).map(([name, value]) => `${name}=${quoted(value)}`);
const exporting = (...files: string[]): string[] => ["set -a", ...files.map((file) => `. ${file}`), "set +a"];

/** The kubelet refuses to start with a label that Kubernetes does not allow. */
const labelValue = (text: string): string =>
  text
    .replace(/[^\w.-]/g, "-")
    .slice(0, 63)
    .replace(/^[_.-]+|[_.-]+$/g, "");

export const hostnameOf = (resource: string, mac: string): string => `${resource}-${mac.replaceAll(":", "")}`;
export const endpointAt = (address: string): string => `https://${address}:6443`;

function k3sFiles(
  { hostname, rack, slot }: Boot,
  { token, server, authorities }: NonNullable<Boot["cluster"]>,
): File[] {
  const labels = Object.entries({ rack, slot }).flatMap(([key, value]) =>
    value ? `rackwright.io/${key}=${labelValue(value)}` : [],
  );
  const config = { token, server: server && endpointAt(server), "node-name": hostname, "node-label": labels };
  return [
    ["/etc/rancher/k3s/config.yaml", "0600", [JSON.stringify(config)]],
    // The server remembers each name's password, and would turn away a reinstalled worker that made up a new one.
    ["/etc/rancher/node/password", "0600", [createHmac("sha256", token).update(hostname).digest("hex")]],
    ...Object.entries(authorities ?? {}).flatMap(([side, { cert, key }]): File[] => [
      [`/var/lib/rancher/k3s/server/tls/${side}-ca.crt`, "0600", [cert]],
      [`/var/lib/rancher/k3s/server/tls/${side}-ca.key`, "0600", [key]],
    ]),
  ];
}

/**
 * cloud-init's `none` formats whatever is there. `any` keeps a file system of the wanted type, but would take a
 * partition in which it sees none, or an array that has another. So the command looks too: wipefs, as called, only lists.
 */
function formatting({ device, filesystem }: WorkloadSpec["mounts"][number]): object {
  const cmd = `found=$(wipefs ${quoted(device)}) && [ -z "$found" ] && mkfs.${filesystem} ${quoted(device)}`;
  return { device, filesystem, partition: "any", overwrite: false, cmd };
}

/** In the order that they run. Each runs whatever became of the one before. */
function scriptsOf(spec: WorkloadSpec, { hostname, cluster, callsHome }: Boot): File[] {
  const script = (name: string, before: string[], lines: string[]): File[] =>
    lines.length > 0 ? [[`/etc/rackwright/${name}.sh`, "0700", ["set -e", ...before, ...lines]]] : [];
  const [variables, checks] = [exporting(ENVIRONMENT, SECRETS), checkLines(spec)];
  // k3s looks for NVIDIA's container runtime only as it starts.
  const driver = script("driver", variables, spec.nvidiaDriver ? driverLines(spec.nvidiaDriver) : []);
  const start = script("start", [...variables, ...checks], startLines(spec, cluster?.server !== undefined));
  const ready = script(
    "ready",
    [...checks, ...(cluster ? nodeReadyLines(hostname) : [])],
    callsHome ? CALL_HOME_LINES : [],
  );
  // A deployment's command may never end.
  return cluster ? [...driver, ...start, ...ready] : [...driver, ...ready, ...start];
}

export function renderCloudInit(spec: WorkloadSpec, boot: Boot): string {
  const { sshKeys, mounts, logs } = spec;
  const scripts = scriptsOf(spec, boot);
  const files: File[] = [
    [ENVIRONMENT, "0644", assignments(spec.env)],
    [SECRETS, "0600", assignments(boot.secretEnv)],
    ["/etc/profile.d/rackwright.sh", "0644", exporting(ENVIRONMENT)],
    ...(boot.cluster ? k3sFiles(boot, boot.cluster) : []),
    ...scripts,
  ];
  const config = {
    hostname: boot.hostname,
    ...(sshKeys.length > 0 && { ssh_authorized_keys: sshKeys }),
    write_files: files.map(([path, permissions, lines]) => ({
      path,
      permissions,
      encoding: "b64",
      content: Buffer.from(`${lines.join("\n")}\n`).toString("base64"),
    })),
    ...(mounts.length > 0 && {
      fs_setup: mounts.map(formatting),
      mounts: mounts.map(({ device, path, filesystem }) => [device, path, filesystem, "defaults,nofail", "0", "2"]),
    }),
    ...(logs && {
      rsyslog: { remotes: { rackwright: `*.* ${logs.protocol === "tcp" ? "@@" : "@"}${logs.host}:${logs.port}` } },
    }),
    ...(scripts.length > 0 && { runcmd: scripts.map(([path]) => ["sh", path]) }),
  };
  return `${CLOUD_CONFIG}\n${JSON.stringify(config, null, 1)}\n`;
}
