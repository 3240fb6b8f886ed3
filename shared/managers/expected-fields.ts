// The optional parts of an expected record, as NICo's messages have them.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { forge } from "../nico/wire.ts";
import type { Expectation, NicoFields } from "./component.ts";

type MachineFields = Omit<MessageInitShape<typeof forge.ExpectedMachineSchema>, "$typeName" | "$unknown">;

const LONGEST_DESCRIPTION_BYTES = 1024;

export const DPU_MODES = {
  unspecified: undefined,
  dpu_mode: forge.DpuMode.DPU_MODE,
  nic_mode: forge.DpuMode.NIC_MODE,
  no_dpu: forge.DpuMode.NO_DPU,
};

export const recordId = ({ nico }: Expectation): { value: string } | undefined =>
  nico?.id ? { value: nico.id } : undefined;

/** NICo takes 2 to 256 ASCII characters as a name. It is only a label, so another is left out. */
export const nameForNico = (name: string): string => (/^[ -~]{2,256}$/.test(name) ? name : "");

export function metadataOf(name: string, { description = "", nico }: Expectation): MachineFields["metadata"] {
  const { read } = new TextEncoder().encodeInto(description, new Uint8Array(LONGEST_DESCRIPTION_BYTES));
  return { name, description: description.slice(0, read), labels: nico?.labels };
}

export function machineFields(nico: NicoFields = {}): MachineFields {
  const profile = nico.host_lifecycle_profile;
  return {
    skuId: nico.sku_id,
    fallbackDpuSerialNumbers: nico.fallback_dpu_serial_numbers,
    hostNics: nico.host_nics?.map((nic) => ({
      macAddress: nic.mac_address,
      nicType: nic.nic_type,
      fixedIp: nic.fixed_ip,
      fixedMask: nic.fixed_mask,
      fixedGateway: nic.fixed_gateway,
      primary: nic.primary,
    })),
    isDpfEnabled: nico.dpf_enabled,
    dpuMode: DPU_MODES[nico.dpu_mode ?? "unspecified"],
    hostLifecycleProfile: profile && { disableLockdown: profile.disable_lockdown },
  };
}
