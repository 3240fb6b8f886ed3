import type { Traits } from "./traits.ts";

/** The types that operations can act on. Each needs a manager. */
export const HARDWARE = {
  compute: {
    plural: "trays",
    spellings: ["computetray", "computenode", "computeserver", "gputray", "gpunode", "gpuserver"],
    powerOrder: 30,
    suppliesPower: false,
    ratedKw: 6.5,
    isPaced: true,
    carriesTenants: true,
    canLeak: true,
    failuresTolerated: undefined,
    creationSetting: undefined,
    namedPart: undefined,
    hidesNamedPart: false,
    needsAlikeFirmware: false,
    hasNvos: false,
    longestBmcPassword: 20,
    serials: "plain",
  },
  nvswitch: {
    plural: "switches",
    spellings: ["nvlswitch", "nvlinkswitch", "nvswitchtray", "nvlinkswitchtray"],
    powerOrder: 20,
    suppliesPower: false,
    ratedKw: 1.5,
    isPaced: false,
    carriesTenants: false,
    canLeak: true,
    // Every tray needs every switch.
    failuresTolerated: 0,
    creationSetting: "create_switches",
    namedPart: "bundle",
    hidesNamedPart: true,
    needsAlikeFirmware: true,
    hasNvos: true,
    longestBmcPassword: 16,
    serials: "any",
  },
  powershelf: {
    plural: "shelves",
    spellings: [],
    powerOrder: 10,
    suppliesPower: true,
    isPaced: false,
    carriesTenants: false,
    canLeak: false,
    failuresTolerated: 1,
    creationSetting: "create_power_shelves",
    namedPart: "pmc",
    hidesNamedPart: false,
    needsAlikeFirmware: false,
    hasNvos: false,
    longestBmcPassword: 255,
    serials: "unique",
  },
} as const satisfies Record<string, Traits>;

/** The types that are only listed in the inventory. */
export const UNMANAGED = {
  torswitch: { spellings: ["tor", "topofrackswitch"] },
  ums: { spellings: [] },
  cdu: { spellings: ["coolantdistributionunit"] },
} as const satisfies Record<string, Pick<Traits, "spellings">>;
