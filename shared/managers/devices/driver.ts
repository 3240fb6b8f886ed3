import type { NicoClient } from "../../nico/client.ts";
import type { Device } from "../../nico/records.ts";
import { common } from "../../nico/wire.ts";
import type { Clock } from "../../platform/clock.ts";
import { type AddressGuess, createAddressBook } from "../address-book.ts";
import type { PowerSignal } from "../component.ts";
import { capabilitySchema } from "../descriptor.ts";
import { requireNicoId } from "../driver.ts";
import { ComponentError } from "../errors.ts";
import { findLocations, type Location, only, present } from "../locator.ts";
import type { Observation, Presence, StartedUpdate } from "../observation.ts";
import { sendSignal } from "../power-errors.ts";
import type { FirmwareQuery, Implementation, KnownTarget, Primitives, Sighting } from "../primitives.ts";
import { BmcReader, presenceWithoutRecord, type Reading, toReading } from "../readings.ts";
import { register } from "../registration.ts";
import { findBackend } from "./backend.ts";
import { checkFirmware, startFirmware } from "./firmware.ts";
import { judgeDevice, showsVersions } from "./firmware-status.ts";
import { type DeviceKind, type DeviceType, requireSuccess, targetOf, UNKNOWN_ID } from "./kind.ts";
import { mayRunUnseen } from "./started-update.ts";
import { isActive, isCompleted, isUnaccepted, readUpdates, renewReceipt, type Updates } from "./updates.ts";

/** NICo's gate is for trays only, so there is no `bring_up_control`. */
export function deviceImplementation(type: DeviceType, kindOf: (nico: NicoClient) => DeviceKind): Implementation {
  const capabilities = capabilitySchema.options.filter((each) => each !== "bring_up_control");
  return {
    descriptor: { type, implementation: "nico", requiredProviders: ["nico"], capabilities },
    createPrimitives: (nico, clock) => createDeviceDriver(nico, clock, kindOf(nico)),
    lists: (nico) => kindOf(nico).directory,
    async findOutage(nico) {
      const { backend, message = "" } = await findBackend(nico, type);
      return backend === "down" ? message : undefined;
    },
  };
}

const ACTIONS: Record<PowerSignal, common.SystemPowerControl> = {
  on: common.SystemPowerControl.ON,
  graceful_off: common.SystemPowerControl.GRACEFUL_SHUTDOWN,
  force_off: common.SystemPowerControl.FORCE_OFF,
  warm_reset: common.SystemPowerControl.GRACEFUL_RESTART,
  cold_reset: common.SystemPowerControl.AC_POWERCYCLE,
};

const BRING_UP = new Map<string, Presence["bringUp"]>([
  ["ready", "ready"],
  ["reprovisioning", "ready"],
  ["maintenance", "ready"],
  ["error", "failed"],
  ["deleting", "failed"],
]);

interface Found extends Location<Device> {
  updates: Updates;
  /** An update that was started, and which may be running though NICo does not show it. */
  lost?: StartedUpdate;
}

const NO_UPDATES: Updates = { rows: [], backend: "unknown" };

