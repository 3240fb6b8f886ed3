import { z } from "zod";

export const powerActionSchema = z.enum([
  "power_on",
  "force_power_on",
  "power_off",
  "force_power_off",
  "restart",
  "force_restart",
  "warm_reset",
  "cold_reset",
]);
export type PowerAction = z.infer<typeof powerActionSchema>;

/** What one call to a BMC can ask for. A restart is two of these, because NICo cannot show that one happened. */
export const powerSignalSchema = z.enum(["on", "graceful_off", "force_off", "warm_reset", "cold_reset"]);
export type PowerSignal = z.infer<typeof powerSignalSchema>;

export const onOffSchema = z.enum(["on", "off"]);
export type OnOff = z.infer<typeof onOffSchema>;

/** Names a component. The BMC MAC is the key; the rest are hints, which a manager checks before it trusts them. */
export interface ComponentTarget {
  /** The BMC MAC, lower case with colons. */
  id: string;
  nicoId?: string;
  bmcIp?: string;
}

/** Versions by part: `bmc`, `uefi` and so on for a tray, `bundle` for a switch, `pmc` for a shelf. */
export const versionsSchema = z.record(z.string(), z.string());
export type Versions = z.infer<typeof versionsSchema>;

/** What NICo needs in order to find and log in to a component. It holds passwords: never log or store it. */
export interface Expectation {
  id: string;
  rack: string;
  /** For a rack that NICo does not expect yet. By default, the site's only profile. */
  rackProfile?: string;
  name: string;
  serial: string;
  bmcUser?: string;
  bmcPassword?: string;
  bmcIp?: string;
  nvos?: { macs: string[]; user?: string; password?: string };
  description?: string;
  nico?: NicoFields;
}

/** The optional fields of an expected record, as NICo's own files name them. */
export interface NicoFields {
  id?: string;
  labels?: { key: string; value?: string }[];
  bmc_retain_credentials?: boolean;
  /** For a switch. */
  nvos_ip_address?: string;
  /** This and the rest are for a tray. */
  sku_id?: string;
  fallback_dpu_serial_numbers?: string[];
  host_nics?: {
    mac_address: string;
    nic_type?: string;
    fixed_ip?: string;
    fixed_mask?: string;
    fixed_gateway?: string;
    primary?: boolean;
  }[];
  dpf_enabled?: boolean;
  dpu_mode?: "unspecified" | "dpu_mode" | "nic_mode" | "no_dpu";
  host_lifecycle_profile?: { disable_lockdown?: boolean };
}
