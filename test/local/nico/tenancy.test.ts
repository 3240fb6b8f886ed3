import { Code, createClient } from "@connectrpc/connect";
import { describe, expect, test } from "vitest";
import { OS_IMAGE_ID, type SimulatorOptions } from "../../../local/nico/index.ts";
import { Forge, SyncState, TenantState } from "../../../shared/nico/wire-forge.ts";
import { failureOf, HOUR, MINUTE, openSite } from "./fixture.ts";

const uuid = (digit: number) => ({ value: `${digit}0000000-0000-4000-8000-000000000000` });
const [VPC, SEGMENT, INSTANCE] = [uuid(1), uuid(2), uuid(3)];

async function openTenant(prefix = "172.20.0.0/24", options: Partial<SimulatorOptions> = {}) {
  const site = await openSite("in process", options);
  const agent = createClient(Forge, site.simulator.transport("siteAgent"));
  await agent.createVpc({ id: VPC, tenantOrganizationId: "acme" });
  await agent.createNetworkSegment({ id: SEGMENT, vpcId: VPC, name: "main", prefixes: [{ prefix }] });
  const trays = site.ofType("compute");
  const request = (tray: number, instanceId = INSTANCE) => ({
    instanceId,
    machineId: { id: trays[tray]?.nicoId ?? "" },
    config: {
      tenant: { tenantOrganizationId: "acme" },
      os: { variant: { case: "osImageId" as const, value: { value: OS_IMAGE_ID } }, userData: "#cloud-config" },
      network: { interfaces: [{ networkSegmentId: SEGMENT }] },
    },
  });
  const instance = async () => (await agent.findInstancesByIds({ instanceIds: [INSTANCE] })).instances[0];
  return { ...site, agent, trays, request, instance };
}

async function expectFailure(call: Promise<unknown>, code: Code, words: RegExp) {
  expect(await failureOf(call)).toMatchObject({ code, rawMessage: expect.stringMatching(words) });
}

