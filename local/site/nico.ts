import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createSecureContext } from "node:tls";
import { connectNico } from "../../shared/nico/connection.ts";
import type { NicoCredentials } from "../../shared/nico/credentials.ts";
import { systemClock } from "../../shared/platform/clock.ts";
import { invalid, messageOf } from "../../shared/platform/errors.ts";
import { createCertificates, NicoSimulator, serveNico } from "../nico/index.ts";
import type { SiteConfig } from "./options.ts";

const FILES = { ca: "ca.pem", cert: "client.pem", key: "client-key.pem" };
const SITE_AGENT_FILES = { ...FILES, cert: "site-agent.pem", key: "site-agent-key.pem" };
const ADMIN_FILES = { ...FILES, cert: "admin.pem", key: "admin-key.pem" };
type Files = typeof FILES;

/** The NICo that a local site talks to. */
export interface SiteNico {
  address: string;
  /** The folder of the Flow identity's certificates. */
  certs: string;
  credentials: NicoCredentials;
  /** For provisioning. A NICo of the user's own need not come with it. */
  siteAgent?: NicoCredentials;
  /** For the calls that Flow may not make. Optional in the same way. */
  admin?: NicoCredentials;
  /** Absent when the NICo is the user's own. */
  simulator?: NicoSimulator;
  close(): Promise<void>;
}

async function readIdentity(certs: string, files: Files): Promise<NicoCredentials> {
  const read = (file: string): Promise<string> => readFile(join(certs, file), "utf8");
  try {
    const credentials = { ca: await read(files.ca), cert: await read(files.cert), key: await read(files.key) };
    createSecureContext(credentials);
    return credentials;
  } catch (error) {
    throw invalid(`certs: ${certs} must hold a usable ${Object.values(files).join(", ")}: ${messageOf(error)}`);
  }
}

async function writeIdentity(certs: string, files: Files, credentials: NicoCredentials): Promise<void> {
  for (const part of ["ca", "cert", "key"] as const) {
    await writeFile(join(certs, files[part]), credentials[part], { mode: 0o600 });
  }
}

async function ownNico(address: string, certs: string): Promise<SiteNico> {
  const credentials = await readIdentity(certs, FILES);
  const ifThere = async (files: Files): Promise<NicoCredentials | undefined> =>
    existsSync(join(certs, files.cert)) ? readIdentity(certs, files) : undefined;
  const siteAgent = await ifThere(SITE_AGENT_FILES);
  const admin = await ifThere(ADMIN_FILES);
  return { address, certs, credentials, siteAgent, admin, close: async () => {} };
}

async function simulatedNico({ racks, state, profile, core, backend }: SiteConfig): Promise<SiteNico> {
  const simulator = new NicoSimulator({ clock: systemClock, racks, state, profile, core, backend });
  const certificates = await createCertificates();
  const credentials = { ca: certificates.ca, ...certificates.clients.flow };
  const certs = await mkdtemp(join(tmpdir(), "rackwright-certs-"));
  const siteAgent = { ca: certificates.ca, ...certificates.clients.siteAgent };
  const admin = { ca: certificates.ca, ...certificates.clients.admin };
  await writeIdentity(certs, FILES, credentials);
  await writeIdentity(certs, SITE_AGENT_FILES, siteAgent);
  await writeIdentity(certs, ADMIN_FILES, admin);
  const server = await serveNico(simulator, certificates);
  async function close(): Promise<void> {
    await Promise.all([server.close(), rm(certs, { recursive: true, force: true })]);
  }
  return { address: server.address, certs, credentials, siteAgent, admin, simulator, close };
}

export function openNico(config: SiteConfig): Promise<SiteNico> {
  return config.nico && config.certs ? ownNico(config.nico, resolve(config.certs)) : simulatedNico(config);
}

/** Whether the user's NICo says that it is NVIDIA's own server, which only that has a Rust version to show for. */
export async function isRealCore({ address, credentials, simulator }: SiteNico): Promise<boolean> {
  if (simulator) return false;
  const nico = connectNico({ address, credentials: async () => credentials });
  try {
    return (await nico.call("version", {})).rustVersion !== "";
  } catch {
    // The site starts all the same, and `doctor` says what is wrong.
    return false;
  } finally {
    nico.close();
  }
}
