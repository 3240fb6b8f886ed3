// Serves the console's page on loopback, and signs its API calls. It logs nothing.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { parseApiUrl } from "../../client/address.ts";
import { TOKEN_FRAGMENT } from "../../client/console-protocol.ts";
import { type SigningOptions, signingFetch } from "../../client/signing.ts";
import { messageOf } from "../../shared/platform/errors.ts";
import { badInput } from "../frame/errors.ts";
import { checkAddress, checkToken, SECURITY_HEADERS } from "./guards.ts";
import { loadPageFiles } from "./page-files.ts";
import { forward } from "./proxy.ts";
import { type Answer, Refusal } from "./refusal.ts";

export interface ConsoleOptions extends SigningOptions {
  /** What comes before `/v1`. */
  api: string;
  /** Default: a free one. */
  port?: number;
}

export interface RunningConsole {
  /** The link to open. It holds the token. */
  url: string;
  close(): Promise<void>;
}

const asRefusal = (error: unknown): Refusal =>
  error instanceof Refusal ? error : new Refusal(500, "console_error", messageOf(error));

export async function startConsole({ port = 0, ...options }: ConsoleOptions): Promise<RunningConsole> {
  const api = parseApiUrl(options.api);
  const send = signingFetch(api, options);
  const pageFile = await loadPageFiles();
  const token = randomBytes(32).toString("base64url");

  async function answer(request: IncomingMessage): Promise<Answer> {
    checkAddress(request);
    const [path = ""] = (request.url ?? "").split("?");
    if (path.startsWith("/v1/")) {
      checkToken(request, token);
      return forward(request, api, send);
    }
    // The page's files are the same for everyone, and hold nothing of the site.
    const file = request.method === "GET" || request.method === "HEAD" ? pageFile(path) : undefined;
    if (!file) throw new Refusal(404, "not_found", "The console has no such page.");
    return file;
  }

  const server = createServer(async (request, response) => {
    const { status, type, body } = await answer(request).catch((error) => asRefusal(error).toAnswer());
    response.writeHead(status, { ...SECURITY_HEADERS, "content-type": type }).end(body);
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error) => {
    throw badInput(`Cannot serve on port ${port}: ${messageOf(error)}`, "Choose another --port, or leave it out.");
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${TOKEN_FRAGMENT}${token}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
