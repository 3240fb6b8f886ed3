// The library supplies TLS and credentials, and its requests are sent from here. Its own transport, node-fetch 2,
// follows redirects, is given no limit of time or size, and fails with "Premature close" on a shared connection.
import type { IncomingMessage } from "node:http";
import { Agent, request as httpsRequest } from "node:https";
import { KubeConfig, type RequestContext } from "@kubernetes/client-node";
import { z } from "zod";
import { messageOf } from "../../platform/errors.ts";
import { type Access, writeKubeconfig } from "./kubeconfig.ts";

const CALL_TIMEOUT_MS = 10_000;
const MOST_REPLY_BYTES = 32 * 1024 * 1024;
const MOST_MESSAGE_LENGTH = 600;

export interface KubeConnection {
  server: string;
  /** The body of a success. Anything else is a `KubeError`. */
  send(request: RequestContext): Promise<unknown>;
  close(): void;
}

export class KubeError extends Error {
  override readonly name = "KubeError";

  /** `status` is set only if Kubernetes itself answered, so that a proxy's 404 is never taken for "not there". */
  constructor(
    private readonly whole: string,
    readonly status?: number,
  ) {
    // A refusal can quote a whole pod template, and its cause comes last.
    const half = MOST_MESSAGE_LENGTH / 2;
    super(whole.length > MOST_MESSAGE_LENGTH ? `${whole.slice(0, half)} … ${whole.slice(-half)}` : whole);
  }

  isAbout(pattern: RegExp): boolean {
    return pattern.test(this.whole);
  }
}

export const hasStatus = (error: unknown, status: number): error is KubeError =>
  error instanceof KubeError && error.status === status;

const failureSchema = z.object({ kind: z.literal("Status"), message: z.string() });

async function readJson(response: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MOST_REPLY_BYTES) throw new Error("the reply is larger than 32 MB");
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  }
}

export function connectKube(access: Access): KubeConnection {
  const { server, token } = access;
  const config = new KubeConfig();
  config.loadFromString(writeKubeconfig(access));
  let agent: Agent | undefined;

  async function exchange(request: RequestContext): Promise<[number, unknown]> {
    const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
    try {
      await config.applySecurityAuthentication(request);
      agent ??= new Agent({ ...(request.getAgent() as Agent).options, keepAlive: true, maxSockets: 8 });
      const body = Buffer.from(String(request.getBody() ?? ""));
      const headers = { ...request.getHeaders(), "User-Agent": "rackwright", "Content-Length": body.length };
      const options = { method: request.getHttpMethod(), agent, headers, signal };
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        httpsRequest(request.getUrl(), options, resolve).on("error", reject).end(body);
      });
      return [response.statusCode ?? 0, await readJson(response)];
    } catch (error) {
      const why = signal.aborted ? `no answer in ${CALL_TIMEOUT_MS / 1000} s` : messageOf(error);
      throw new KubeError(`Cannot reach ${server}: ${why || "the connection failed"}`);
    }
  }

  return {
    server,
    async send(request) {
      const [status, body] = await exchange(request);
      if (status >= 200 && status < 300 && body !== undefined) return body;
      const message = failureSchema.safeParse(body).data?.message;
      if (message === undefined) throw new KubeError(`${server} answered ${status}, and not as Kubernetes does`);
      throw new KubeError(token ? message.replaceAll(token, "[token]") : message, status);
    },
    close: () => agent?.destroy(),
  };
}
