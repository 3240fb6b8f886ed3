// The calls that are timed. None changes a component's power: the only command is On, to what is on already.
import { present } from "../../shared/managers/locator.ts";
import { asIds } from "../../shared/nico/client.ts";
import { NicoError } from "../../shared/nico/errors.ts";
import type { Machine } from "../../shared/nico/records.ts";
import { common } from "../../shared/nico/wire.ts";
import { invalid } from "../../shared/platform/errors.ts";
import { withReport } from "../checks/machines.ts";
import type { Site } from "../site.ts";

export type Call = () => Promise<unknown>;

export async function databaseReads(site: Site): Promise<Record<string, Call>> {
  const { flow } = site;
  const [{ id, bmcIp }, hosts] = [await site.host(), await site.hosts()];
  const all = `${hosts.length} hosts`;
  return {
    Version: () => flow.version(),
    "FindMachineIds, by alert": () => flow.machineIds({ onlyWithHealthAlert: "hardware-health.tray-leak-detection" }),
    "FindMachinesByIds, 1 host": () => flow.machines([id]),
    [`FindMachinesByIds, ${all}`]: () => flow.machines(hosts.map((host) => host.id)),
    "FindExploredEndpointsByIds, 1 host": () => flow.endpoints([bmcIp]),
    [`FindExploredEndpointsByIds, ${all}`]: () => flow.endpoints(present(hosts.map((host) => host.bmcIp))),
    "GetPowerOptions, 1 host": () => flow.desiredPower([id]),
    "FindInterfaces, by address": () => flow.interfaceAt(bmcIp),
    GetAllExpectedMachinesLinked: () => flow.linkedMachines(),
  };
}

export async function hardwareCalls(site: Site): Promise<Record<string, Call>> {
  const { flow } = site;
  const [host, device, shelf] = [await site.host(), await site.switch(), await site.shelf()];
  const [running] = await runningHosts(site);
  for (const { bmcIp } of [device, shelf]) {
    if ((await flow.refreshEndpoint(bmcIp)).power !== "on") throw invalid(`rack: ${bmcIp} must be on`);
  }
  const switches = { case: "switchIds", value: { ids: asIds([device.id]) } } as const;
  const shelves = { case: "powerShelfIds", value: { ids: asIds([shelf.id]) } } as const;
  const on = { action: common.SystemPowerControl.ON, bypassStateController: true };
  return {
    "A health report, inserted and removed": () => withReport(site, host.id, {}, async () => {}),
    "GetComponentFirmwareStatus, 1 switch": () => flow.call("getComponentFirmwareStatus", { target: switches }),
    "RefreshEndpointReport, a tray": liveRead(site, host.bmcIp),
    "RefreshEndpointReport, a switch": liveRead(site, device.bmcIp),
    "RefreshEndpointReport, a shelf": liveRead(site, shelf.bmcIp),
    AdminPowerControl: powerOn(site, running),
    "ComponentPowerControl, a switch": () => flow.call("componentPowerControl", { target: switches, ...on }),
    "ComponentPowerControl, a shelf": () => flow.call("componentPowerControl", { target: shelves, ...on }),
  };
}

/** A read that the BMC failed is still an OK call, so it is made a failure here. */
export function liveRead({ flow }: Site, address: string): Call {
  return async () => {
    const { error } = await flow.refreshEndpoint(address);
    if (error) throw new Error(error);
  };
}

export async function runningHosts(site: Site): Promise<[Machine, ...Machine[]]> {
  const running: Machine[] = [];
  for (const host of await site.hosts()) {
    if (host.bmcIp && (await site.flow.refreshEndpoint(host.bmcIp)).power === "on") running.push(host);
  }
  const [first, ...others] = running;
  if (!first) throw invalid("rack: none of its hosts is on");
  return [first, ...others];
}

/** A BMC that refuses to go where it is has still had the whole round trip. */
export function powerOn({ flow }: Site, { id }: Machine): Call {
  return () =>
    flow.call("adminPowerControl", { machineId: id }).catch((error) => {
      if (!(error instanceof NicoError && error.code === "power_rejected")) throw error;
    });
}
