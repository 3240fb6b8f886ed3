import { messageOf } from "../shared/platform/errors.ts";
import { isLoopback } from "./address.ts";
import { AddressError, CredentialsError } from "./errors.ts";
import type { Fetch } from "./http-client.ts";

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export interface SigningOptions {
  /** Needed only behind a custom domain, whose name does not tell. Default: `AWS_REGION`. */
  region?: string;
  /** Asked before each request. Default: the AWS SDK's usual chain. */
  credentials?: () => Promise<AwsCredentials>;
  /** Sends the signed request. */
  fetch?: Fetch;
}

function regionOf({ hostname }: URL, fallback = process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION): string {
  const region = /\.execute-api\.([a-z0-9-]+)\.amazonaws\.com(\.cn)?$/.exec(hostname)?.[1] ?? fallback;
  if (!region) throw new AddressError(`The name ${hostname} does not tell the API's AWS region. Set AWS_REGION.`);
  return region;
}

/** A `fetch` for the API at `api`. It signs with SigV4, unless the API is on loopback: then no AWS code is loaded. */
export function signingFetch(api: URL, options: SigningOptions = {}): Fetch {
  const { fetch: send = fetch } = options;
  if (isLoopback(api)) return send;
  const region = regionOf(api, options.region);
  let provider = options.credentials;

  async function loadCredentials(): Promise<AwsCredentials> {
    try {
      // The chain caches what it finds, and renews it before it expires.
      provider ??= (await import("@aws-sdk/credential-provider-node")).defaultProvider();
      return await provider();
    } catch (error) {
      throw new CredentialsError(`No usable AWS credentials: ${messageOf(error)}`, { cause: error });
    }
  }

  return async (url, init) => {
    const [{ AwsV4Signer }, credentials] = await Promise.all([import("aws4fetch"), loadCredentials()]);
    const { accessKeyId, secretAccessKey, sessionToken } = credentials;
    const key = { accessKeyId, secretAccessKey, sessionToken, region, service: "execute-api" };
    const signer = new AwsV4Signer({ ...key, url, method: init.method, headers: init.headers, body: init.body });
    return send(url, { ...init, headers: (await signer.sign()).headers });
  };
}
