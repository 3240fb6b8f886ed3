// A set's secret variables, and its clusters' tokens and authorities. The table has only the names of their secrets.
import { randomBytes } from "node:crypto";
import { z } from "zod";
import { Collection } from "../platform/collection.ts";
import { invalid } from "../platform/errors.ts";
import { newId } from "../platform/ids.ts";
import type { Key, Secrets, StoredItem } from "../platform/ports.ts";
import type { ProvisioningPorts } from "./ports.ts";
import { type ResourceSet, setKey, sets, unfinished } from "./set.ts";
import { ofKind, secretKeysOf } from "./spec.ts";

export const SECRET_FOLDER = "provisioning";

/** Secrets Manager holds 64 KB. */
const MOST_BYTES = 60 * 1024;
/** Longer than any function that admits a request can run. */
const ABANDONED_AFTER_MS = 10 * 60_000;

export type Variables = Record<string, string>;

export const tokenSecret = ({ name, id }: ResourceSet, cluster: string): string =>
  `${SECRET_FOLDER}/${name}/${id}/${cluster}/token`;

export const authoritiesSecret = ({ name, id }: ResourceSet, cluster: string): string =>
  `${SECRET_FOLDER}/${name}/${id}/${cluster}/authorities`;

export const clustersOf = ({ resources }: ResourceSet): string[] =>
  [...ofKind(resources, "workload")].flatMap(([name, { type }]) => (type === "Kubernetes" ? name : []));

/** The secrets that the declaration calls for. */
export function secretsNeeded(set: ResourceSet): string[] {
  const clusters = clustersOf(set).flatMap((name) => [tokenSecret(set, name), authoritiesSecret(set, name)]);
  return [...(set.variables ? [set.variables.secret] : []), ...clusters];
}

/** Only the holder of the set's lease may call this, and only while no server has the token. */
export async function ensureToken(secrets: Secrets, name: string): Promise<void> {
  if ((await secrets.get(name)) === undefined) await secrets.put(name, randomBytes(32).toString("hex"));
}

export async function readVariables(secrets: Secrets, { variables }: ResourceSet): Promise<Variables> {
  const text = variables && (await secrets.get(variables.secret));
  try {
    return z.record(z.string(), z.string()).parse(JSON.parse(text ?? "{}"));
  } catch {
    // Someone has overwritten it. The parser's message would quote it, and each value now counts as missing.
    return {};
  }
}

/** Lays the given values over the stored ones. `values` is set when they need a new secret. */
export async function mergeVariables(
  { secrets, clock }: ProvisioningPorts,
  set: ResourceSet,
  given: Variables,
): Promise<{ variables: ResourceSet["variables"]; values?: Variables }> {
  const keys = secretKeysOf(set.resources);
  if (Object.keys(given).some((key) => !keys.includes(key))) {
    throw invalid("secrets: has an entry that is not RESOURCE/VARIABLE for a variable under secretEnv");
  }
  if (keys.length === 0) return { variables: undefined };
  const stored = await readVariables(secrets, set);
  const missing = keys.filter((key) => (given[key] ?? stored[key]) === undefined);
  if (missing.length > 0) throw invalid(`secrets: no value is given or stored for ${missing.join(", ")}`);
  const values = Object.fromEntries(keys.map((key) => [key, given[key] ?? stored[key] ?? ""]));
  if (Buffer.byteLength(JSON.stringify(values)) > MOST_BYTES) throw invalid("secrets: are over the limit of 60 KB");

  const isSame = (key: string): boolean => values[key] === stored[key];
  if (keys.every(isSame) && keys.length === Object.keys(stored).length) return { variables: set.variables };
  const version = newId(clock);
  const versions = Object.fromEntries(
    keys.map((key) => [key, (isSame(key) && set.variables?.versions[key]) || version]),
  );
  return { variables: { secret: `${SECRET_FOLDER}/${set.name}/${set.id}/variables-${version}`, versions }, values };
}

const draftKey = (secret: string): Key => ({ pk: "SECRET-DRAFTS", sk: secret });

/** Marks a secret that was written for a request which may never be stored. */
export const drafts = new Collection({
  kind: "secret-draft",
  schemaVersion: 1,
  schema: z.object({ secret: z.string(), set: z.string(), at: z.number() }),
  key: ({ secret }) => draftKey(secret),
  listedUnder: ({ secret }) => unfinished(secret),
});

/** Writes a new secret, then has `adopt` store the set that names it. Whatever fails, no secret is left without owner. */
export async function withNewSecret<T>(
  { store, secrets, clock }: ProvisioningPorts,
  draft: { set: string; secret: string; values: Variables },
  adopt: () => Promise<T | undefined>,
): Promise<T | undefined> {
  const { set, secret, values } = draft;
  await drafts.write(store, { secret, set, at: clock.now() });
  await secrets.put(secret, JSON.stringify(values));
  const adopted = await adopt();
  // A write that was retried can have succeeded and still report a conflict, so the sweep decides.
  if (adopted) await store.delete(draftKey(secret));
  return adopted;
}

export async function sweepDraft(item: StoredItem, { store, secrets, clock }: ProvisioningPorts): Promise<void> {
  const { secret, set, at } = drafts.decode(item).value;
  if (clock.now() < at + ABANDONED_AFTER_MS) return;
  if (!(await sets.get(store, setKey(set)))?.secrets.includes(secret)) await secrets.delete(secret);
  await store.delete(draftKey(secret));
}
