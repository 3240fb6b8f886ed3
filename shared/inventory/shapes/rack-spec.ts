import { z } from "zod";
import { componentTypeSchema, managedTypeSchema } from "../../hardware/types.ts";
import { nicoFieldsSchema } from "../manifest/nico-fields.ts";

const text = z.string().optional();

/** What a manifest says of a rack itself. */
export const rackSpecSchema = z.object({
  name: z.string(),
  labels: z.record(z.string(), z.string()),
  location: z.object({ region: text, datacenter: text, room: text, position: text }),
  /** Racks that name the same domain share one paced lane. Without one, a rack is its own domain. */
  powerDomain: text,
  /** `rack`: the shelves may feed the management network, so they are never switched off. */
  managementPower: z.enum(["rack", "external"]),
  /** One of NICo's rack profiles. Without one, a new rack gets the site's only profile. */
  rackProfile: text,
  /** What one component of a type counts for against a feed, where that is not the type's default. */
  ratedKw: z.partialRecord(managedTypeSchema, z.number()).optional(),
  /** A load shed takes the lower first. Absent is 0. */
  shedOrder: z.number().optional(),
  uuid: text,
  manufacturer: text,
  model: text,
  serial: text,
  description: text,
});
export type RackSpec = z.infer<typeof rackSpecSchema>;

/** What a manifest says of a component, without its passwords. */
export const componentSpecSchema = z.object({
  /** The BMC MAC, lower case with colons. A component with no BMC gets a derived id. */
  id: z.string(),
  rack: z.string(),
  type: componentTypeSchema,
  name: z.string(),
  /** Empty only for a component that is not managed. */
  serial: z.string(),
  /** Counted from the bottom of the rack, in whole or half steps. Only the order of slots matters. */
  slot: z.number().optional(),
  trayIndex: z.number().optional(),
  hostId: z.number().optional(),
  uuid: text,
  manufacturer: text,
  model: text,
  description: text,
  /** The manifest's `firmware_version`: a note, never a reading or a target. */
  declaredFirmware: text,
  bmcUser: text,
  /** The address that the manifest gives the BMC. */
  declaredBmcIp: text,
  /** The BMCs of its DPUs. They are inventory only. */
  dpus: z.array(z.object({ mac: z.string(), ip: text, user: text })).optional(),
  nvos: z.object({ macs: z.array(z.string()), user: text }).optional(),
  /** The optional fields of its expected record in NICo. */
  nico: nicoFieldsSchema.optional(),
});
export type ComponentSpec = z.infer<typeof componentSpecSchema>;
