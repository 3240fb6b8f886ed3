// A made-up type of component, written as a real one would be: a row of traits and a manager. Its hardware is `pump`.
import type { Traits } from "../../shared/hardware/traits.ts";
import type { Observation } from "../../shared/managers/observation.ts";
import type { Implementation, Primitives } from "../../shared/managers/primitives.ts";

export const PUMP_TRAITS: Traits = {
  plural: "pumps",
  spellings: ["coolantpump"],
  // After the shelves, and before the switches.
  powerOrder: 15,
  suppliesPower: false,
  isPaced: false,
  carriesTenants: false,
  canLeak: true,
  failuresTolerated: 0,
  creationSetting: "create_pumps",
  namedPart: "motor",
  hidesNamedPart: false,
  needsAlikeFirmware: false,
  hasNvos: false,
  longestBmcPassword: 8,
  serials: "any",
};

export const MAC = "02:aa:00:00:00:01";
export const newPump = () => ({ power: "on" as "on" | "off", motor: "1.0", isWet: false, isStuck: false });
export const pump = newPump();

const record = () => ({ id: "pump-1", state: "ready", bmcMac: MAC, healthSources: [] });

function see(wanted?: Record<string, string>): Observation {
  return {
    ...{ id: MAC, nicoId: "pump-1", bmcIp: "10.9.9.9", bringUp: "ready", tenant: "none", flashing: false },
    power: { state: pump.power },
    versions: { motor: pump.motor },
    firmware: wanted && { state: wanted.motor === pump.motor ? "current" : "outdated", desired: wanted },
  };
}

const nothing = async () => {};

const primitives: Primitives = {
  locate: async () => see(),
  locateAll: async (targets) => targets.map(() => see()),
  observe: async (_target, { firmware }) => see(firmware?.versions),
  survey: async (targets, firmware) => targets.map(() => see(firmware?.versions)),
  surveyRecords: async (targets) => targets.map(() => ({ seen: see(), record: record() })),
  async sendPower(_presence, signal) {
    if (!pump.isStuck) pump.power = signal.endsWith("off") ? "off" : "on";
  },
  async startFirmware(_presence, { versions, beforeSend }) {
    await beforeSend({});
    pump.motor = versions.motor ?? pump.motor;
  },
  register: async () => "unchanged",
  ...{ mark: nothing, setDesiredPower: nothing, checkFirmware: nothing, openGate: nothing, undo: nothing },
};

export const PUMP_MANAGER = {
  descriptor: {
    type: "pump",
    implementation: "made-up",
    requiredProviders: [],
    capabilities: ["power_control", "power_status", "firmware_control", "firmware_status", "inject_expectation"],
  },
  createPrimitives: () => primitives,
  lists: () => ({
    ids: async (filter) => (filter?.onlyWithHealthAlert && !pump.isWet ? [] : ["pump-1"]),
    byIds: async (ids) => ids.map(record),
    linked: async () => [],
  }),
} as Implementation;
