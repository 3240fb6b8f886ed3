import type { DeviceType, Versions } from "./model.ts";

export const MODELS = {
  compute: { vendor: "nvidia", manufacturer: "NVIDIA", model: "GB200 NVL" },
  nvswitch: { vendor: "nvidia", manufacturer: "NVIDIA", model: "N5110_LD" },
  powershelf: { vendor: "liteon", manufacturer: "Lite-On", model: "PF-1333-7R" },
} as const satisfies Record<DeviceType, object>;

export const DESIRED_TRAY_FIRMWARE = { bmc: "25.06-2", uefi: "02.04.12" } as const;
export const OLD_TRAY_FIRMWARE = { bmc: "25.01-4", uefi: "02.03.19" } as const;

/** A second model on the site's list. No tray is one, so a client that matches the wrong entry shows up. */
export const OTHER_HOST_MODEL = {
  vendor: "dell",
  model: "PowerEdge R750",
  versions: { bmc: "7.10.30.00", uefi: "1.13.2" },
} as const;

export const SWITCH_BUNDLE = "1.3.1";
export const OLD_SWITCH_BUNDLE = "1.2.0";

/** The bundles on offer. A switch reports the versions of its parts, never the name of a bundle. */
export const SWITCH_BUNDLES: ReadonlyMap<string, Versions> = new Map([
  [OLD_SWITCH_BUNDLE, { bmc: "88.0002.0927", cpld: "CPLD000370_REV0402", bios: "0ACTV_00.01.012", nvos: "25.02.1884" }],
  [SWITCH_BUNDLE, { bmc: "88.0002.1336", cpld: "CPLD000370_REV0500", bios: "0ACTV_00.01.018", nvos: "25.02.2342" }],
]);

export const SHELF_PMC_VERSION = "r1.3.9";
export const OLD_SHELF_PMC_VERSION = "r1.3.7";
export const SHELF_PMC_VERSIONS: readonly string[] = [OLD_SHELF_PMC_VERSION, SHELF_PMC_VERSION];

/** What RMS must be given in order to install a version: a JSON object, or on a `flat` Core the name of a file. */
export function rmsManifest(core: "flat" | "nested", type: DeviceType, version: string): { Id: string } | string {
  const Id = `${type}-${version}`;
  return core === "nested" ? { Id } : `${Id}.fwpkg`;
}

/** The switch bundles or shelf versions that the site has, with the versions of their parts. */
export function releasesOf(type: DeviceType): ReadonlyMap<string, Versions> {
  return type === "nvswitch" ? SWITCH_BUNDLES : new Map(SHELF_PMC_VERSIONS.map((pmc) => [pmc, { pmc }]));
}

export const FIRMWARE: Record<"old" | "current", Record<DeviceType, Versions>> = {
  old: {
    compute: OLD_TRAY_FIRMWARE,
    nvswitch: { ...SWITCH_BUNDLES.get(OLD_SWITCH_BUNDLE) },
    powershelf: { pmc: OLD_SHELF_PMC_VERSION },
  },
  current: {
    compute: DESIRED_TRAY_FIRMWARE,
    nvswitch: { ...SWITCH_BUNDLES.get(SWITCH_BUNDLE) },
    powershelf: { pmc: SHELF_PMC_VERSION },
  },
};

/** The first part of a device that is not on the newest version. */
export function outdatedPart(type: DeviceType, installed: Versions): string | undefined {
  const newest = FIRMWARE.current[type];
  return Object.keys(newest).find((part) => installed[part] !== newest[part]);
}

/** As a real switch's BMC names them. It does not list NVOS, and does list a root of trust beside each processor. */
const SWITCH_IDS: Partial<Record<string, string>> = { bmc: "MGX_FW_BMC_0", bios: "MGX_FW_CPU_0", cpld: "CPLD_0" };

export const trayInventoryId = (part: string): string => `FW_${part.toUpperCase()}_0`;

export function inventoryOf(type: DeviceType, firmware: Versions): { id: string; version: string }[] {
  const entries = Object.entries(firmware);
  if (type === "compute") return entries.map(([part, version]) => ({ id: trayInventoryId(part), version }));
  if (type === "powershelf") return entries.map(([part, version]) => ({ id: `${part.toUpperCase()}_0`, version }));
  const parts = entries.flatMap(([part, version]) => (SWITCH_IDS[part] ? { id: SWITCH_IDS[part], version } : []));
  return [...parts, ...["BMC", "CPU"].map((part) => ({ id: `MGX_FW_ERoT_${part}_0`, version: "01.04.0026" }))];
}

export const BMC_USER = "root";
export const NVOS_USER = "admin";
