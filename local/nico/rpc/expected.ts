import { isIP } from "node:net";
import { Code, ConnectError } from "@connectrpc/connect";
import type { forge } from "../../../shared/nico/wire.ts";
import { parseMac, uuidFrom } from "../site/ids.ts";
import type { DeviceType, Expected } from "../site/model.ts";
import type { Site } from "../site/site.ts";
import { checkIp, internal, invalid, notFound, UUID_PATTERN } from "./arguments.ts";
import { type Context, EVERY_SERVICE, FLOW_AND_ADMIN, type Rpcs } from "./call.ts";
import { SITE_AGENT_AND_ADMIN } from "./tenant-arguments.ts";
import { idMessage } from "./views.ts";

const TABLES = {
  compute: { name: "expected_machine", passwordWidth: 20, duplicate: Code.FailedPrecondition },
  nvswitch: { name: "expected_switch", passwordWidth: 16, duplicate: Code.Internal },
  powershelf: { name: "expected_power_shelf", passwordWidth: 255, duplicate: Code.Internal },
} as const;

type Registration = forge.ExpectedMachine | forge.ExpectedSwitch | forge.ExpectedPowerShelf;
type Uuid = { value: string } | undefined;

function requireMac(text: string): string {
  const mac = parseMac(text);
  if (!mac) throw invalid(`MAC address ${text} is not valid`);
  return mac;
}

function requireUuid(type: DeviceType, id: string): string {
  if (!UUID_PATTERN.test(id)) throw invalid(`invalid ${TABLES[type].name} id`);
  return id.toLowerCase();
}

function copyMetadata(metadata: Expected["metadata"]): Expected["metadata"] {
  if (!metadata) return undefined;
  const { name, description, labels } = metadata;
  return { name, description, labels: labels.map(({ key, value }) => ({ key, value })) };
}

function register(
  { site, call }: Context,
  type: DeviceType,
  request: Registration,
  id: Uuid,
  own: Pick<Expected, "serial"> & Partial<Expected>,
): object {
  const table = TABLES[type];
  const mac = requireMac(request.bmcMacAddress);
  call.macs.push(mac);
  const expected: Expected = {
    id: id ? requireUuid(type, id.value) : uuidFrom(mac),
    mac,
    user: request.bmcUsername,
    password: request.bmcPassword,
    rackId: request.rackId?.id,
    ip: request.bmcIpAddress || undefined,
    metadata: copyMetadata(request.metadata),
    ...own,
  };
  if (expected.ip) checkIp(expected.ip);
  const columns: [string | undefined, number][] = [
    [expected.serial, 32],
    [expected.user, 16],
    [expected.password, table.passwordWidth],
    [expected.rackId, 64],
    [expected.nvos?.user, 64],
    [expected.nvos?.password, 64],
  ];
  for (const [value = "", width] of columns) {
    if ([...value].length > width)
      throw internal(`Database Error: value too long for type character varying(${width})`);
  }
  if (site.expected[type].has(mac)) {
    throw new ConnectError(
      `Duplicate MAC address for expected host BMC interface: ${mac.toUpperCase()}`,
      table.duplicate,
    );
  }
  if (id && withId(site, type, expected.id)) throw internal("Database Error: duplicate key value");

  site.expected[type].set(mac, expected);
  const device = site.byMac.get(mac);
  if (!device) return {};
  // A fixed address holds only for a BMC that has not asked for one yet.
  if (expected.ip && !device.leased && !site.byIp.has(expected.ip)) {
    site.byIp.delete(device.ip);
    device.ip = expected.ip;
    site.byIp.set(device.ip, device);
  }
  site.changed(device);
  return {};
}

function withId(site: Site, type: DeviceType, id: string): Expected | undefined {
  return [...site.expected[type].values()].find((expected) => expected.id === id);
}

function find({ site, call }: Context, type: DeviceType, mac: string, id: Uuid): Expected {
  if (!id && !mac) throw invalid("either id or bmc_mac_address must be provided");
  const expected = id ? withId(site, type, requireUuid(type, id.value)) : site.expected[type].get(requireMac(mac));
  if (!expected) throw notFound(TABLES[type].name, id?.value ?? mac);
  call.macs.push(expected.mac);
  return expected;
}

function remove(context: Context, type: DeviceType, mac: string, id: Uuid): object {
  context.site.expected[type].delete(find(context, type, mac, id).mac);
  return {};
}

/** The password is in it, in clear, as in NICo's reply. */
function sharedFields(expected: Expected): object {
  return {
    bmcMacAddress: expected.mac.toUpperCase(),
    bmcUsername: expected.user,
    bmcPassword: expected.password,
    bmcIpAddress: expected.ip,
    bmcRetainCredentials: expected.retainCredentials,
    rackId: idMessage(expected.rackId),
    metadata: copyMetadata(expected.metadata) ?? {},
  };
}

function linked<Row>(site: Site, type: DeviceType, row: (expected: Expected, recordId?: string) => Row): Row[] {
  const sorted = [...site.expected[type].values()].sort((a, b) => (a.mac < b.mac ? -1 : 1));
  return sorted.map((expected) => {
    const device = site.byMac.get(expected.mac);
    return {
      bmcMacAddress: expected.mac.toUpperCase(),
      exploredEndpointAddress: device?.endpoint && device.ip,
      ...row(expected, device?.type === type ? device.record?.id : undefined),
    };
  });
}

