// What the API takes and gives. Free of server code, so that clients can import it.
import { z } from "zod";
import { durationText, toMilliseconds } from "../platform/duration.ts";
import { eventEnvelope } from "../platform/outbox.ts";
import { checkedResourcesSchema } from "./declaration.ts";
import { freeText, MOST_HOSTS, nameSchema, resourceSchema } from "./spec.ts";

export const STATE_CHANGED = "Resources State Changed";

export const setStateSchema = z.enum(["applying", "ready", "destroying", "destroyed", "failed"]);
export type SetState = z.infer<typeof setStateSchema>;
export const BUSY_STATES: readonly SetState[] = ["applying", "destroying"];
export const isBusy = ({ state }: { state: SetState }): boolean => BUSY_STATES.includes(state);

export const reasonSchema = z.string().trim().min(1).max(1024);
export const failureSchema = z.object({ code: z.string(), message: z.string() });

export const applyRequestSchema = z.strictObject({
  resources: checkedResourcesSchema,
  /** Values of secret variables, by `RESOURCE/VARIABLE`. One that is left out keeps the value that it has. */
  secrets: z.record(z.string().max(200), freeText).default({}),
  /** The hosts that may be wiped, by name or BMC MAC. */
  allowWipe: z.array(z.string().max(255)).max(MOST_HOSTS).default([]),
  timeout: durationText.optional(),
  reason: reasonSchema.optional(),
  dryRun: z.boolean().default(false),
});
export type ApplyRequest = z.output<typeof applyRequestSchema>;

const hostSchema = z.object({ id: z.string(), name: z.string(), rack: z.string() });
export type HostView = z.infer<typeof hostSchema>;

const instanceViewSchema = z.object({
  id: z.string(),
  host: hostSchema,
  hostname: z.string(),
  role: z.enum(["host", "server", "worker"]),
  state: z.enum(["creating", "ready", "deleting"]),
  address: z.string().nullable(),
});

/** Each type has its own few. */
const outputsSchema = z
  .object({
    hosts: z.array(hostSchema),
    vpcId: z.string(),
    vni: z.number(),
    /** Absent while no GPU on the network has joined one. */
    nvlinkPartitionId: z.string(),
    segments: z.record(z.string(), z.object({ id: z.string(), prefix: z.string(), gateway: z.string() })),
    instances: z.array(instanceViewSchema),
    addresses: z.array(z.string()),
    endpoint: z.string(),
    /** The name of the join token's secret, under the stack's prefix. */
    tokenSecret: z.string(),
  })
  .partial();
export type Outputs = z.infer<typeof outputsSchema>;

const driftSchema = z.object({
  resource: z.string(),
  kind: z.enum(["missing", "changed", "unhealthy"]),
  message: z.string(),
});
export type Drift = z.infer<typeof driftSchema>;

export const setSummarySchema = z.object({
  name: z.string(),
  state: setStateSchema,
  /** Rises with each accepted apply or destroy. */
  generation: z.number(),
  /** The CloudFormation resource that manages the set, if one does. */
  owner: z.string().nullable(),
  requestedBy: z.string(),
  reason: z.string().nullable(),
  requestedAt: z.string(),
  waitingOn: z.string().nullable(),
  error: failureSchema.nullable(),
});
export type SetSummary = z.infer<typeof setSummarySchema>;

export const setViewSchema = setSummarySchema.extend({
  resources: z.record(z.string(), z.object({ inputs: resourceSchema, outputs: outputsSchema })),
  /** Null when it is not known: the set is changing, or `driftError` says why. */
  drift: z.array(driftSchema).nullable(),
  driftError: z.string().nullable(),
  /** What needs a person's eye, although no apply would change it. */
  warnings: z.array(z.string()).default([]),
});
export type SetView = z.infer<typeof setViewSchema>;

const changeSchema = z.object({
  resource: z.string(),
  type: z.string(),
  action: z.enum(["create", "update", "delete", "none"]),
  /** Against the last declaration. Null is a field that is absent. */
  differences: z.array(z.object({ field: z.string(), from: z.unknown(), to: z.unknown() })),
  /** What that means in NICo, a sentence each. */
  effects: z.array(z.string()),
  wipes: z.array(hostSchema),
});
export type Change = z.infer<typeof changeSchema>;

export const applyResultSchema = z.object({
  dryRun: z.boolean(),
  changed: z.boolean(),
  changes: z.array(changeSchema),
  /** Null in a dry run of a set that does not exist. */
  set: setViewSchema.nullable(),
});
export type ApplyResult = z.infer<typeof applyResultSchema>;

export const kubeconfigRequestSchema = z.strictObject({
  /** The Kubernetes resource, in a set that has several. */
  cluster: nameSchema.optional(),
  validFor: durationText.refine((text) => toMilliseconds(text) >= 60_000, "must be a minute at least").default("365d"),
});
export type KubeconfigRequest = z.output<typeof kubeconfigRequestSchema>;

export const kubeconfigViewSchema = z.object({
  cluster: z.string(),
  server: z.string(),
  expiresAt: z.string(),
  /** The file's text. It is a secret. */
  kubeconfig: z.string(),
});
export type KubeconfigView = z.infer<typeof kubeconfigViewSchema>;

/** The detail of `Resources State Changed`. */
export const stateChangedSchema = eventEnvelope.extend(setSummarySchema.shape);
