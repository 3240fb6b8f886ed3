// A set is one declaration and all that was made for it, in one item, so that each decision is one conditional write.

import { z } from "zod";
import { toTimestamp } from "../platform/clock.ts";
import { Collection } from "../platform/collection.ts";
import { leaseSchema } from "../platform/lease.ts";
import { newEvent, outboxSchema } from "../platform/outbox.ts";
import type { IndexEntry, Key } from "../platform/ports.ts";
import { resourcesSchema, schedulersOf, type WorkloadSpec } from "./spec.ts";
import { failureSchema, type HostView, isBusy, type SetSummary, STATE_CHANGED, setStateSchema } from "./views.ts";

const hostSchema = z.object({ id: z.string(), name: z.string(), rack: z.string() });

const pickSchema = z.object({
  scheduler: z.string(),
  host: hostSchema,
  /** A digest of the filters that it last passed. */
  filters: z.string(),
  /** Until this is set the reservation may or may not be ours, and nothing is built on the host. */
  reserved: z.boolean(),
  doomed: z.boolean(),
});
export type HostPick = z.infer<typeof pickSchema>;

/** Something in NICo. Its id is chosen here, and stored before NICo hears of it. */
const objectSchema = z.object({
  id: z.string(),
  resource: z.string(),
  /** `planned`: NICo may have it. `made`: it was seen there. `removing` cannot be taken back. */
  phase: z.enum(["planned", "made", "ready", "removing"]),
  /** When a create was last sent that may yet arrive. */
  sentAt: z.number().optional(),
  /** Of the inputs that cannot change in place. */
  digest: z.string(),
  /** Set only when a request is admitted, which is where consent is checked. The work that follows only obeys it. */
  doomed: z.boolean(),
});
export type NicoObject = z.infer<typeof objectSchema>;

const vpcSchema = objectSchema.extend({ vni: z.number().optional() });
export type Vpc = z.infer<typeof vpcSchema>;

const segmentSchema = objectSchema.extend({
  vpcId: z.string(),
  name: z.string(),
  prefix: z.string(),
  gateway: z.string(),
});
export type Segment = z.infer<typeof segmentSchema>;

const instanceSchema = objectSchema.extend({
  host: hostSchema,
  role: z.enum(["host", "server", "worker"]),
  segmentId: z.string(),
  /** The instance that a worker joined. */
  serverId: z.string().optional(),
  generation: z.number(),
  address: z.string().optional(),
  /** NICo's version of its configuration, as we left it. */
  version: z.string().optional(),
  /** The GPUs that it puts in its network's NVLink partition. Absent if it was made to take no part in one. */
  nvlinkGpus: z.array(z.number()).optional(),
  /** NICo holds it unready until its host calls. Fixed as it is planned, since a host that is up never calls again. */
  callsHome: z.boolean().optional(),
  /** A server that is installed with the authorities in the cluster's secret. */
  hasAuthorities: z.boolean().optional(),
  /** Its configuration must be sent again, in place. */
  outdated: z.boolean(),
});
export type Instance = z.infer<typeof instanceSchema>;

const setSchema = z.object({
  name: z.string(),
  /** New each time that the name is taken. */
  id: z.string(),
  state: setStateSchema,
  generation: z.number(),
  /** The last generation that became ready. */
  readyGeneration: z.number(),
  owner: z.string().optional(),
  requestedBy: z.string(),
  reason: z.string().optional(),
  requestedAt: z.number(),
  deadline: z.number(),
  progressedAt: z.number(),
  waitingOn: z.string().optional(),
  error: failureSchema.optional(),
  lease: leaseSchema.optional(),
  /** Empty once a destroy is admitted. */
  resources: resourcesSchema,
  /** The type of each resource that is no longer declared, for as long as something of it may be left. */
  leaving: z.record(z.string(), z.string()),
  picks: z.array(pickSchema),
  vpcs: z.array(vpcSchema),
  segments: z.array(segmentSchema),
  /** NVLink logical partitions. The `resource` of each is a network. */
  partitions: z.array(objectSchema),
  instances: z.array(instanceSchema),
  /** The secret that holds the secret variables, and a random version for each, which says nothing of its value. */
  variables: z.object({ secret: z.string(), versions: z.record(z.string(), z.string()) }).optional(),
  /** Every secret that the set may have. Those no longer needed are deleted as it settles. */
  secrets: z.array(z.string()),
  outbox: outboxSchema,
});
export type ResourceSet = z.infer<typeof setSchema>;

export const SETS = "RESOURCE-SETS";
const TOMBSTONE_MS = 7 * 24 * 3_600_000;

/** Listed apart from other work, because only the provisioner has the identity that resuming it takes. */
export const UNFINISHED = "PROVISIONING-WORK";
export const unfinished = (sort: string): IndexEntry => ({ partition: UNFINISHED, sort });

export const setKey = (name: string): Key => ({ pk: SETS, sk: name });

export const sets = new Collection<ResourceSet>({
  kind: "resource-set",
  // Version 1 has no partitions. A release that wrote a set without them would orphan them.
  schemaVersion: 2,
  schema: setSchema,
  migrate: (value) => ({ ...z.looseObject({}).parse(value), partitions: [] }),
  key: ({ name }) => setKey(name),
  listedUnder: (set) => (isBusy(set) || set.outbox.length > 0 ? unfinished(set.name) : undefined),
  expiresAt: ({ state, outbox, progressedAt }) =>
    state === "destroyed" && outbox.length === 0 ? progressedAt + TOMBSTONE_MS : undefined,
});

export function summaryOf(set: ResourceSet): SetSummary {
  const { name, state, generation, requestedBy, owner = null, reason = null, waitingOn = null, error = null } = set;
  const requestedAt = toTimestamp(set.requestedAt);
  return { name, state, generation, owner, requestedBy, reason, requestedAt, waitingOn, error };
}

/** Adds the event that tells of the set's present state. */
export function announced(set: ResourceSet): ResourceSet {
  const event = newEvent(STATE_CHANGED, `${set.id}-${set.generation}-${set.state}`, summaryOf(set));
  return { ...set, outbox: [...set.outbox, event] };
}

export const kept = <T extends { doomed: boolean }>(items: readonly T[]): T[] => items.filter((item) => !item.doomed);

export const hostsOf = ({ picks }: Pick<ResourceSet, "picks">, scheduler: string): HostView[] =>
  kept(picks).flatMap((pick) => (pick.reserved && pick.scheduler === scheduler ? pick.host : []));

export const workloadHosts = (set: Pick<ResourceSet, "picks">, workload: WorkloadSpec): HostView[] =>
  schedulersOf(workload).flatMap((scheduler) => hostsOf(set, scheduler));

export const networkOf = ({ segments }: ResourceSet, { segmentId }: Instance): string | undefined =>
  segments.find(({ id }) => id === segmentId)?.resource;

export const partitionOf = ({ partitions }: ResourceSet, network: string | undefined): NicoObject | undefined =>
  kept(partitions).find(({ resource }) => resource === network);

/** An instance that an earlier release planned goes by its declaration. */
export const isCallingHome = ({ callsHome }: Instance, { os }: WorkloadSpec): boolean => callsHome ?? os.phoneHome;

export const segmentRef = ({ resource, name }: Segment): string => `${resource}/${name}`;
