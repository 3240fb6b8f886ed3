// The explorer's reports, which are the only proof of power, and the ingestion gate.

import assert from "node:assert/strict";
import { Code } from "@connectrpc/connect";
import type { Endpoint } from "../../shared/nico/records.ts";
import { forge } from "../../shared/nico/wire.ts";
import { type Check, changing, errorOf, eventually, NOWHERE, reading, refused } from "../check.ts";
import type { Site } from "../site.ts";
import { needed } from "../site.ts";

export async function storedReport({ flow }: Site, address: string): Promise<Endpoint> {
  const [endpoint] = await flow.endpoints([address]);
  assert.ok(endpoint, `NICo has no report of ${address}`);
  return endpoint;
}

/** Waits out a read of NICo's own that is in the way. */
export const freshReport = (site: Site, address: string): Promise<Endpoint> =>
  eventually(site, () => site.flow.refreshEndpoint(address));

const stateOf = async ({ flow }: Site, macAddress: string): Promise<forge.MachineIngestionState> =>
  (await flow.call("determineMachineIngestionState", { macAddress })).machineIngestionState;

export const explorationChecks: Check[] = [
  ...(["host", "switch", "shelf"] as const).map((kind) =>
    reading(`A ${kind}'s report has its power, a version with a time, and a serial`, async (site) => {
      const { power, revision, writtenAt, serial } = await storedReport(site, (await site[kind]()).bmcIp);
      assert.ok(power, "The report shows no power state");
      assert.ok(revision > 0 && writtenAt && writtenAt < Date.now() + 60_000);
      assert.ok(serial);
    }),
  ),

  reading("A host's report has a lower-case vendor and a model", async (site) => {
    const endpointIds = [(await site.host()).bmcIp];
    const [endpoint] = (await site.flow.call("findExploredEndpointsByIds", { endpointIds })).endpoints;
    assert.match(endpoint?.report?.vendor ?? "", /^[a-z]+$/);
    assert.ok(endpoint?.report?.systems[0]?.model);
  }),

  reading("An ingested host has completed its pre-ingestion", async (site) => {
    const endpointIds = [(await site.host()).bmcIp];
    const [endpoint] = (await site.flow.call("findExploredEndpointsByIds", { endpointIds })).endpoints;
    assert.equal(endpoint?.preingestionState, "Complete");
  }),

  reading("FindExploredEndpointsByIds calls a malformed address INTERNAL", ({ flow }) =>
    refused(flow.call("findExploredEndpointsByIds", { endpointIds: ["nope"] }), Code.Internal, /unable to parse/),
  ),

  reading("DetermineMachineIngestionState knows a host by its BMC's MAC, in either case", async (site) => {
    const { bmcMac } = await site.host();
    assert.equal(await stateOf(site, bmcMac), forge.MachineIngestionState.IngestionMachineCreated);
    assert.equal(await stateOf(site, bmcMac.toUpperCase()), forge.MachineIngestionState.IngestionMachineCreated);
  }),

  reading("DetermineMachineIngestionState answers NotDiscovered for an unknown MAC", async (site) => {
    assert.equal(await stateOf(site, NOWHERE.mac), forge.MachineIngestionState.NotDiscovered);
  }),

  reading("DetermineMachineIngestionState needs a well-formed MAC, and takes no address instead", async (site) => {
    const byAddress = site.flow.call("determineMachineIngestionState", { ipAddress: (await site.host()).bmcIp });
    await refused(byAddress, Code.InvalidArgument, /no mac address/);
    await refused(stateOf(site, "nope"), Code.Internal, /unable to parse/);
  }),

  changing("RefreshEndpointReport reads the BMC now, and stores what it returns", async (site) => {
    const { bmcIp } = await site.host();
    const before = await storedReport(site, bmcIp);
    const fresh = await freshReport(site, bmcIp);
    assert.equal(fresh.error, undefined);
    assert.ok(fresh.revision > before.revision && fresh.power);
    assert.ok((await storedReport(site, bmcIp)).revision >= fresh.revision);
  }),

  changing("Of two fresh reads of one BMC at once, one is refused as busy", async (site) => {
    const { bmcIp } = await site.host();
    const errors = await Promise.all([1, 2].map(() => errorOf(site.flow.refreshEndpoint(bmcIp))));
    const busy = needed(errors.find(Boolean), "The first read ended before the second began");
    assert.ok(busy.status === Code.AlreadyExists || busy.status === Code.FailedPrecondition, busy.message);
  }),

  changing("Asking to read an unknown address is NOT_FOUND", async ({ flow }) => {
    await refused(flow.refreshEndpoint(NOWHERE.ip), Code.NotFound, /explored_endpoint not found/);
    await refused(flow.call("reExploreEndpoint", { ipAddress: NOWHERE.ip }), Code.NotFound, /not found/);
  }),

  changing("ReExploreEndpoint has the explorer write a newer report, and clear the request", async (site) => {
    const { bmcIp: ipAddress } = await site.host();
    const before = await storedReport(site, ipAddress);
    await site.flow.call("reExploreEndpoint", { ipAddress });
    await eventually(site, async () => {
      const { revision, explorationRequested } = await storedReport(site, ipAddress);
      assert.ok(revision > before.revision && !explorationRequested, "The explorer has not answered the request");
    });
  }),

  changing("AllowIngestionAndPowerOn is harmless on an ingested host", async (site) => {
    const { id, bmcMac: macAddress } = await site.host();
    await site.flow.call("allowIngestionAndPowerOn", { macAddress });
    assert.equal((await site.flow.machines([id]))[0]?.state, "Ready");
  }),

  changing("AllowIngestionAndPowerOn is NOT_FOUND until the BMC has been explored", ({ flow }) =>
    refused(flow.call("allowIngestionAndPowerOn", { macAddress: NOWHERE.mac }), Code.NotFound),
  ),
];
