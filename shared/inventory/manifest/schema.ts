// NVIDIA Flow's rack JSON, plus `labels`, `powerDomain`, `managementPower`, `rackProfile` and a switch's `nvos`.
import { z } from "zod";
import { rackNameSchema } from "../names.ts";
import { crossCheck } from "./cross-checks.ts";
import * as field from "./fields.ts";

export const MOST_COMPONENTS = 256;
export const MOST_DPUS = 8;
const MOST_NVOS_MACS = 8;
const MOST_LABELS = 32;

const infoSchema = z.strictObject({
  id: field.line(64),
  name: field.line(128),
  manufacturer: field.line(128),
  model: field.line(128),
  serial_number: field.line(128),
  description: field.paragraph,
});

const bmcSchema = z.strictObject({
  /** `host` unless given. */
  type: field.oneOf(["host", "dpu"]),
  mac: field.mac,
  ip: field.ipAddress,
  user: field.line(128),
  password: field.password,
});

export const manifestComponentSchema = z.strictObject({
  type: field.componentType,
  info: field.optional(infoSchema),
  firmware_version: field.line(128),
  /** NICo's id. It is a hint, and NICo's own answer replaces it. */
  component_id: field.line(128),
  position: field.optional(
    z.strictObject({ slot_id: field.position, tray_index: field.position, host_id: field.position }),
  ),
  bmcs: field.optional(field.listOfAtMost(MOST_DPUS + 1, bmcSchema, `the limit is one host and ${MOST_DPUS} DPUs`)),
  nvos: field.optional(
    z.strictObject({
      macs: field.optional(field.listOfAtMost(MOST_NVOS_MACS, field.mac, `the limit is ${MOST_NVOS_MACS}`)),
      user: field.line(128),
      password: field.password,
    }),
  ),
});
export type ManifestComponent = z.output<typeof manifestComponentSchema>;

const labelKey = z
  .string()
  .regex(/^[A-Za-z0-9][\w./-]{0,62}$/, 'must be 1 to 63 letters, digits, ".", "/", "_" or "-"');

const labelsSchema = z
  .record(labelKey, field.line(255))
  .refine((labels) => Object.keys(labels).length <= MOST_LABELS, `a rack takes ${MOST_LABELS} labels at most`);

export const manifestSchema = z
  .strictObject({
    info: field.optional(infoSchema),
    location: field.optional(
      z.strictObject({
        region: field.line(128),
        datacenter: field.line(128),
        room: field.line(128),
        position: field.line(128),
      }),
    ),
    labels: field.optional(labelsSchema),
    powerDomain: field.optionalText(rackNameSchema),
    /** `rack` unless given. */
    managementPower: field.oneOf(["rack", "external"]),
    /** Needed if NICo's site has several rack profiles. */
    rackProfile: field.line(128),
    components: field.listOfAtMost(
      MOST_COMPONENTS,
      manifestComponentSchema,
      `a rack takes ${MOST_COMPONENTS} components at most`,
    ),
  })
  .superRefine(
    ({ components }, context) => {
      for (const { path, message } of crossCheck(components)) context.addIssue({ code: "custom", path, message });
    },
    // Also after other mistakes, so that one attempt shows them all.
    { when: ({ value }) => hasReadableComponents(value) },
  );
export type Manifest = z.output<typeof manifestSchema>;

function hasReadableComponents(value: unknown): boolean {
  const components = (value as { components?: unknown } | null)?.components;
  return Array.isArray(components) && components.length <= MOST_COMPONENTS;
}
