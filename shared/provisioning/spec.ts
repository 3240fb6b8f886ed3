// What a user declares. Free of server code, so that clients and constructs can import it.
import ipaddr from "ipaddr.js";
import { z } from "zod";

const MOST_RESOURCES = 32;
export const MOST_HOSTS = 256;
const MOST_SEGMENTS = 16;
/** One of NICo's ten is ours. */
const MOST_LABELS = 9;

const NAME = "expected up to 40 lower-case letters, digits and hyphens, starting with a letter";
const text = z.string({ error: (issue) => (issue.input === undefined ? "is required" : "expected text") });
export const nameSchema = text.regex(/^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$/, NAME);

const word = text
  .trim()
  .min(1)
  .max(255)
  .regex(/^\P{Cc}*$/u, "must not hold a line break or another control character");
/** Anything that a shell variable or an argument can hold. */
export const freeText = text.max(16_384).regex(/^[^\0\p{Cs}]*$/u, "must be Unicode text without a NUL");

/** YAML is read with every scalar as text, so that a value such as 1.10 or 0012 reaches a host as it was typed. */
function whole(least: number, most: number) {
  const error = `expected a whole number from ${least} to ${most}`;
  const fromText = (value: unknown): unknown => (typeof value === "string" && /^\d+$/.test(value) ? +value : value);
  return z.preprocess<unknown, z.ZodInt, number>(fromText, z.int(error).min(least, error).max(most, error));
}
const flag = z.union([z.boolean(), z.stringbool()], "expected true or false");

function mapOf<Value extends z.ZodType>(key: z.ZodString, value: Value, most: number) {
  return z.record(key, value).refine((map) => Object.keys(map).length <= most, `may have ${most} entries at most`);
}

export const schedulerSchema = z.strictObject({
  type: z.literal("Scheduler"),
  count: whole(1, MOST_HOSTS),
  /** Hardware threads. */
  minCpu: whole(0, 100_000).optional(),
  minMemoryGiB: whole(0, 1_000_000).optional(),
  /** `min` and `max` count the GPUs whose vendor and model contain the given text, in any case. */
  gpu: z
    .strictObject({
      min: whole(0, 1000).optional(),
      max: whole(0, 1000).optional(),
      vendor: word.optional(),
      model: word.optional(),
    })
    .refine(({ min = 0, max = min }) => min <= max, "min is above max")
    .optional(),
  /** Of the host's rack. */
  labels: mapOf(word, text.max(255), 32).optional(),
  location: z.strictObject({ region: word, datacenter: word, room: word, position: word }).partial().optional(),
  racks: z.array(word).min(1).max(2000).optional(),
  /** Hosts, by name or BMC MAC. */
  exclude: z.array(word).max(1000).optional(),
  placement: z.enum(["any", "same-rack", "spread"]).default("any"),
});

const PREFIX = "expected an IPv4 network from /8 to /30, such as 172.20.0.0/24";

function isTenantPrefix(prefix: string): boolean {
  const [address, bits] = ipaddr.IPv4.parseCIDR(prefix);
  return bits >= 8 && bits <= 30 && ipaddr.IPv4.networkAddressFromCIDR(prefix).toString() === address.toString();
}

const segmentSchema = z.strictObject({
  prefix: z.cidrv4({ error: PREFIX, abort: true }).refine(isTenantPrefix, { error: PREFIX, abort: true }),
  /** Default: the prefix's first address. */
  gateway: z.ipv4({ error: "expected an IPv4 address", abort: true }).optional(),
  /** How many addresses at the start NICo gives to no host. */
  reserveFirst: whole(0, 65_536).default(2),
  mtu: whole(576, 9216).default(9000),
});

export const networkSchema = z.strictObject({
  type: z.literal("Network"),
  /** NICo's tenant organisation, which the instances on this network belong to as well. */
  tenant: text.regex(/^[\w-]{1,64}$/, "expected up to 64 letters, digits, hyphens and underscores"),
  virtualization: z.enum(["ethernet", "fnn"]).default("ethernet"),
  /** Whether the GPUs of its hosts get an NVLink partition of their own, where NICo manages NVLink. Default: true. */
  nvlink: flag.optional(),
  segments: mapOf(nameSchema, segmentSchema, MOST_SEGMENTS).refine(
    (segments) => Object.keys(segments).length > 0,
    "needs at least one",
  ),
});

const variableName = text.regex(/^(?!__proto__$)[A-Za-z_]\w{0,127}$/, "expected a variable's name, such as LOG_LEVEL");
const SSH_KEY = /^(ssh-|ecdsa-|sk-)[\w@.-]+ [A-Za-z0-9+/]+=*( [^\p{C}\p{Zl}\p{Zp}]*)?$/u;

const mountSchema = z.strictObject({
  device: text.max(255).regex(/^\/dev(\/\w[\w.:-]*)+$/, "expected a device, such as /dev/nvme1n1"),
  path: text.max(255).regex(/^(\/\w[\w.-]*)+$/, "expected an absolute path of letters, digits, dots and hyphens"),
  filesystem: z.enum(["ext4", "xfs"]).default("ext4"),
});

