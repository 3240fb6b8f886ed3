// A tenant's VPCs and segments. What the checks make is deleted at the end of the run.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Code } from "@connectrpc/connect";
import ipaddr from "ipaddr.js";
import { unlessNotFound } from "../../shared/nico/errors.ts";
import { Forge, type NetworkSegment, TenantState, type Vpc } from "../../shared/nico/wire-forge.ts";
import { type Check, changing, eventually, NOWHERE, refused } from "../check.ts";
import type { Site } from "../site.ts";
import { needed } from "../site.ts";

export const TENANT = "rackwright-conformance";
const { method } = Forge;

function createVpc(site: Site, value: string, name = TENANT): Promise<Vpc> {
  return site.siteAgent.send(method.createVpc, { id: { value }, tenantOrganizationId: TENANT, metadata: { name } });
}

const deleteVpc = ({ siteAgent }: Site, value: string): Promise<unknown> =>
  siteAgent.send(method.deleteVpc, { id: { value } });

async function vpc(site: Site, name = TENANT): Promise<string> {
  const [id, { siteAgent }] = [randomUUID(), site];
  site.afterwards(`The VPC ${id}`, () => unlessNotFound(siteAgent.send(method.deleteVpc, { id: { value: id } })));
  await createVpc(site, id, name);
  return id;
}

/** The `index`th /28 from the top of the site's first range, where others are least likely to have begun. */
async function prefixAt({ flow }: Site, index: number): Promise<{ prefix: string; gateway: string }> {
  const ranges = (await flow.version()).config?.siteFabricPrefixes;
  const range = needed(
    ranges?.find((each) => ipaddr.IPv4.isValidCIDR(each)),
    "The site names no IPv4 range for tenants",
  );
  const [a, b, c, last = 0] = ipaddr.IPv4.broadcastAddressFromCIDR(range).octets;
  const first = last - 15 - 16 * index;
  return { prefix: `${a}.${b}.${c}.${first}/28`, gateway: `${a}.${b}.${c}.${first + 1}` };
}

export const deleteSegment = ({ siteAgent }: Site, value: string): Promise<unknown> =>
  siteAgent.send(method.deleteNetworkSegment, { id: { value } });

async function findSegment({ siteAgent }: Site, value: string): Promise<NetworkSegment | undefined> {
  return (await siteAgent.send(method.findNetworkSegmentsByIds, { networkSegmentsIds: [{ value }] }))
    .networkSegments[0];
}

async function createSegment(site: Site, prefix: { prefix: string }, vpcId?: string): Promise<string> {
  const id = randomUUID();
  const request = { id: { value: id }, vpcId: { value: vpcId ?? (await site.fixture(vpc)) }, name: TENANT };
  site.afterwards(`The segment ${id}`, async () => {
    await unlessNotFound(deleteSegment(site, id));
    await eventually(site, async () => assert.equal(await findSegment(site, id), undefined, "It is still draining"));
  });
  await site.siteAgent.send(method.createNetworkSegment, { ...request, prefixes: [{ ...prefix, reserveFirst: 2 }] });
  return id;
}

const stateOf = (segment: NetworkSegment | undefined): TenantState | undefined =>
  segment?.status?.tenantState ?? segment?.state;

export async function readySegment(site: Site): Promise<string> {
  const id = await createSegment(site, await prefixAt(site, 0));
  await eventually(site, async () => assert.equal(stateOf(await findSegment(site, id)), TenantState.READY));
  return id;
}

export const networkChecks: Check[] = [
  changing("A VPC takes the caller's id, and has its VNI at once", async (site) => {
    const value = await site.fixture(vpc);
    const { vpcs } = await site.siteAgent.send(method.findVpcsByIds, { vpcIds: [{ value }] });
    assert.deepEqual([vpcs[0]?.id?.value, vpcs[0]?.tenantOrganizationId], [value, TENANT]);
    assert.ok(vpcs[0]?.status?.vni);
  }),

  changing("Creating a VPC again is a duplicate key, and not a success", async (site) => {
    await refused(createVpc(site, await site.fixture(vpc)), Code.Internal, /duplicate key/);
  }),

  changing("A name of one character is refused", (site) => refused(vpc(site, "x"), Code.InvalidArgument, /name/)),

  changing("A deleted VPC is gone at once, and its id cannot be used again", async (site) => {
    const value = await vpc(site);
    await deleteVpc(site, value);
    assert.deepEqual((await site.siteAgent.send(method.findVpcsByIds, { vpcIds: [{ value }] })).vpcs, []);
    await refused(deleteVpc(site, value), Code.NotFound, /vpc not found/);
    await refused(createVpc(site, value), Code.Internal, /duplicate key/);
  }),

  changing("A segment becomes ready by itself, with its prefix and an MTU of 9000", async (site) => {
    const segment = await findSegment(site, await site.fixture(readySegment));
    assert.equal(segment?.config?.prefixes[0]?.prefix, (await prefixAt(site, 0)).prefix);
    assert.equal(segment.config.mtu, 9000);
  }),

  changing("A prefix may not overlap another VPC's, or lie outside the site's ranges", async (site) => {
    await site.fixture(readySegment);
    await refused(createSegment(site, await prefixAt(site, 0), await vpc(site)), Code.InvalidArgument, /overlaps/);
    await refused(createSegment(site, { prefix: "192.0.2.0/28" }), Code.InvalidArgument, /site fabric prefixes/);
  }),

  changing("A segment in an unknown VPC is INTERNAL", async (site) => {
    await refused(createSegment(site, await prefixAt(site, 2), NOWHERE.uuid), Code.Internal, /VPC ID: .* not found/);
  }),

  changing("A deleted segment drains, takes a repeat meanwhile, and then is NOT_FOUND", async (site) => {
    const id = await createSegment(site, await prefixAt(site, 1));
    await deleteSegment(site, id);
    // On a fast site the drain can end between any two of these calls.
    assert.ok([TenantState.TERMINATING, undefined].includes(stateOf(await findSegment(site, id))));
    await unlessNotFound(deleteSegment(site, id));
    await eventually(site, async () => assert.equal(await findSegment(site, id), undefined, "It is still draining"));
    await refused(deleteSegment(site, id), Code.NotFound, /network segment not found/);
  }),
];
