import { Code } from "@connectrpc/connect";
import type { NicoClient } from "../../nico/client.ts";
import { failedWith } from "../../nico/errors.ts";
import type { Machine } from "../../nico/records.ts";
import { forge } from "../../nico/wire.ts";
import type { Clock } from "../../platform/clock.ts";
import { type AddressGuess, createAddressBook } from "../address-book.ts";
import type { ComponentTarget } from "../component.ts";
import { requireNicoId } from "../driver.ts";
import { ComponentError } from "../errors.ts";
import { machineFields, metadataOf, nameForNico, recordId } from "../expected-fields.ts";
import { type Directory, findLocations, type Location, only, present } from "../locator.ts";
import type { Observation } from "../observation.ts";
import type { FirmwareQuery, Primitives } from "../primitives.ts";
import { BmcReader, type Reading, toReading } from "../readings.ts";
import { type ExpectedList, register } from "../registration.ts";
import { hasUndo } from "../undo.ts";
import { checkFirmware, startFirmware, undoFirmware } from "./firmware.ts";
import { judgeTrays } from "./firmware-status.ts";
import { trayPresence } from "./machine-state.ts";
import { mark, requireSameId, sendPower, setDesiredPower, undoPower } from "./power.ts";

export function createTrayDriver(nico: NicoClient, clock: Clock): Primitives {
  const directory = machineDirectory(nico);
  const addressBook = createAddressBook(clock, directory.linked);
  const reader = new BmcReader(nico, clock);
  const find = (targets: readonly ComponentTarget[], guess?: AddressGuess): Promise<Location<Machine>[]> =>
    findLocations(nico, directory, targets, guess);

  async function describe(
    found: Location<Machine>[],
    readings: Reading[],
    query?: FirmwareQuery,
  ): Promise<Observation[]> {
    const trays = found.map((location, index) => ({
      presence: trayPresence(location),
      machine: location.record,
      reading: readings[index] ?? toReading(undefined),
    }));
    const desired = await nico.desiredPower(present(trays.map(({ presence }) => presence.nicoId)));
    const firmware = query && trays.length > 0 ? await judgeTrays(nico, trays, query.versions) : [];
    return trays.map(({ presence, reading }, index) => ({
      ...presence,
      power: reading.power,
      desiredPower: desired.get(presence.nicoId ?? ""),
      versions: reading.endpoint?.explored ? reading.endpoint.versions : undefined,
      firmware: firmware[index],
    }));
  }

  async function survey(targets: readonly ComponentTarget[], query?: FirmwareQuery): Promise<Observation[]> {
    const found = await find(targets);
    return describe(found, await reader.stored(found), query);
  }

  return {
    locate: async (target) => trayPresence(only(await find([target]))),
    locateAll: async (targets) => (await find(targets)).map(trayPresence),
    survey,
    async surveyRecords(targets, query) {
      const found = await find(targets);
      const observations = await describe(found, await reader.stored(found), query);
      return observations.map((seen, index) => ({ seen, record: found[index]?.record }));
    },
    async observe(target, { fresh, ticket, firmware }) {
      const found = await find([target], addressBook);
      const readings = fresh ? [await reader.fresh(only(found), ticket)] : await reader.stored(found);
      const seen = only(await describe(found, readings, firmware));
      if (seen.nicoId && !seen.desiredPower) await requireSameId(nico, seen.nicoId);
      return seen;
    },

    async mark({ nicoId }, source, beforeChange, fault) {
      if (nicoId) await mark(nico, nicoId, source, beforeChange, fault);
    },
    async setDesiredPower({ nicoId }, wanted, beforeChange) {
      if (nicoId) await setDesiredPower(nico, nicoId, wanted, beforeChange);
    },
    sendPower: (presence, signal) => sendPower(nico, presence, signal),

    checkFirmware: (versions) => checkFirmware(nico, versions),
    startFirmware: (presence, start) => startFirmware(nico, requireNicoId(presence), start),

    register: (expectation) => register(expectedMachines(nico), expectation),
    async openGate({ id, nicoId }) {
      try {
        await nico.call("allowIngestionAndPowerOn", { macAddress: id });
      } catch (error) {
        if (!failedWith(error, Code.NotFound)) throw error;
        if (!nicoId) throw new ComponentError("passing", "not_discovered", `NICo has not read the BMC ${id} yet`);
      }
    },

    async undo(target, undo) {
      if (!hasUndo(undo)) return;
      const { record } = only(await find([target]));
      if (!record) return;
      try {
        await undoFirmware(nico, record.id, undo);
      } finally {
        // A part that cannot be undone must not keep the mark in place.
        await undoPower(nico, record.id, undo);
      }
    },
  };
}

export function machineDirectory(nico: NicoClient): Directory<Machine> {
  return {
    byIds: (ids) => nico.machines(ids),
    async byMac(macAddress) {
      try {
        const { machineIngestionState: state } = await nico.call("determineMachineIngestionState", { macAddress });
        const { NotDiscovered, WaitingForIngestion, IngestionMachineNotCreated } = forge.MachineIngestionState;
        const noMachine = [NotDiscovered, WaitingForIngestion, IngestionMachineNotCreated].includes(state);
        return { ids: noMachine ? [] : undefined, explored: state !== NotDiscovered };
      } catch (error) {
        // A BMC that moved to a new address has two reports, and then this call has no answer.
        if (failedWith(error, Code.Internal, /more than one explored/i)) return { ids: [], inconclusive: true };
        throw error;
      }
    },
    ids: (filter) => nico.machineIds({ ...filter, includePredictedHost: true }),
    linked: () => nico.linkedMachines(),
    linksByMac: true,
    ownerOf: (port) => port.machineId,
  };
}

function expectedMachines(nico: NicoClient): ExpectedList {
  return {
    longestPassword: 20,
    async get(bmcMacAddress) {
      const record = await nico.call("getExpectedMachine", { bmcMacAddress });
      return { ...record, serial: record.chassisSerialNumber };
    },
    add: (fields, expectation) =>
      nico.call("addExpectedMachine", {
        ...fields,
        ...machineFields(expectation.nico),
        id: recordId(expectation),
        chassisSerialNumber: expectation.serial,
        metadata: metadataOf(nameForNico(expectation.name), expectation),
        // Otherwise NICo powers the tray on, unpaced, as soon as it sees it. It cannot be paused later.
        defaultPauseIngestionAndPoweron: true,
      }),
  };
}