const workloadFields = {
  /** One scheduler, or several. */
  hosts: z.union(
    [nameSchema, z.array(nameSchema).min(1).max(MOST_RESOURCES)],
    "expected a scheduler, or a list of them",
  ),
  segment: text.regex(/^[a-z0-9-]{1,40}\/[a-z0-9-]{1,40}$/, "expected NETWORK/SEGMENT"),
  os: z
    .strictObject({
      /** The id of an image in NICo. */
      image: z.guid("expected the UUID of an image in NICo").toLowerCase().optional(),
      ipxe: freeText.regex(/\S/, "is blank").optional(),
      /** Whether an instance is ready only once its system has called NICo back. A cluster's always is. */
      phoneHome: flag.default(false),
    })
    .refine(({ image, ipxe }) => (image === undefined) !== (ipxe === undefined), "needs either image or ipxe"),
  sshKeys: z.array(text.trim().max(8192).regex(SSH_KEY, "expected one OpenSSH public key")).max(32).default([]),
  env: mapOf(variableName, freeText, 128).default({}),
  /** Names only. The values travel beside the declaration, and rest in Secrets Manager. */
  secretEnv: z.array(variableName, "expected a list of names, without their values").max(32).default([]),
  mounts: z.array(mountSchema).max(32).default([]),
  /** The branch of NVIDIA's driver to install on Ubuntu, with the container toolkit. */
  nvidiaDriver: whole(580, 9999).optional(),
  logs: z
    .strictObject({
      host: z.hostname("expected a host name or an IPv4 address"),
      port: whole(1, 65_535).default(514),
      protocol: z.enum(["tcp", "udp"]).default("tcp"),
    })
    .optional(),
  /** On the instances in NICo. The one field that changes without a reinstall. */
  labels: mapOf(text.regex(/^(?!rackwright$)[!-~]{1,255}$/, "is not a usable key"), text.max(255), MOST_LABELS).default(
    {},
  ),
};

export const deploymentSchema = z.strictObject({
  type: z.literal("Deployment"),
  ...workloadFields,
  /** A program and its arguments, run once as root at the first boot. No shell reads them. */
  command: z.array(freeText).min(1).max(128).optional(),
});

export const kubernetesSchema = z.strictObject({
  type: z.literal("Kubernetes"),
  ...workloadFields,
  /** Pinned, so that a worker added next year matches its server. */
  version: text.regex(/^v\d+\.\d+\.\d+(-rc\d+)?\+k3s\d+$/, "expected a k3s release, such as v1.33.4+k3s1"),
  installUrl: z
    .url({ protocol: /^https$/, error: "expected an https address" })
    .max(2048)
    .default("https://get.k3s.io"),
});

export const resourceSchema = z.discriminatedUnion(
  "type",
  [schedulerSchema, networkSchema, deploymentSchema, kubernetesSchema],
  "expected Scheduler, Network, Deployment or Kubernetes",
);
export const resourcesSchema = mapOf(nameSchema, resourceSchema, MOST_RESOURCES);

export type SchedulerSpec = z.output<typeof schedulerSchema>;
export type NetworkSpec = z.output<typeof networkSchema>;
export type SegmentSpec = z.output<typeof segmentSchema>;
export type WorkloadSpec = z.output<typeof deploymentSchema | typeof kubernetesSchema>;
export type ResourceSpec = z.output<typeof resourceSchema>;
export type Resources = z.output<typeof resourcesSchema>;

type Kinds = { scheduler: SchedulerSpec; network: NetworkSpec; workload: WorkloadSpec };
const KINDS = { Scheduler: "scheduler", Network: "network", Deployment: "workload", Kubernetes: "workload" } as const;

/** The resources of one kind, in order of name. */
export function ofKind<Kind extends keyof Kinds>(resources: Resources, kind: Kind): Map<string, Kinds[Kind]> {
  const entries = Object.entries(resources).filter(([, { type }]) => KINDS[type] === kind);
  return new Map(entries.sort(([a], [b]) => (a < b ? -1 : 1)) as [string, Kinds[Kind]][]);
}

/** Every segment, by the `NETWORK/SEGMENT` that workloads call it. */
export function segmentsOf(resources: Resources): Map<string, SegmentSpec & { network: string; name: string }> {
  return new Map(
    [...ofKind(resources, "network")].flatMap(([network, { segments }]) =>
      Object.entries(segments).map(([name, segment]) => [`${network}/${name}`, { ...segment, network, name }] as const),
    ),
  );
}

export const schedulersOf = ({ hosts }: Pick<WorkloadSpec, "hosts">): string[] => [hosts].flat();

/** How a secret variable is named beside the declaration. */
export const secretKey = (resource: string, variable: string): string => `${resource}/${variable}`;

export function secretKeysOf(resources: Resources): string[] {
  return [...ofKind(resources, "workload")].flatMap(([name, { secretEnv }]) =>
    secretEnv.map((variable) => secretKey(name, variable)),
  );
}