export const expectedRpcs: Rpcs = {
  addExpectedMachine: {
    allow: EVERY_SERVICE,
    handle(request, context) {
      const { chassisSerialNumber: serial, fallbackDpuSerialNumbers: dpuSerials, bmcMacAddress, skuId } = request;
      if (new Set(dpuSerials).size < dpuSerials.length) throw invalid("duplicate dpu serial number found");
      if (!/^[A-Za-z0-9_-]{4,64}$/.test(serial)) throw invalid("chassis serial is not formatted properly");
      if (!parseMac(bmcMacAddress)) throw internal(`Unable to parse string into Mac Address: ${bmcMacAddress}`);
      const paused = request.defaultPauseIngestionAndPoweron ?? false;
      const { hostNics, isDpfEnabled, dpuMode, hostLifecycleProfile } = request;
      if (hostNics.filter(({ primary }) => primary).length > 1) throw invalid("only one host_nic can be primary");
      return register(context, "compute", request, request.id, {
        ...{ serial, dpuSerials: [...dpuSerials], skuId, paused, retainCredentials: request.bmcRetainCredentials },
        hostSettings: structuredClone({ hostNics, isDpfEnabled, dpuMode, hostLifecycleProfile }),
      });
    },
  },

  addExpectedSwitch: {
    allow: EVERY_SERVICE,
    handle(request, context) {
      const { nvosUsername: user, nvosPassword: password, nvosIpAddress: ip } = request;
      const macs = request.nvosMacAddresses.map(requireMac);
      if (ip && macs.length !== 1) throw invalid("nvos_ip_address requires exactly one nvos_mac_addresses entry");
      if (ip && !isIP(ip)) throw invalid(`nvos_ip_address ${ip} is not valid`);
      return register(context, "nvswitch", request, request.expectedSwitchId, {
        serial: request.switchSerialNumber,
        retainCredentials: request.bmcRetainCredentials,
        nvos: { macs, user, password, ip },
      });
    },
  },

  addExpectedPowerShelf: {
    allow: EVERY_SERVICE,
    handle: (request, context) =>
      register(context, "powershelf", request, request.expectedPowerShelfId, {
        serial: request.shelfSerialNumber,
        retainCredentials: request.bmcRetainCredentials,
      }),
  },

  getExpectedMachine: {
    allow: FLOW_AND_ADMIN,
    handle({ bmcMacAddress, id }, context) {
      const expected = find(context, "compute", bmcMacAddress, id);
      return {
        ...sharedFields(expected),
        ...structuredClone(expected.hostSettings),
        id: { value: expected.id },
        chassisSerialNumber: expected.serial,
        fallbackDpuSerialNumbers: [...(expected.dpuSerials ?? [])],
        skuId: expected.skuId,
        defaultPauseIngestionAndPoweron: expected.paused,
      };
    },
  },

  getExpectedSwitch: {
    allow: FLOW_AND_ADMIN,
    handle({ bmcMacAddress, expectedSwitchId }, context) {
      const expected = find(context, "nvswitch", bmcMacAddress, expectedSwitchId);
      return {
        ...sharedFields(expected),
        expectedSwitchId: { value: expected.id },
        switchSerialNumber: expected.serial,
        nvosMacAddresses: expected.nvos?.macs.map((mac) => mac.toUpperCase()),
        nvosUsername: expected.nvos?.user,
        nvosPassword: expected.nvos?.password,
        nvosIpAddress: expected.nvos?.ip,
      };
    },
  },

  getExpectedPowerShelf: {
    allow: FLOW_AND_ADMIN,
    handle({ bmcMacAddress, expectedPowerShelfId }, context) {
      const expected = find(context, "powershelf", bmcMacAddress, expectedPowerShelfId);
      const { id: value, serial: shelfSerialNumber } = expected;
      return { ...sharedFields(expected), expectedPowerShelfId: { value }, shelfSerialNumber };
    },
  },

  deleteExpectedMachine: {
    allow: SITE_AGENT_AND_ADMIN,
    handle: ({ bmcMacAddress, id }, context) => remove(context, "compute", bmcMacAddress, id),
  },

  deleteExpectedSwitch: {
    allow: SITE_AGENT_AND_ADMIN,
    handle: ({ bmcMacAddress, expectedSwitchId: id }, context) => remove(context, "nvswitch", bmcMacAddress, id),
  },

  deleteExpectedPowerShelf: {
    allow: SITE_AGENT_AND_ADMIN,
    handle: ({ bmcMacAddress, expectedPowerShelfId: id }, context) => remove(context, "powershelf", bmcMacAddress, id),
  },

  getAllExpectedMachinesLinked: {
    allow: EVERY_SERVICE,
    handle: (_request, { site }) => ({
      expectedMachines: linked(site, "compute", ({ id, serial }, recordId) => ({
        expectedMachineId: { value: id },
        chassisSerialNumber: serial,
        machineId: idMessage(recordId),
      })),
    }),
  },

  getAllExpectedSwitchesLinked: {
    allow: EVERY_SERVICE,
    handle: (_request, { site }) => ({
      expectedSwitches: linked(site, "nvswitch", ({ id, serial, rackId }, recordId) => ({
        expectedSwitchId: { value: id },
        switchSerialNumber: serial,
        switchId: idMessage(recordId),
        rackId: idMessage(rackId),
      })),
    }),
  },

  getAllExpectedPowerShelvesLinked: {
    allow: EVERY_SERVICE,
    handle(_request, { site }) {
      // Joined on the shelf's name being the expected serial, and not on the MAC.
      const idsByName = new Map([...site.byId.powershelf].map(([id, shelf]) => [shelf.record?.name, id]));
      return {
        expectedPowerShelves: linked(site, "powershelf", ({ id, serial, rackId }) => ({
          expectedPowerShelfId: { value: id },
          shelfSerialNumber: serial,
          powerShelfId: idMessage(idsByName.get(serial)),
          rackId: idMessage(rackId),
        })),
      };
    },
  },
};
