// The server signs with the operator's credentials, so no other page and no other user of the machine may drive it.
import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { BAD_TOKEN, TOKEN_HEADER } from "../../client/console-protocol.ts";
import { Refusal } from "./refusal.ts";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

export const SECURITY_HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

/** Another Host is a foreign name that has been made to resolve to loopback. */
export function checkAddress({ headers: { host, origin }, socket }: IncomingMessage): void {
  const hosts = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${socket.localPort}`).host);
  if (!host || !hosts.includes(host)) {
    throw new Refusal(403, "console_host", `The console answers only as ${hosts.join(" or ")}.`);
  }
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new Refusal(403, "console_origin", "The console answers only its own page.");
  }
}

export function checkToken({ headers }: IncomingMessage, token: string): void {
  const [given, expected] = [Buffer.from(String(headers[TOKEN_HEADER] ?? "")), Buffer.from(token)];
  if (given.length === expected.length && timingSafeEqual(given, expected)) return;
  throw new Refusal(401, BAD_TOKEN, "Open the link that rackwright console printed. Each run has a new one.");
}