describe("the simulator's tenant provisioning", () => {
  test("is closed to Flow, and a VPC's creation to the administrator too", async () => {
    const { simulator } = await openTenant();
    const [flow, admin] = [simulator.transport("flow"), simulator.transport("admin")];
    await expectFailure(createClient(Forge, flow).findVpcsByIds({ vpcIds: [VPC] }), Code.PermissionDenied, /403/);
    await expectFailure(createClient(Forge, admin).createVpc({}), Code.PermissionDenied, /403/);
  });

  test("never takes a VPC's id twice, and deletes one that still has segments", async () => {
    const { agent, simulator } = await openTenant();
    await agent.deleteVpc({ id: VPC });
    expect(simulator.tenantTruth()).toMatchObject({ vpcs: [], segments: [{ name: "main" }] });
    await expectFailure(agent.deleteVpc({ id: VPC }), Code.NotFound, /vpc not found/);
    await expectFailure(agent.createVpc({ id: VPC }), Code.Internal, /duplicate key/);
  });

  test.each([
    ["172.20.0.128/25", /overlaps/],
    ["172.20.0.0/16", /overlaps/],
    ["10.0.0.0/24", /site fabric prefixes/],
    ["172.21.0.0/31", /not allowed for tenant/],
  ])("refuses the prefix %s", async (prefix, words) => {
    const { agent } = await openTenant();
    await expectFailure(agent.createNetworkSegment({ prefixes: [{ prefix }] }), Code.InvalidArgument, words);
  });

  test("takes an instance through its life, and refuses repeats on the way", async () => {
    const { agent, clock, request, instance, ofType, simulator } = await openTenant();
    await expectFailure(agent.allocateInstance(request(0)), Code.InvalidArgument, /not yet ready/);
    clock.skip(MINUTE);
    await agent.allocateInstance(request(0));
    await expectFailure(agent.allocateInstance(request(0)), Code.InvalidArgument, /already used/);
    clock.skip(HOUR);
    await expectFailure(agent.allocateInstance(request(0)), Code.InvalidArgument, /given machine state/);
    await expectFailure(agent.deleteNetworkSegment({ id: SEGMENT }), Code.InvalidArgument, /can't be deleted/);
    expect(await instance()).toMatchObject({
      config: { os: { userData: "#cloud-config" } },
      status: { tenant: { state: TenantState.READY }, network: { interfaces: [{ addresses: ["172.20.0.1"] }] } },
    });

    await agent.releaseInstance({ id: INSTANCE });
    clock.skip(3 * MINUTE);
    expect(await instance()).toBeUndefined();
    expect(ofType("compute")[0]?.nicoState).toMatch(/^WaitingForCleanup/);
    await agent.deleteNetworkSegment({ id: SEGMENT });
    clock.skip(HOUR);
    expect(ofType("compute")[0]).toMatchObject({ nicoState: "Ready", tenant: false });
    expect(simulator.tenantTruth()).toMatchObject({ segments: [], instances: [] });
  });

  test("allocates all of a batch or none", async () => {
    const { agent, clock, request, simulator } = await openTenant("172.20.0.0/30");
    clock.skip(MINUTE);
    const instanceRequests = [request(0), request(1, uuid(4)), request(2, uuid(5))];
    await expectFailure(agent.allocateInstances({ instanceRequests }), Code.ResourceExhausted, /No IP/);
    expect(simulator.tenantTruth().instances).toEqual([]);
  });

  test.each([
    ["tenant_reply_lost", 1],
    ["tenant_request_lost", 0],
  ])("under %s the caller learns nothing", async (fault, made) => {
    const site = await openTenant();
    site.clock.skip(MINUTE);
    site.fault(fault);
    await expectFailure(site.agent.allocateInstance(site.request(0)), Code.Internal, /Stream closed/);
    expect(site.simulator.tenantTruth().instances).toHaveLength(made);
  });
});

describe("NVLink and DPUs", () => {
  const PARTITION = uuid(4);

  async function joining(options: Partial<SimulatorOptions>, deviceInstance = 0) {
    const site = await openTenant(undefined, options);
    const config = { tenantOrganizationId: "acme", metadata: { name: "ours" } };
    await site.agent.createNVLinkLogicalPartition({ id: PARTITION, config });
    site.clock.skip(MINUTE);
    const bare = site.request(0);
    const nvlink = { gpuConfigs: [{ deviceInstance, logicalPartitionId: PARTITION }] };
    await site.agent.allocateInstance({ ...bare, config: { ...bare.config, nvlink } });
    const detach = () => site.agent.updateInstanceConfig({ ...bare, metadata: { name: "bare" } });
    return { ...site, detach };
  }

  test("an update without the partition detaches a ready instance, and only then can the partition go", async () => {
    const { agent, clock, detach } = await joining({});
    await expectFailure(detach(), Code.InvalidArgument, /not Ready yet/);
    clock.skip(HOUR);
    await expectFailure(agent.deleteNVLinkLogicalPartition({ id: PARTITION }), Code.InvalidArgument, /referenced/);
    await detach();
    await agent.deleteNVLinkLogicalPartition({ id: PARTITION });
    clock.skip(2 * MINUTE);
    expect((await agent.findNVLinkLogicalPartitionsByIds({ partitionIds: [PARTITION] })).partitions).toEqual([]);
  });

  test.each([
    ["the site does not manage NVLink", false, 0],
    ["the host has no such GPU", true, 4],
  ])("an instance with a partition never boots if %s", async (_, nvlink, gpu) => {
    const { clock, instance } = await joining({ nvlink }, gpu);
    clock.skip(HOUR);
    expect((await instance())?.status).toMatchObject({
      tenant: { state: TenantState.PROVISIONING },
      nvlink: { configsSynced: SyncState.PENDING },
    });
  });

  test("a host without a DPU refuses listed interfaces", async () => {
    const { agent, clock, fault, request } = await openTenant();
    fault("no_dpu", "gpu1");
    clock.skip(MINUTE);
    await expectFailure(agent.allocateInstance(request(0)), Code.InvalidArgument, /zero-DPU host/);
  });
});
