// Limits, ids and errors that many calls share.

import assert from "node:assert/strict";
import { Code } from "@connectrpc/connect";
import { asIds } from "../../shared/nico/client.ts";
import { Forge } from "../../shared/nico/wire-forge.ts";
import { type Check, NOWHERE, reading, refused } from "../check.ts";
import type { Site } from "../site.ts";
import { needed } from "../site.ts";

const values = (ids: string[]): { value: string }[] => ids.map((value) => ({ value }));

/** Each look-up by id: an id that is nowhere, and the call. */
const LOOK_UPS: Record<string, [string, (site: Site, ids: string[]) => Promise<unknown[]>]> = {
  FindMachinesByIds: [
    NOWHERE.host,
    async ({ flow }, ids) => (await flow.call("findMachinesByIds", { machineIds: asIds(ids) })).machines,
  ],
  FindSwitchesByIds: [
    NOWHERE.switch,
    async ({ flow }, ids) => (await flow.call("findSwitchesByIds", { switchIds: asIds(ids) })).switches,
  ],
  FindPowerShelvesByIds: [
    NOWHERE.shelf,
    async ({ flow }, ids) => (await flow.call("findPowerShelvesByIds", { powerShelfIds: asIds(ids) })).powerShelves,
  ],
  FindRacksByIds: [
    NOWHERE.rack,
    async ({ flow }, ids) => (await flow.call("findRacksByIds", { rackIds: asIds(ids) })).racks,
  ],
  FindExploredEndpointsByIds: [
    NOWHERE.ip,
    async ({ flow }, endpointIds) => (await flow.call("findExploredEndpointsByIds", { endpointIds })).endpoints,
  ],
  FindVpcsByIds: [
    NOWHERE.uuid,
    async ({ privileged }, ids) => (await privileged.send(Forge.method.findVpcsByIds, { vpcIds: values(ids) })).vpcs,
  ],
  FindNetworkSegmentsByIds: [
    NOWHERE.uuid,
    async ({ privileged }, ids) =>
      (await privileged.send(Forge.method.findNetworkSegmentsByIds, { networkSegmentsIds: values(ids) }))
        .networkSegments,
  ],
  FindNVLinkLogicalPartitionsByIds: [
    NOWHERE.uuid,
    async ({ privileged }, ids) =>
      (await privileged.send(Forge.method.findNVLinkLogicalPartitionsByIds, { partitionIds: values(ids) })).partitions,
  ],
  FindInstancesByIds: [
    NOWHERE.uuid,
    async ({ privileged }, ids) =>
      (await privileged.send(Forge.method.findInstancesByIds, { instanceIds: values(ids) })).instances,
  ],
};

async function idLimit({ flow }: Site): Promise<number> {
  return needed((await flow.version()).config, "Core withholds its settings").maxFindByIds;
}

export const transportChecks: Check[] = [
  reading("Version answers a caller with no certificate", async (site) => {
    assert.match((await site.as("anonymous").call("version", {})).buildVersion, /\S/);
  }),

  reading("Version shows the site's settings only when asked to", async (site) => {
    assert.equal((await site.flow.call("version", {})).runtimeConfig, undefined);
    assert.ok((await idLimit(site)) > 0);
  }),

  reading("A call that Core lacks is denied, and not called unimplemented", async ({ flow }) => {
    const unknown = { ...Forge.method.findVpcsByIds, name: "FindWhatNoCoreHas" };
    await refused(flow.send(unknown, {}), Code.PermissionDenied);
  }),

  ...Object.entries(LOOK_UPS).flatMap(([rpc, [nowhere, find]]) => [
    reading(`${rpc} refuses an empty list`, (site) => refused(find(site, []), Code.InvalidArgument, /at least one ID/)),
    reading(`${rpc} takes as many ids as the limit, and leaves out those it does not know`, async (site) => {
      assert.deepEqual(await find(site, Array(await idLimit(site)).fill(nowhere)), []);
    }),
    reading(`${rpc} refuses one id more, counting repeats, and names the limit`, async (site) => {
      const limit = await idLimit(site);
      const words = new RegExp(`no more than ${limit} IDs`);
      await refused(find(site, Array(limit + 1).fill(nowhere)), Code.InvalidArgument, words);
    }),
  ]),

  reading("One malformed machine id fails the whole call as INTERNAL", async (site) => {
    const machineIds = asIds([(await site.host()).id, "fm100-malformed"]);
    await refused(site.flow.call("findMachinesByIds", { machineIds }), Code.Internal, /invalid machine id/);
  }),

  reading("A malformed switch or shelf id is INTERNAL, in a shelf's words", async ({ flow }) => {
    const ids = asIds(["malformed"]);
    await refused(flow.call("findSwitchesByIds", { switchIds: ids }), Code.Internal, /invalid power shelf id/);
    await refused(flow.call("findPowerShelvesByIds", { powerShelfIds: ids }), Code.Internal, /invalid power shelf id/);
  }),

  reading("A malformed UUID is INTERNAL", ({ privileged }) =>
    refused(privileged.send(Forge.method.findVpcsByIds, { vpcIds: values(["nope"]) }), Code.Internal, /invalid uuid/),
  ),

  reading("An empty machine id is merely unknown", async ({ flow }) => {
    assert.deepEqual((await flow.call("findMachinesByIds", { machineIds: [{ id: "" }] })).machines, []);
  }),
];
