import { AddressError } from "./errors.ts";

export type Query = Record<string, string | number | boolean | undefined>;

export function isLoopback({ hostname }: URL): boolean {
  return hostname === "localhost" || hostname === "[::1]" || /^127(\.\d+){3}$/.test(hostname);
}

/** Checks the address of an API: what comes before `/v1`. */
export function parseApiUrl(text: string): URL {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new AddressError("The API address must be a URL that starts with https://, or http:// on loopback");
  }
  if (url.protocol === "http:" && !isLoopback(url)) {
    throw new AddressError(`The API address must use https://, because ${url.hostname} is not on loopback`);
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new AddressError("The API address must have no user, query or fragment");
  }
  return url;
}

/** A template tag that keeps each name inside its own path segment: apiPath`/v1/racks/${name}`. */
export function apiPath(literals: TemplateStringsArray, ...names: string[]): string {
  const segments = names.map((name) => {
    // No escaping protects these: a URL parser would turn the path into another route's.
    if (["", ".", ".."].includes(name)) throw new AddressError(`"${name}" cannot be used as a name`);
    // API Gateway decodes a path before it routes it, so a slash is escaped twice.
    return encodeURIComponent(name).replaceAll("%2F", "%252F");
  });
  return String.raw(literals, ...segments);
}

export function urlOf(base: URL, path: string, query: Query = {}): string {
  // URLSearchParams would write a space as "+", which a signature and the gateway may read differently.
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${encodeURIComponent(value)}`,
  );
  return base.href.replace(/\/+$/, "") + path + (pairs.length > 0 ? `?${pairs.join("&")}` : "");
}
