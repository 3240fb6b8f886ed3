import type { NicoClient } from "../../nico/client.ts";
import { forge } from "../../nico/wire.ts";
import { deviceImplementation } from "../devices/driver.ts";
import { type DeviceKind, installedParts } from "../devices/kind.ts";
import { metadataOf, recordId } from "../expected-fields.ts";

export const powershelf = deviceImplementation("powershelf", shelves);

function shelves(nico: NicoClient): DeviceKind {
  return {
    type: "powershelf",
    noun: "power shelf",
    creationSetting: "create_power_shelves",
    directory: {
      byIds: (ids) => nico.shelves(ids),
      byMac: async (bmcMac) => ({ ids: await nico.shelfIds({ bmcMac }) }),
      ids: (filter) => nico.shelfIds(filter),
      linked: () => nico.linkedShelves(),
      linksByMac: false,
      needsRecord: true,
      ownerOf: (port) => port.shelfId,
    },
    expected: {
      longestPassword: 255,
      async get(bmcMacAddress) {
        const record = await nico.call("getExpectedPowerShelf", { bmcMacAddress });
        return { ...record, serial: record.shelfSerialNumber };
      },
      // NICo links a shelf to its expected record only if the name is the serial.
      add: (fields, expectation) =>
        nico.call("addExpectedPowerShelf", {
          ...fields,
          expectedPowerShelfId: recordId(expectation),
          shelfSerialNumber: expectation.serial,
          metadata: metadataOf(expectation.serial, expectation),
        }),
    },

    usage:
      "A power shelf's firmware is given as {pmc}. NICo reports on no other part's update, so none could be confirmed",
    hasParts: (versions) => Object.keys(versions).join() === "pmc",
    wantedVersion: ({ pmc }) => pmc,
    // An empty list of parts would update nothing, and still succeed.
    updateTarget: (id) => ({
      case: "powerShelves",
      value: { powerShelfIds: { ids: [{ id }] }, components: [forge.PowerShelfComponent.PMC] },
    }),
    installed: (endpoint) => installedParts(endpoint, ["pmc", "psu"]),
  };
}
