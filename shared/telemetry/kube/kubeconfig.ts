// Decides what of a user's kubeconfig is kept. The Kubernetes library must never see the rest: it reads the file that
// any user's `token-file` names while it parses, and runs `exec` at the first call.
// A kubeconfig is a credential, so no message here quotes it.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { BlockList, isIPv6 } from "node:net";
import { z } from "zod";
import { describeIssues, invalid } from "../../platform/errors.ts";
import { InputError } from "../../platform/input.ts";
import { readYaml } from "../../platform/yaml.ts";
import { MOST_KUBECONFIG_LENGTH } from "../views.ts";

/** All that is needed to call one cluster. Certificates and the key are PEM. */
export interface Access {
  server: string;
  serverName?: string;
  ca?: string;
  cert?: string;
  key?: string;
  token?: string;
  /** When the client certificate expires. */
  expiresAt?: number;
}

export interface KubeconfigChoice {
  /** Default: the current context. */
  context?: string;
  /** In place of the file's address, which k3s writes as 127.0.0.1. */
  server?: string;
}

const refused = (why: string) => z.union([z.null(), z.literal(false), z.literal("")], { error: why }).optional();
const localFile = refused("names a local file. Embed it with: kubectl config view --minify --flatten");
const command = refused("runs a command or a plugin. Use a service account's token or a client certificate");
const unsupported = refused("is not supported");

function succeeds(attempt: () => unknown): boolean {
  try {
    return attempt() !== false;
  } catch {
    return false;
  }
}

const pem = (what: string, read: (text: string) => unknown) =>
  z
    .string()
    .transform((base64) => Buffer.from(base64, "base64").toString())
    .refine((text) => succeeds(() => read(text)), `is not ${what} in base64 PEM`)
    .optional();
const certificate = pem("a certificate", (text) => new X509Certificate(text));

/** Where a cloud's metadata and credential services live. */
const LINK_LOCAL = new BlockList();
LINK_LOCAL.addSubnet("169.254.0.0", 16);
LINK_LOCAL.addSubnet("fe80::", 10, "ipv6");
LINK_LOCAL.addSubnet("fd00:ec2::", 32, "ipv6");

function isLinkLocal(url: string): boolean {
  const host = URL.canParse(url) ? new URL(url).hostname.replace(/[[\]]/g, "") : "";
  return LINK_LOCAL.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}

const contextSchema = z.object({
  cluster: z.object(
    {
      server: z
        .url({ protocol: /^https$/, error: "must be an https URL" })
        .regex(/^[^@?#]{1,300}$/, "must be at most 300 characters, with no user, query or fragment")
        .refine((url) => !isLinkLocal(url), "is a link-local or metadata address"),
      "tls-server-name": z.string().max(253).optional(),
      "certificate-authority-data": certificate,
      "certificate-authority": localFile,
      "insecure-skip-tls-verify": refused("would hand the credentials to any server. Give certificate-authority-data"),
      "proxy-url": unsupported,
    },
    { error: "the context's cluster is not in the file" },
  ),
  user: z.object(
    {
      token: z
        .string()
        .trim()
        .regex(/^[!-~]+$/, "is not a bearer token")
        .optional(),
      "client-certificate-data": certificate,
      "client-key-data": pem("an unencrypted private key", createPrivateKey),
      "client-certificate": localFile,
      "client-key": localFile,
      tokenFile: localFile,
      "token-file": localFile,
      exec: command,
      "auth-provider": command,
      password: unsupported,
      as: unsupported,
    },
    { error: "the context's user is not in the file" },
  ),
});

const entries = z.array(z.looseObject({ name: z.string() })).nullish();

const fileSchema = z.object({
  "current-context": z.string().nullish(),
  contexts: z
    .array(z.object({ name: z.string(), context: z.object({ cluster: z.string(), user: z.string() }) }))
    .min(1),
  clusters: entries,
  users: entries,
});

function check<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw invalid(`kubeconfig: ${describeIssues(parsed.error).slice(0, 20).join("; ")}`);
}

function chooseContext(text: string, { context: asked, server }: KubeconfigChoice): z.output<typeof contextSchema> {
  if (text.length > MOST_KUBECONFIG_LENGTH) throw invalid("kubeconfig: is larger than the limit of 256 KB");
  let document: unknown;
  try {
    const [first, another] = readYaml(text);
    if (another) throw new InputError("holds several documents. Merge them with: kubectl config view --flatten");
    document = first?.value;
  } catch (error) {
    throw error instanceof InputError ? invalid(error.describe("kubeconfig")) : error;
  }
  const { contexts, clusters, users, "current-context": current } = check(fileSchema, document);
  const name = asked || current || (contexts.length === 1 ? contexts[0]?.name : undefined);
  const context = contexts.find((entry) => entry.name === name)?.context;
  if (!context) throw invalid(`context: the kubeconfig has ${name ? "no such context" : "several and no current one"}`);
  const cluster = clusters?.find((entry) => entry.name === context.cluster)?.cluster;
  return check(contextSchema, {
    cluster: cluster && server ? { ...cluster, server } : cluster,
    user: users?.find((entry) => entry.name === context.user)?.user,
  });
}

/** Reads one context. Throws a `RequestError` if it would run a command, read a file or trust any server. */
export function readKubeconfig(text: string, choice: KubeconfigChoice = {}): Access {
  const { cluster, user } = chooseContext(text, choice);
  const { token, "client-certificate-data": cert, "client-key-data": key } = user;
  if (!cert !== !key || !(cert || token)) {
    throw invalid("kubeconfig: user: needs a token, or both client-certificate-data and client-key-data");
  }
  const client = cert ? new X509Certificate(cert) : undefined;
  if (client && key && !client.checkPrivateKey(createPrivateKey(key))) {
    throw invalid("kubeconfig: user.client-key-data: is not the key of the client certificate");
  }
  return {
    server: cluster.server.replace(/^https/i, "https").replace(/\/+$/, ""),
    serverName: cluster["tls-server-name"] || undefined,
    ca: cluster["certificate-authority-data"],
    cert,
    key,
    token,
    expiresAt: client && Date.parse(client.validTo),
  };
}

/** A kubeconfig that holds this access and nothing else. */
export function writeKubeconfig({ server, serverName, ca, cert, key, token }: Access): string {
  const encoded = (text?: string): string | undefined => text && Buffer.from(text).toString("base64");
  const name = "default";
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server, "tls-server-name": serverName, "certificate-authority-data": encoded(ca) } }],
    users: [{ name, user: { token, "client-certificate-data": encoded(cert), "client-key-data": encoded(key) } }],
  });
}