function createDeviceDriver(nico: NicoClient, clock: Clock, kind: DeviceKind): Primitives {
  const addressBook = createAddressBook(clock, kind.directory.linked);
  const reader = new BmcReader(nico, clock);
  const idOf = (presence: Presence): string =>
    requireNicoId(
      presence,
      `NICo creates one once it is registered and found, if the site sets ${kind.creationSetting}`,
    );
  const idsOf = (locations: Location<Device>[]): string[] => present(locations.map(({ record }) => record?.id));

  /** A device's own record does not show an update, so `flashing` costs a second call. */
  async function findOnce(targets: readonly KnownTarget[], guess?: AddressGuess): Promise<Found[]> {
    const locations = await findLocations(nico, kind.directory, targets, guess);
    const ids = idsOf(locations);
    const updatesOf = ids.length > 0 ? await readUpdates(nico, kind.type, ids) : undefined;
    return locations.map((location, index) => {
      const updates = (location.record && updatesOf?.(location.record.id)) ?? NO_UPDATES;
      const started = targets[index]?.startedUpdate;
      const isLost = started && clock.now() < started.until && mayRunUnseen(started, updates);
      return { ...location, updates, lost: isLost ? started : undefined };
    });
  }

  /** An id can change between the two calls. */
  async function find(targets: readonly KnownTarget[], guess?: AddressGuess): Promise<Found[]> {
    const found = await findOnce(targets, guess);
    return found.some(({ updates }) => UNKNOWN_ID.test(updates.unresolved ?? "")) ? findOnce(targets, guess) : found;
  }

  /** A lost update is over once the BMC reports its versions. */
  const settled = (found: Found, reading: Reading | undefined): Found =>
    found.lost && reading?.sound && showsVersions(kind, reading, found.lost.versions)
      ? { ...found, lost: undefined }
      : found;

  async function locateAll(targets: readonly KnownTarget[]): Promise<Presence[]> {
    const found = await find(targets);
    const lost = found.filter((each) => each.lost);
    const readings = await reader.stored(lost);
    return found.map((each) => presenceOf(settled(each, readings[lost.indexOf(each)])));
  }

  function describe(found: Found, reading: Reading, fresh: boolean, query?: FirmwareQuery): Observation {
    const presence = presenceOf(settled(found, reading));
    const evidence = { ...found.updates, reading, fresh, unseen: presence.startedUpdate !== undefined };
    return {
      ...presence,
      power: reading.power,
      versions: reading.endpoint?.explored ? kind.installed(reading.endpoint) : undefined,
      firmware: query && {
        ...judgeDevice(kind, evidence, query),
        receipt:
          query.receipt &&
          (isUnaccepted(query.receipt, found.updates)
            ? query.receipt
            : renewReceipt(query.receipt, found.updates.rows)),
      },
    };
  }

  async function surveyRecords(targets: readonly KnownTarget[], query?: FirmwareQuery): Promise<Sighting[]> {
    const found = await find(targets);
    const readings = await reader.stored(found);
    return found.map((each, index) => ({
      seen: describe(each, readings[index] ?? toReading(undefined), false, query),
      record: each.record,
    }));
  }

  return {
    locate: async (target) => only(await locateAll([target])),
    locateAll,
    survey: async (targets, query) => (await surveyRecords(targets, query)).map(({ seen }) => seen),
    surveyRecords,
    async observe(target, { fresh, ticket, firmware }) {
      const found = only(await find([target], addressBook));
      const reading = fresh ? await reader.fresh(found, ticket) : only(await reader.stored([found]));
      const observation = describe(found, reading, fresh, firmware);
      // Left alone, the explorer can take hours to show the version that a finished update installed.
      const finished = firmware?.receipt !== undefined && !observation.flashing && found.updates.rows.some(isCompleted);
      const unproven = observation.firmware?.state !== "current" && observation.firmware?.state !== "failed";
      const { endpoint } = reading;
      const awaitsVersion = observation.startedUpdate !== undefined || (finished && unproven);
      if (!fresh && awaitsVersion && endpoint && !endpoint.explorationRequested)
        await reader.reexplore(endpoint.address);
      return observation;
    },

    // NICo keeps no marks, desired power or windows for these, so there is nothing to place or to undo.
    mark: async () => {},
    setDesiredPower: async () => {},
    undo: async () => {},

    async sendPower(presence, signal) {
      const id = idOf(presence);
      await sendSignal(signal, async () => {
        const { results } = await nico.call("componentPowerControl", {
          target: targetOf(kind.type, [id]),
          action: ACTIONS[signal],
          // Or NICo may only store the command, and run it after our guards have ceased to hold.
          bypassStateController: true,
        });
        requireSuccess(results, id, "power_rejected");
      });
    },

    checkFirmware: (versions, sample, manifest) =>
      checkFirmware(nico, kind, { versions, manifest }, async () =>
        idsOf(await findLocations(nico, kind.directory, sample)),
      ),
    async startFirmware(presence, start) {
      if (presence.startedUpdate) {
        throw new ComponentError("passing", "firmware_in_progress", "An earlier update may still be running");
      }
      await startFirmware(nico, kind, idOf(presence), start);
    },

    register: (expectation) => register(kind.expected, expectation),
    async openGate() {
      throw new ComponentError("permanent", "unsupported", `A ${kind.noun} has no gate: NICo ingests it unasked`);
    },
  };
}

function presenceOf(found: Found): Presence {
  const { mac, record, bmcIp, updates, lost } = found;
  if (!record) return { ...presenceWithoutRecord(found), tenant: "none" };
  return {
    id: mac,
    nicoId: record.id,
    bmcIp,
    state: record.state,
    bringUp: BRING_UP.get(record.state) ?? "ingesting",
    tenant: "none",
    flashing: record.state === "reprovisioning" || updates.rows.some(isActive) || lost !== undefined,
    flashingUnknown: updates.blind,
    flashingUnanswered: updates.unanswered,
    startedUpdate: lost,
  };
}
