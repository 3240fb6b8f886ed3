import { KeyObject, webcrypto, type X509Certificate } from "node:crypto";
import type { Identity } from "./rpc/call.ts";

export type ClientIdentity = Exclude<Identity, "anonymous">;

/** A certificate and its private key, as PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** By default, from an hour ago for a year. TLS goes by the machine's time, never by the simulator's clock. */
export interface Validity {
  notBefore?: Date;
  notAfter?: Date;
}

export interface Certificates {
  ca: string;
  server: KeyPair;
  clients: Record<ClientIdentity, KeyPair>;
  /** A further client certificate from the same authority, for an identity or for any SPIFFE id. */
  issueClient(identity: ClientIdentity | `spiffe://${string}`, validity?: Validity): Promise<KeyPair>;
}

const SERVICES = { flow: "nico-flow", siteAgent: "elektra-site-agent" } as const;
const IDENTITIES = new Map<string, Identity>([
  [SERVICES.flow, "flow"],
  ["carbide-flow", "flow"],
  [SERVICES.siteAgent, "siteAgent"],
]);
const SERVICE_SAN = /^URI:spiffe:\/\/nico\.local\/(?:nico-system|default|elektra-site-agent)\/sa\/([\w-]+)$/;
const ADMIN_UNIT = "OU=nico-admins";
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const HOUR = 3_600_000;

/** Who holds a certificate that the authority signed. A service has exactly one URI among its names. */
export function identityOf(certificate: X509Certificate): Identity {
  const uris = certificate.subjectAltName?.split(", ").filter((name) => name.startsWith("URI:")) ?? [];
  if (uris.length === 0 && certificate.subject.split("\n").includes(ADMIN_UNIT)) return "admin";
  return IDENTITIES.get(SERVICE_SAN.exec(uris.join())?.[1] ?? "") ?? "anonymous";
}

/** A throwaway authority with a server for this machine and a client for each identity. `validity` is the clients'. */
export async function createCertificates(validity: Validity = {}): Promise<Certificates> {
  // Loaded here, so that runs on the in-process transport do not pay for it.
  const x509 = await import("./x509.ts");
  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;

  const authorityKeys = await generateKeys();
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    name: "CN=NICo simulator CA",
    keys: authorityKeys,
    signingAlgorithm: ALGORITHM,
    ...period({}),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });

  type Name = { type: "dns" | "ip" | "url"; value: string };
  async function issue(subject: string, usage: string, names: Name[], dates: Validity): Promise<KeyPair> {
    const keys = await generateKeys();
    const certificate = await x509.X509CertificateGenerator.create({
      subject,
      issuer: authority.subject,
      publicKey: keys.publicKey,
      signingKey: authorityKeys.privateKey,
      signingAlgorithm: ALGORITHM,
      ...period(dates),
      extensions: [new x509.ExtendedKeyUsageExtension([usage]), new x509.SubjectAlternativeNameExtension(names)],
    });
    const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
    return { cert: `${certificate.toString("pem")}\n`, key };
  }

  const issueClient: Certificates["issueClient"] = (identity, dates = {}) => {
    if (identity === "admin") {
      return issue(`CN=admin, ${ADMIN_UNIT}`, clientAuth, [{ type: "dns", value: "admin.nico.local" }], dates);
    }
    const known = identity === "flow" || identity === "siteAgent";
    const value = known ? `spiffe://nico.local/nico-system/sa/${SERVICES[identity]}` : identity;
    return issue(`CN=${known ? SERVICES[identity] : "service"}`, clientAuth, [{ type: "url", value }], dates);
  };

  const loopback: Name[] = [
    { type: "dns", value: "localhost" },
    { type: "ip", value: "127.0.0.1" },
  ];
  return {
    ca: `${authority.toString("pem")}\n`,
    server: await issue("CN=localhost", serverAuth, loopback, {}),
    clients: {
      flow: await issueClient("flow", validity),
      siteAgent: await issueClient("siteAgent", validity),
      admin: await issueClient("admin", validity),
    },
    issueClient,
  };
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
}

function period({ notBefore, notAfter = new Date(Date.now() + 365 * 24 * HOUR) }: Validity): Required<Validity> {
  return { notBefore: notBefore ?? new Date(Math.min(Date.now(), notAfter.getTime()) - HOUR), notAfter };
}
