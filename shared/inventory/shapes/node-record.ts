// A host's node record and its events. Free of server code, so that clients can import it.
import { z } from "zod";
import { presenceSchema } from "../../managers/observation.ts";
import { eventEnvelope } from "../../platform/outbox.ts";
import { conditionSchema } from "./condition.ts";

const textMap = z.record(z.string(), z.string());

export const TAINT_KEYS = { hold: "rackwright/hold", leak: "rackwright/leak", alert: "nico/alert" } as const;

/** Any taint keeps new work off a host. `NoExecute` says that work already there cannot go on either. */
const taintSchema = z.object({
  key: z.enum(TAINT_KEYS),
  value: z.string(),
  effect: z.enum(["NoSchedule", "NoExecute"]),
});
export type Taint = z.infer<typeof taintSchema>;

export const nodeSpecSchema = z.object({
  /** The rack's labels. */
  labels: textMap,
  /** Those known of `name`, `serial`, `manufacturer`, `model`, `rack`, `slot`, `powerDomain` and the rack's location. */
  properties: textMap,
  taints: z.array(taintSchema),
});
export type NodeSpec = z.infer<typeof nodeSpecSchema>;

/** `cpu` counts hardware threads. */
const quantitiesSchema = z.object({ cpu: z.number(), memoryMiB: z.number(), gpu: z.number() });
export type Quantities = z.infer<typeof quantitiesSchema>;

const cpuSchema = z.object({ vendor: z.string(), model: z.string(), architecture: z.string(), sockets: z.number() });

/** GPUs of one model. `memoryMiB` is that of each. */
const gpuGroupSchema = z.object({
  vendor: z.string(),
  model: z.string(),
  count: z.number(),
  memoryMiB: z.number().optional(),
});

const topologySchema = z.object({
  /** Where the GPUs say that they sit in an NVLink chassis. */
  nvlink: z.object({ chassisSerial: z.string(), trayIndex: z.number(), hostId: z.number() }).optional(),
  /** In PCI order. `group` is an index into `gpus`. */
  devices: z.array(z.object({ pciBusId: z.string(), moduleId: z.number().optional(), group: z.number() })),
});

/** What a host has told NICo about itself. */
export const hardwareSchema = z.object({
  capacity: quantitiesSchema,
  cpu: cpuSchema.nullable(),
  gpus: z.array(gpuGroupSchema),
  topology: topologySchema,
});
export type Hardware = z.infer<typeof hardwareSchema>;

export const nodeStatusSchema = hardwareSchema.extend({
  /** A host is given out whole: this is its capacity while it is Ready and has no tenant, and otherwise nothing. */
  allocatable: quantitiesSchema,
  nicoId: z.string().nullable(),
  tenant: presenceSchema.shape.tenant,
  /** `Ready`, `PoweredOn`, `Healthy` and `FirmwareCurrent`. */
  conditions: z.array(conditionSchema),
});
export type NodeStatus = z.infer<typeof nodeStatusSchema>;

export const nodeRecordSchema = z.object({
  /** The BMC MAC. */
  id: z.string(),
  rack: z.string(),
  name: z.string(),
  spec: nodeSpecSchema,
  status: nodeStatusSchema,
});
export type NodeRecord = z.infer<typeof nodeRecordSchema>;

/** A record as the fetcher and the API give it. */
export const fetchedNodeRecordSchema = nodeRecordSchema.extend({
  /** When the fetch that gave this record began. */
  fetchedAt: z.string(),
  /** Set when the last fetch failed, and this is the last good record. */
  stale: z.object({ age: z.string(), cause: z.string() }).nullable(),
});
export type FetchedNodeRecord = z.infer<typeof fetchedNodeRecordSchema>;

/** What a host's spec takes from its rack and the rack's leak latches. */
export const surroundingsSchema = z.object({ labels: textMap, properties: textMap, leak: z.string().optional() });
export type Surroundings = z.infer<typeof surroundingsSchema>;

const changeEventSchema = eventEnvelope.extend({
  component: z.string(),
  rack: z.string(),
  name: z.string(),
  /** Rises with each change of this host, since events can arrive in any order. */
  resourceVersion: z.number(),
  changedAt: z.string(),
});

/** The detail of `Component Updated`. */
export const componentUpdatedSchema = changeEventSchema.extend({ spec: nodeSpecSchema });
export type ComponentUpdated = z.infer<typeof componentUpdatedSchema>;

/** The detail of `Component Status Updated`. */
export const componentStatusUpdatedSchema = changeEventSchema.extend({ status: nodeStatusSchema });
export type ComponentStatusUpdated = z.infer<typeof componentStatusUpdatedSchema>;
