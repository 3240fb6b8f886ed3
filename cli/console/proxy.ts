import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { urlOf } from "../../client/address.ts";
import { CredentialsError } from "../../client/errors.ts";
import type { Fetch } from "../../client/http-client.ts";
import { REASON_HEADER } from "../../shared/api/reason-header.ts";
import { messageOf } from "../../shared/platform/errors.ts";
import { type Answer, Refusal } from "./refusal.ts";

const METHODS = ["GET", "PUT", "POST", "DELETE"];
const FORWARDED_HEADERS = ["content-type", "idempotency-key", REASON_HEADER];
const MOST_BODY_BYTES = 1024 * 1024;
/** Longer than API Gateway waits, and shorter than the page does. */
const TIMEOUT_MS = 32_000;

/** Refuses a path that a URL parser or a gateway could read as one outside /v1/. */
function checkPath(target: string): void {
  const [path = ""] = target.split("?");
  if (new URL(target, "http://127.0.0.1").pathname === path && !/%2f|%5c/i.test(path)) return;
  throw new Refusal(400, "console_path", "The path must have no dot segments and no escaped slashes.");
}

async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  if (request.headers["transfer-encoding"]) throw new Refusal(411, "console_body", "A body needs a Content-Length.");
  const length = Number(request.headers["content-length"] ?? 0);
  if (length > MOST_BODY_BYTES) throw new Refusal(413, "console_body", "A body may be 1 MB at most.");
  return length > 0 && request.method !== "GET" ? buffer(request) : undefined;
}

/** Sends a request for /v1/… on to the API, once: only the page knows whether it may be repeated. */
export async function forward(request: IncomingMessage, api: URL, send: Fetch): Promise<Answer> {
  const { method = "", url = "" } = request;
  if (!METHODS.includes(method)) throw new Refusal(405, "console_method", `The API has no ${method} routes.`);
  checkPath(url);
  const body = (await readBody(request))?.toString();
  const headers = Object.fromEntries(
    Object.entries(request.headers).filter(([name]) => FORWARDED_HEADERS.includes(name)),
  ) as Record<string, string>;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await send(urlOf(api, url), { method, headers, body, signal, redirect: "manual" });
    // Whatever it claims to be, no answer may become a page or a script of this origin.
    return { status: response.status, type: "application/json", body: await response.text() };
  } catch (error) {
    if (error instanceof CredentialsError) throw new Refusal(401, "no_credentials", error.message);
    const why = messageOf(error instanceof Error && error.cause ? error.cause : error) || "the connection failed";
    throw new Refusal(504, "api_unreachable", `Cannot reach the API at ${api.origin}: ${why}`);
  }
}
