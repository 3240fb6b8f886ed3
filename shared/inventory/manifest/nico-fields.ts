// The optional fields of NICo's expected records, under NICo's names. Ingestion passes them on.
import { z } from "zod";
import type { NicoFields } from "../../managers/component.ts";
import * as field from "./fields.ts";

const MOST_LABELS = 10;
const MOST_ENTRIES = 32;

/** YAML gives every scalar as text. */
const flag = field.optional(
  z.preprocess(
    (value) => (typeof value === "string" && /^(true|false)$/i.test(value) ? /^t/i.test(value) : value),
    z.boolean("expected true or false"),
  ),
);

const list = <T extends z.ZodType>(most: number, entry: T) =>
  field.optional(field.listOfAtMost(most, entry, `the limit is ${most}`));

const DPU_MODES = ["unspecified", "dpu_mode", "nic_mode", "no_dpu"] as const;

/** NICo's manual writes nic_mode, its CLI NicMode, and its listings a number. */
function dpuMode(value: unknown): unknown {
  const word = String(value).toLowerCase().replace(/[_-]/g, "");
  return DPU_MODES.find((mode, number) => [mode.replace("_", ""), String(number)].includes(word)) ?? value;
}

const hostNicSchema = z.strictObject({
  mac_address: field.mac,
  nic_type: field.line(64),
  fixed_ip: field.ipAddress,
  fixed_mask: field.line(64),
  fixed_gateway: field.ipAddress,
  primary: flag,
});

const labelSchema = z.strictObject({
  key: z.string("is required").regex(/^[ -~]{1,255}$/, "must be 1 to 255 ASCII characters"),
  value: field.line(255),
});

const ofTrays = {
  sku_id: field.line(256),
  fallback_dpu_serial_numbers: list(MOST_ENTRIES, z.string("expected text, in quotes").max(128)).refine(
    (serials = []) => new Set(serials).size === serials.length,
    "has a serial twice",
  ),
  host_nics: list(MOST_ENTRIES, hostNicSchema).refine(
    (nics = []) => nics.filter(({ primary }) => primary).length <= 1,
    "only one can be primary",
  ),
  dpf_enabled: flag,
  dpu_mode: field.optional(z.preprocess(dpuMode, z.enum(DPU_MODES, "expected dpu_mode, nic_mode or no_dpu"))),
  host_lifecycle_profile: field.optional(z.strictObject({ disable_lockdown: flag })),
};
export const TRAY_FIELDS = Object.keys(ofTrays) as (keyof typeof ofTrays)[];

export const nicoFieldsSchema = z.strictObject({
  id: field.optionalText(z.guid("expected a UUID")),
  labels: list(MOST_LABELS, labelSchema),
  bmc_retain_credentials: flag,
  nvos_ip_address: field.ipAddress,
  ...ofTrays,
}) satisfies z.ZodType<NicoFields>;
