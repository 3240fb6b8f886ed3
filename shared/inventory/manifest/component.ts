// One component of a rack's manifest.
import { z } from "zod";
import * as field from "./fields.ts";
import { nicoFieldsSchema } from "./nico-fields.ts";

export const MOST_DPUS = 8;
const MOST_NVOS_MACS = 8;

export const infoSchema = z.strictObject({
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
    z.strictObject({ slot_id: field.slot, tray_index: field.position, host_id: field.position }),
  ),
  bmcs: field.optional(field.listOfAtMost(MOST_DPUS + 1, bmcSchema, `the limit is one host and ${MOST_DPUS} DPUs`)),
  nvos: field.optional(
    z.strictObject({
      macs: field.optional(field.listOfAtMost(MOST_NVOS_MACS, field.mac, `the limit is ${MOST_NVOS_MACS}`)),
      user: field.line(128),
      password: field.password,
    }),
  ),
  nico: field.optional(nicoFieldsSchema),
});
export type ManifestComponent = z.output<typeof manifestComponentSchema>;
