import type { NicoClient } from "../../nico/client.ts";
import { forge } from "../../nico/wire.ts";
import { deviceImplementation } from "../devices/driver.ts";
import { type DeviceKind, installedParts } from "../devices/kind.ts";
import { metadataOf, nameForNico, recordId } from "../expected-fields.ts";
import { isJsonManifest } from "../firmware-manifest.ts";

export const nvswitch = deviceImplementation("nvswitch", switches);

const PARTS = new Map([
  ["bmc", forge.NvSwitchComponent.BMC],
  ["cpld", forge.NvSwitchComponent.CPLD],
  ["bios", forge.NvSwitchComponent.BIOS],
  ["nvos", forge.NvSwitchComponent.NVOS],
]);

function switches(nico: NicoClient): DeviceKind {
  return {
    type: "nvswitch",
    noun: "switch",
    creationSetting: "create_switches",
    directory: {
      byIds: (ids) => nico.switches(ids),
      async byMac(bmcMac) {
        const ids = await nico.switchIds({ bmcMac });
        // The Core of May 2026 never finds a switch by its BMC's MAC.
        return { ids, inconclusive: ids.length === 0 };
      },
      ids: (filter) => nico.switchIds(filter),
      linked: () => nico.linkedSwitches(),
      linksByMac: true,
      needsRecord: true,
      ownerOf: (port) => port.switchId,
    },
    expected: {
      longestPassword: 16,
      async get(bmcMacAddress) {
        const record = await nico.call("getExpectedSwitch", { bmcMacAddress });
        return { ...record, serial: record.switchSerialNumber };
      },
      add(fields, expectation) {
        const { serial, name, nvos } = expectation;
        return nico.call("addExpectedSwitch", {
          ...fields,
          expectedSwitchId: recordId(expectation),
          switchSerialNumber: serial,
          metadata: metadataOf(nameForNico(name), expectation),
          nvosMacAddresses: nvos?.macs,
          nvosUsername: nvos?.user,
          nvosPassword: nvos?.password,
          nvosIpAddress: expectation.nico?.nvos_ip_address,
        });
      },
    },

    usage:
      "A switch's firmware is one bundle: give {bundle}, or the same bundle name for any of bmc, cpld, bios and nvos. " +
      "Beside a manifest, each of those parts takes its own version",
    hasParts(versions) {
      const parts = Object.keys(versions);
      return parts.length > 0 && parts.every((part) => part === "bundle" || PARTS.has(part));
    },
    wantedVersion(versions) {
      const [bundle, ...others] = new Set(Object.values(versions));
      return others.length === 0 ? bundle : undefined;
    },
    updateTarget(id, versions, manifest) {
      // No parts means all that the bundle has, in its own order. Only RMS with a file name would then update nothing.
      const every = manifest === undefined || isJsonManifest(manifest) ? [] : [...PARTS.values()];
      const named = [...PARTS].filter(([part]) => part in versions).map(([, code]) => code);
      const components = "bundle" in versions ? every : named;
      return { case: "switches", value: { switchIds: { ids: [{ id }] }, components } };
    },
    installed: (endpoint) => installedParts(endpoint, ["bundle", ...PARTS.keys()]),
  };
}
