import { NicoError, unlessNotFound } from "../nico/errors.ts";
import { forge } from "../nico/wire.ts";
import type { Expectation } from "./component.ts";
import { ComponentError } from "./errors.ts";
import { DPU_MODES } from "./expected-fields.ts";

/** The part of an expected record that every type has. It holds a password. */
export interface ExpectedRecord {
  serial: string;
  bmcUsername: string;
  bmcPassword: string;
  bmcIpAddress?: string;
  rackId?: { id: string };
  nvosMacAddresses?: string[];
  nvosUsername?: string;
  nvosPassword?: string;
  nvosIpAddress?: string;
  skuId?: string;
  dpuMode?: forge.DpuMode;
}

export interface ExpectedList {
  /** The width of NICo's column. A longer value would come back as a bare database error. */
  longestPassword: number;
  get(bmcMacAddress: string): Promise<ExpectedRecord>;
  add(
    fields: {
      bmcMacAddress: string;
      bmcUsername: string;
      bmcPassword: string;
      bmcIpAddress?: string;
      bmcRetainCredentials?: boolean;
      rackId: { id: string };
    },
    expectation: Expectation,
  ): Promise<unknown>;
}

export async function register(list: ExpectedList, expectation: Expectation): Promise<"registered" | "unchanged"> {
  const { id, rack, bmcUser, bmcPassword, bmcIp } = expectation;
  const existing = await unlessNotFound(list.get(id));
  if (existing) return requireSame(existing, expectation);
  if (!bmcUser || !bmcPassword) {
    const message = `NICo does not expect ${id} yet, and registering it needs its BMC user and password`;
    throw new ComponentError("permanent", "credentials_missing", message);
  }
  requireFit(expectation, list.longestPassword);
  try {
    const fields = { bmcMacAddress: id, bmcUsername: bmcUser, bmcPassword, bmcIpAddress: bmcIp, rackId: { id: rack } };
    await list.add({ ...fields, bmcRetainCredentials: expectation.nico?.bmc_retain_credentials }, expectation);
    return "registered";
  } catch (error) {
    // Someone else, or our own earlier try, got there first. The status differs by type; the words do not.
    if (!(error instanceof NicoError && /duplicate mac/i.test(error.message))) throw error;
    const winner = await unlessNotFound(list.get(id));
    if (!winner) throw error;
    return requireSame(winner, expectation);
  }
}

/** A field that either side leaves out is no difference: passwords are dropped here once NICo has them. */
function requireSame(record: ExpectedRecord, wanted: Expectation): "unchanged" {
  const macs = (list?: string[]): string | undefined =>
    list
      ?.map((mac) => mac.toLowerCase())
      .sort()
      .join(" ");
  const shown = (field: string, theirs?: string, ours?: string): string[] =>
    theirs && ours && theirs !== ours ? [`${field} is "${theirs}" in NICo and "${ours}" here`] : [];
  const hidden = (field: string, theirs?: string, ours?: string): string[] =>
    shown(field, theirs, ours).map(() => `${field} differs`);
  const modeName = (mode?: forge.DpuMode): string | undefined =>
    mode ? forge.DpuMode[mode]?.toLowerCase() : undefined;
  const differences = [
    ...shown("the serial", record.serial, wanted.serial),
    ...shown("the rack", record.rackId?.id, wanted.rack),
    ...shown("the BMC address", record.bmcIpAddress, wanted.bmcIp),
    ...hidden("the BMC user", record.bmcUsername, wanted.bmcUser),
    ...hidden("the BMC password", record.bmcPassword, wanted.bmcPassword),
    // A switch without NVOS MACs cannot be powered, so here an absence does count.
    ...shown(
      "the NVOS MAC list",
      record.nvosMacAddresses && (macs(record.nvosMacAddresses) || "empty"),
      macs(wanted.nvos?.macs),
    ),
    ...hidden("the NVOS user", record.nvosUsername, wanted.nvos?.user),
    ...hidden("the NVOS password", record.nvosPassword, wanted.nvos?.password),
    ...shown("the NVOS address", record.nvosIpAddress, wanted.nico?.nvos_ip_address),
    ...shown("the SKU", record.skuId, wanted.nico?.sku_id),
    ...shown("the DPU mode", modeName(record.dpuMode), modeName(DPU_MODES[wanted.nico?.dpu_mode ?? "unspecified"])),
  ];
  if (differences.length === 0) return "unchanged";
  const advice = "Correct the manifest, or have a NICo administrator change the record";
  const message = `NICo already expects ${wanted.id}, but ${differences.join("; ")}. ${advice}`;
  throw new ComponentError("permanent", "expectation_differs", message);
}

function requireFit({ id, serial, rack, bmcUser, bmcPassword, nvos }: Expectation, longestPassword: number): void {
  const columns: [string, string | undefined, number][] = [
    ["serial", serial, 32],
    ["rack name", rack, 64],
    ["BMC user", bmcUser, 16],
    ["BMC password", bmcPassword, longestPassword],
    ["NVOS user", nvos?.user, 64],
    ["NVOS password", nvos?.password, 64],
  ];
  const tooLong = columns.filter(([, value = "", width]) => [...value].length > width);
  if (tooLong.length === 0) return;
  const causes = tooLong.map(([field, , width]) => `its ${field} is longer than ${width} characters`);
  throw new ComponentError("permanent", "invalid_expectation", `NICo cannot store ${id}: ${causes.join("; ")}`);
}
