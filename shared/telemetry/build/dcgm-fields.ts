import type { DcgmField, DcgmSpec, PublisherSpec } from "../spec/exporters.ts";

const gauge = (name: string, help: string): DcgmField => ({ name: `DCGM_FI_${name}`, type: "gauge", help });
const counter = (name: string, help: string): DcgmField => ({ name: `DCGM_FI_${name}`, type: "counter", help });

/** The exporter does not start on a name that it does not know, so these follow the default image. */
const DEFAULT_DCGM_FIELDS: readonly DcgmField[] = [
  gauge("DEV_GPU_UTIL", "Percent of time that a kernel ran"),
  gauge("DEV_MEM_COPY_UTIL", "Percent of time that memory was read or written"),
  gauge("DEV_FB_FREE", "Free GPU memory in MiB"),
  gauge("DEV_FB_USED", "Used GPU memory in MiB"),
  gauge("DEV_FB_TOTAL", "All GPU memory in MiB"),
  gauge("DEV_FB_USED_PERCENT", "Used share of the GPU memory that is not reserved"),
  gauge("DEV_MEMORY_TEMP", "Degrees Celsius of the memory"),
  gauge("DEV_GPU_TEMP", "Degrees Celsius of the GPU"),
  gauge("DEV_POWER_USAGE", "Watts drawn"),
  gauge("PROF_PIPE_TENSOR_ACTIVE", "Share of cycles in which the tensor cores worked"),
  { name: "DCGM_FI_DRIVER_VERSION", type: "label", help: "The driver's version" },

  gauge("DEV_XID_ERRORS", "The code of the latest XID error"),

  counter("DEV_ECC_SBE_VOL_TOTAL", "Corrected ECC errors since the driver loaded"),
  counter("DEV_ECC_DBE_VOL_TOTAL", "Uncorrected ECC errors since the driver loaded"),
  counter("DEV_ECC_SBE_AGG_TOTAL", "Corrected ECC errors over the GPU's life"),
  counter("DEV_ECC_DBE_AGG_TOTAL", "Uncorrected ECC errors over the GPU's life"),
  counter("DEV_UNCORRECTABLE_REMAPPED_ROWS", "Memory rows taken out of use after an uncorrected error"),
  gauge("DEV_ROW_REMAP_FAILURE", "1 if a faulty memory row could not be taken out of use"),

  // NVLink up to Hopper.
  counter("DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", "CRC errors in NVLink flow control"),
  counter("DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", "CRC errors in NVLink data"),
  counter("DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", "NVLink transfers sent again"),
  counter("DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", "NVLink errors that needed the link to recover"),

  // Blackwell, and so a GB200, has other counters.
  counter("DEV_NVLINK_COUNT_RX_ERRORS", "Faulty packets received over NVLink"),
  counter("DEV_NVLINK_COUNT_RX_SYMBOL_ERRORS", "Faulty symbols received over NVLink"),
  counter("DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS", "Times that an NVLink passed its error threshold"),
  counter("DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS", "Times that an NVLink went into recovery"),
  counter("DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS", "Times that an NVLink did not recover"),
];

/** A later entry of a name replaces the earlier one. */
export function dcgmFields({ fields, extraFields = [] }: DcgmSpec): DcgmField[] {
  return [
    ...new Map([...(fields ?? DEFAULT_DCGM_FIELDS), ...extraFields].map((field) => [field.name, field])).values(),
  ];
}

export const countersFile = (spec: DcgmSpec): string =>
  dcgmFields(spec)
    .map(({ name, type, help = name }) => `${name}, ${type}, ${help}\n`)
    .join("");

/** The names of the collected fields that get a metric for each tray. Undefined is all that the exporter gives. */
export function trayFields(spec: DcgmSpec, { perTray }: PublisherSpec): string[] | undefined {
  if (perTray === "all") return undefined;
  return dcgmFields(spec).flatMap(({ name, type }) => (type !== "label" && perTray.includes(name) ? name : []));
}
