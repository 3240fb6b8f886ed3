// The library supplies TLS and credentials. Its own transport follows redirects, has no limit of time or size, and
// shakes hands anew for each call, so its requests are sent from here.
import { Agent } from "node:https";
import { KubeConfig, type RequestContext } from "@kubernetes/client-node";
import fetch from "node-fetch";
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

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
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
      const response = await fetch(request.getUrl(), {
        method: request.getHttpMethod(),
        headers: { ...request.getHeaders(), "User-Agent": "rackwright" },
        body: request.getBody(),
        agent,
        signal,
        size: MOST_REPLY_BYTES,
        redirect: "manual",
      });
      return [response.status, jsonOf(await response.text())];
    } catch (error) {
      const why = signal.aborted ? `no answer in ${CALL_TIMEOUT_MS / 1000} s` : messageOf(error);
      throw new KubeError(`Cannot reach ${server}: ${why.replace(/^request to \S+ failed, reason: (?=.)/, "")}`);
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
