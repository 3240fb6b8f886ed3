import { isIP } from "node:net";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { forge } from "../../../shared/nico/wire.ts";
import { readBmc } from "../site/hardware.ts";
import { parseMac, versionText } from "../site/ids.ts";
import type { Device, Endpoint } from "../site/model.ts";
import type { Site } from "../site/site.ts";
import { checkCount, checkIp, internal, invalid, notFound } from "./arguments.ts";
import { type Context, FLOW_AND_ADMIN, type Rpcs } from "./call.ts";
import { endpointView, idMessage } from "./views.ts";

const ID_FIELD = { compute: "machineId", nvswitch: "switchId", powershelf: "powerShelfId" } as const;

function requireEndpoint({ site, call }: Context, ip: string): [Device, Endpoint] {
  checkIp(ip);
  const device = site.byIp.get(ip);
  if (!device?.endpoint) throw notFound("explored_endpoint", ip);
  call.macs.push(device.mac);
  return [device, device.endpoint];
}

/** The gate goes by MAC alone, and looks for it inside the reports, so the BMC must have been read once. */
function exploredByMac({ site, call }: Context, { macAddress }: forge.BmcEndpointRequest): Device | undefined {
  if (macAddress === undefined) throw invalid("No MAC address suplied");
  const mac = parseMac(macAddress);
  if (!mac) throw internal(`Unable to parse string into Mac Address: ${macAddress}`);
  call.macs.push(mac);
  const device = site.byMac.get(mac);
  return device?.endpoint?.reading ? device : undefined;
}

function staleVersion(ip: string): ConnectError {
  return new ConnectError(`explored_endpoint ${ip} did not have the expected version`, Code.FailedPrecondition);
}

function interfacesOf(
  site: Site,
  device: Device,
): (MessageInitShape<typeof forge.MachineInterfaceSchema> & { address: string[] })[] {
  if (!device.leased) return [];
  const owner = { [ID_FIELD[device.type]]: idMessage(device.record?.id) };
  const { BMC, DATA } = forge.InterfaceType;
  // A flat Core links only a switch's NVOS interfaces to it.
  const bmcOwner = device.nvos && site.config.core === "flat" ? {} : owner;
  const ports = [{ ...bmcOwner, macAddress: device.mac.toUpperCase(), address: [device.ip], interfaceType: BMC }];
  const { nvos, record } = device;
  if (nvos && record) {
    ports.push({ ...owner, macAddress: nvos.mac.toUpperCase(), address: [nvos.ip], interfaceType: DATA });
  }
  return ports;
}

export const explorationRpcs: Rpcs = {
  findExploredEndpointsByIds: {
    allow: FLOW_AND_ADMIN,
    handle({ endpointIds }, { site, call }) {
      endpointIds.forEach(checkIp);
      checkCount(endpointIds);
      const endpoints = [...new Set(endpointIds)].sort().flatMap((ip) => {
        const device = site.byIp.get(ip);
        if (!device?.endpoint) return [];
        call.macs.push(device.mac);
        return [endpointView(site, device, device.endpoint)];
      });
      return { endpoints };
    },
  },

  reExploreEndpoint: {
    allow: FLOW_AND_ADMIN,
    handle({ ipAddress, ifVersionMatch }, context) {
      const [device, { version, writtenAt }] = requireEndpoint(context, ipAddress);
      if (ifVersionMatch && ifVersionMatch !== versionText(version, writtenAt)) throw staleVersion(ipAddress);
      context.site.explorer.request(device);
      return {};
    },
  },

  refreshEndpointReport: {
    allow: FLOW_AND_ADMIN,
    takes: "freshRead",
    bmcs: ({ ipAddress }, site) => [site.byIp.get(ipAddress)],
    begin({ ipAddress }, context) {
      const { site } = context;
      const [device, endpoint] = requireEndpoint(context, ipAddress);
      if (endpoint.refreshing) {
        throw new ConnectError(`Endpoint refresh already in progress for ${ipAddress}`, Code.AlreadyExists);
      }
      endpoint.refreshing = true;
      const { version } = endpoint;
      // Sampled now, so the answer is as old as the read is slow.
      const result = readBmc(site, device);
      return () => {
        endpoint.refreshing = false;
        const overtaken = device.endpoint !== endpoint || endpoint.version !== version;
        if (overtaken || device.flags.has("refresh_loses_race")) throw staleVersion(ipAddress);
        return endpointView(site, device, site.explorer.store(device, result));
      };
    },
  },

  allowIngestionAndPowerOn: {
    allow: FLOW_AND_ADMIN,
    handle(request, context) {
      const device = exploredByMac(context, request);
      if (!device?.endpoint) throw notFound("ExploredEndpoint", request.macAddress ?? "");
      device.endpoint.paused = false;
      context.site.ingestion.nominate(device);
      context.site.changed(device);
      return {};
    },
  },

  determineMachineIngestionState: {
    allow: FLOW_AND_ADMIN,
    handle(request, context) {
      const device = exploredByMac(context, request);
      const states = forge.MachineIngestionState;
      if (!device) return { machineIngestionState: states.NotDiscovered };
      if (device.host) return { machineIngestionState: states.IngestionMachineCreated };
      const accepted = device.type === "compute" && device.endpoint?.accepted;
      return { machineIngestionState: accepted ? states.IngestionMachineNotCreated : states.WaitingForIngestion };
    },
  },

  findInterfaces: {
    allow: FLOW_AND_ADMIN,
    handle({ id, ip }, { site }) {
      // No reply in this subset of the API carries an interface's id, so none can be known.
      if (id) throw notFound("machine_interface", id.value);
      if (ip === undefined)
        return { interfaces: [...site.byMac.values()].flatMap((device) => interfacesOf(site, device)) };
      if (!isIP(ip)) throw internal("Could not marshall an IP from the request");
      const device = site.byIp.get(ip) ?? [...site.byId.nvswitch.values()].find(({ nvos }) => nvos?.ip === ip);
      const interfaces = device ? interfacesOf(site, device).filter(({ address }) => address.includes(ip)) : [];
      if (interfaces.length === 0) throw internal(`No machine interface with IP ${ip} was found`);
      return { interfaces };
    },
  },
};
