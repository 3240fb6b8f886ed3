// A host's desired power, and commands to its BMC.

import assert from "node:assert/strict";
import { Code } from "@connectrpc/connect";
import type { RequestOf } from "../../shared/nico/client.ts";
import { forge } from "../../shared/nico/wire.ts";
import { type Check, changing, errorOf, eventually, NOWHERE, reading, refused } from "../check.ts";
import { requireIdleRack } from "../idle-rack.ts";
import type { Site } from "../site.ts";
import { needed } from "../site.ts";
import { freshReport } from "./exploration.ts";
import { readHost, withReport } from "./machines.ts";

const Action = forge.AdminPowerControlRequest_SystemPowerControl;
const MAINTENANCE = { alerts: [{ id: "Maintenance", classifications: ["SuppressExternalAlerting"] }] };

type Command = RequestOf<"adminPowerControl">;

const command = ({ flow }: Site, request: Command): Promise<unknown> => flow.call("adminPowerControl", request);
const desire = ({ flow }: Site, id: string, powerState: forge.PowerState): Promise<unknown> =>
  flow.call("updatePowerOption", { machineId: { id }, powerState });

export function reaches(site: Site, address: string, power: "on" | "off"): Promise<void> {
  return eventually(site, async () => {
    const report = await site.flow.refreshEndpoint(address);
    assert.deepEqual([report.power, report.error], [power, undefined]);
  });
}

async function runningHost(site: Site): ReturnType<Site["host"]> {
  const host = await site.host();
  needed((await site.flow.desiredPower([host.id])).get(host.id) === "on", "The host's desired power is not On");
  needed((await freshReport(site, host.bmcIp)).power === "on", "The host is not on");
  return host;
}

/** Switches the host off by this command, and on again whatever happens. */
async function offAndOn(site: Site, off: Command, whileOff?: () => Promise<void>): Promise<void> {
  await requireIdleRack(site);
  const { id, bmcIp } = await runningHost(site);
  try {
    await command(site, off);
    await reaches(site, bmcIp, "off");
    await whileOff?.();
  } finally {
    await errorOf(command(site, { machineId: id, action: Action.On }));
    await reaches(site, bmcIp, "on");
  }
}

export const powerChecks: Check[] = [
  reading("GetPowerOptions has a row for a host, and none for a DPU or an unknown id", async (site) => {
    const { id, dpuIds } = await site.host();
    const machineId = [id, ...dpuIds, NOWHERE.host].map((each) => ({ id: each }));
    const { response } = await site.flow.call("getPowerOptions", { machineId });
    assert.deepEqual(
      response.map(({ hostId }) => hostId?.id),
      [id],
    );
  }),

  reading("GetPowerOptions takes an empty list for every host", async (site) => {
    const { id } = await site.host();
    assert.ok((await site.flow.call("getPowerOptions", {})).response.some(({ hostId }) => hostId?.id === id));
  }),

  changing("Desired Off is refused without a maintenance mark", async (site) => {
    const { id, health } = await runningHost(site);
    needed(!health?.alerts.some((alert) => alert.id === "Maintenance"), "The host is already in maintenance");
    try {
      await refused(desire(site, id, forge.PowerState.Off), Code.InvalidArgument, /must have a 'Maintenance'/);
    } finally {
      await errorOf(desire(site, id, forge.PowerState.On));
    }
  }),

  changing("Under a Merge mark desired Off is stored, and switches nothing off", async (site) => {
    const { id, bmcIp } = await runningHost(site);
    await withReport(site, id, MAINTENANCE, async () => {
      try {
        await desire(site, id, forge.PowerState.Off);
        assert.equal((await site.flow.desiredPower([id])).get(id), "off");
        assert.equal((await freshReport(site, bmcIp)).power, "on");
      } finally {
        await errorOf(desire(site, id, forge.PowerState.On));
      }
    });
    assert.equal((await site.flow.desiredPower([id])).get(id), "on");
  }),

  changing("Asking for the desired power that a host has already is refused as such", async (site) => {
    const { id } = await runningHost(site);
    await refused(desire(site, id, forge.PowerState.On), Code.InvalidArgument, /already set as/);
  }),

  changing("UpdatePowerOption answers alike for a DPU and an unknown host", async (site) => {
    for (const id of [NOWHERE.dpu, NOWHERE.host]) {
      await refused(desire(site, id, forge.PowerState.On), Code.InvalidArgument, /only host id/);
    }
  }),

  changing("AdminPowerControl refuses a request with no target, or a malformed id", async (site) => {
    await refused(command(site, {}), Code.InvalidArgument, /provide either machine_id/);
    await refused(command(site, { machineId: "malformed" }), Code.InvalidArgument, /is not valid/);
  }),

  changing("AdminPowerControl is NOT_FOUND for an unknown host or address", async (site) => {
    await refused(command(site, { machineId: NOWHERE.host }), Code.NotFound, /machine not found/);
    const bmcEndpointRequest = { ipAddress: NOWHERE.ip, macAddress: NOWHERE.mac };
    await refused(command(site, { bmcEndpointRequest }), Code.NotFound, /machine_interface not found/);
  }),

  changing("AdminPowerControl refuses an address that belongs to another MAC", async (site) => {
    const bmcEndpointRequest = { ipAddress: (await runningHost(site)).bmcIp, macAddress: NOWHERE.mac };
    await refused(command(site, { bmcEndpointRequest }), Code.InvalidArgument, /resolves to/);
  }),

  changing("ForceOff and On by id show in a fresh report, and leave desired power alone", async (site) => {
    const { id } = await site.host();
    await offAndOn(site, { machineId: id, action: Action.ForceOff }, async () => {
      assert.equal((await site.flow.desiredPower([id])).get(id), "on");
    });
  }),

  changing("The explorer bars tenants from a host that is off, and lifts that once it is on", async (site) => {
    const { id } = await site.host();
    const isBarred = (wanted: boolean): Promise<void> =>
      eventually(site, async () => {
        const alert = (await readHost(site, id)).health?.alerts.find((each) => each.id === "PoweredOff");
        assert.equal(alert?.classifications.includes("PreventAllocations") ?? false, wanted);
      });
    await offAndOn(site, { machineId: id, action: Action.ForceOff }, () => isBarred(true));
    await isBarred(false);
  }),

  changing("GracefulShutdown by address and MAC shows in a fresh report", async (site) => {
    const { bmcIp: ipAddress, bmcMac: macAddress } = await site.host();
    await offAndOn(site, { bmcEndpointRequest: { ipAddress, macAddress }, action: Action.GracefulShutdown });
  }),

  changing("On for a host that is on is accepted, or fails as the BMC's own answer", async (site) => {
    const { id, bmcIp } = await runningHost(site);
    const error = await errorOf(command(site, { machineId: id, action: Action.On }));
    assert.ok(!error || ["power_rejected", "bmc_error"].includes(error.code), error?.message);
    await reaches(site, bmcIp, "on");
  }),
];
