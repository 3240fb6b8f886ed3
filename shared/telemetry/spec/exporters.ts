import { z } from "zod";
import { credentialsSchema, mapping, objectName, podFields, portNumber, regionSchema } from "./fields.ts";

const exporterFields = {
  ...podFields,
  port: portNumber.optional(),
  /** A Secret with `tls.crt`, `tls.key` and `ca.crt`, issued for the name of the exporter's Service. */
  tlsSecret: objectName.optional(),
  /** Has the Prometheus operator scrape it, with the rack and slot as labels. */
  prometheusMonitor: z.boolean().optional(),
};

const dcgmFieldSchema = z.strictObject({
  name: z.string().regex(/^DCGM_(FI|EXP)_[A-Z0-9_]+$/, "must be a DCGM field, such as DCGM_FI_DEV_SM_CLOCK"),
  type: z.enum(["gauge", "counter", "label"]),
  help: z
    .string()
    .regex(/^[^\p{Cc},"\\]{1,200}$/u, "must be one line of at most 200 characters, with no comma, quote or backslash")
    .optional(),
});
export type DcgmField = z.infer<typeof dcgmFieldSchema>;

export const dcgmSchema = z.strictObject({
  ...exporterFields,
  /** In place of the default fields. */
  fields: z.array(dcgmFieldSchema).min(1).optional(),
  extraFields: z.array(dcgmFieldSchema).optional(),
});
export type DcgmSpec = z.output<typeof dcgmSchema>;

export const neuronSchema = z.strictObject({
  ...exporterFields,
  /** In place of the default `monitor.json`. */
  config: mapping.optional(),
});
export type NeuronSpec = z.output<typeof neuronSchema>;

export type ExporterSpec = DcgmSpec | NeuronSpec;

export const DEFAULT_PER_TRAY = ["GPU_UTIL", "GPU_TEMP", "POWER_USAGE", "XID_ERRORS"].map(
  (name) => `DCGM_FI_DEV_${name}`,
);

export const publisherSchema = z.strictObject({
  ...podFields,
  region: regionSchema,
  credentials: credentialsSchema.optional(),
  metricNamespace: z
    .string()
    .regex(/^(?!AWS\/)[\w./#:-]{1,255}$/, "must be a CloudWatch namespace that does not start with AWS/")
    .default("Rackwright/Accelerators"),
  logGroup: z
    .string()
    .regex(/^[\w./#-]{1,512}$/, "must be the name of a log group")
    .optional(),
  intervalSeconds: z.int().min(10).max(3600).default(60),
  /** The DCGM fields that get a metric for each tray. Every field gets one for each rack, unless this is `all`. */
  perTray: z
    .union([z.literal("all"), z.array(dcgmFieldSchema.shape.name)], "expected all, or a list of DCGM fields")
    .default(DEFAULT_PER_TRAY),
  /** Adds a metric for each GPU or NeuronCore to the one for each tray. */
  perDevice: z.boolean().default(false),
  /** How many agents share the nodes between them. */
  shards: z.int().min(1).max(16).default(1),
});
export type PublisherSpec = z.output<typeof publisherSchema>;
