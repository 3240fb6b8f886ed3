// What the RPCs for VPCs, segments, partitions and instances check alike.
import type { ConnectError } from "@connectrpc/connect";
import { uuidFrom } from "../site/ids.ts";
import type { Metadata } from "../site/tenancy.ts";
import { checkCount, internal, invalid, UUID_PATTERN } from "./arguments.ts";
import type { Context, Identity } from "./call.ts";

export const SITE_AGENT: Identity[] = ["siteAgent"];
export const SITE_AGENT_AND_ADMIN: Identity[] = ["siteAgent", "admin"];

const ASCII = /^\p{ASCII}*$/u;

export const duplicateKey = (table: string): ConnectError =>
  internal(`Database Error: duplicate key value violates unique constraint "${table}_pkey"`);

export function decodeUuid(id: { value: string } | undefined): string {
  if (!id) throw invalid("Argument id is missing");
  if (!UUID_PATTERN.test(id.value)) throw internal(`invalid UUID: ${id.value}`);
  return id.value.toLowerCase();
}

/** The caller's id for something new, or one of NICo's own. */
export function newUuid({ site }: Context, id: { value: string } | undefined): string {
  return id ? decodeUuid(id) : uuidFrom(`generated ${site.generatedIds++}`);
}

export function findByUuids<T>(table: Map<string, T>, ids: { value: string }[]): T[] {
  const decoded = ids.map(decodeUuid);
  checkCount(decoded);
  return [...new Set(decoded)].sort().flatMap((id) => table.get(id) ?? []) as T[];
}

export function checkMetadata({ site }: Context, metadata: Metadata | undefined, defaultName: string): Metadata {
  if (!metadata) return { name: defaultName, description: "", labels: [] };
  const { name, description, labels } = metadata;
  if (name.length < 2 || name.length > 256 || !ASCII.test(name))
    throw invalid("Name must be 2 to 256 ASCII characters");
  if (description.length > 1024) throw invalid("Description must be at most 1024 characters");
  const mostLabels = site.config.core === "flat" ? 10 : 16;
  if (labels.length > mostLabels) throw invalid(`Cannot have more than ${mostLabels} labels`);
  for (const { key, value = "" } of labels) {
    if (!key || key.length > 255 || !ASCII.test(key) || value.length > 255) throw invalid(`Label ${key} is not valid`);
  }
  return { name, description, labels: labels.map(({ key, value }) => ({ key, value })) };
}

/** Begins a call that changes something, which is where the site's faults of the link strike. */
export function beginChange(context: Context): void {
  const { flags } = context.site;
  context.loseReply = flags.has("tenant_reply_lost") || flags.has("tenant_request_lost");
  if (flags.has("tenant_request_lost")) throw internal("The request never arrived");
}
