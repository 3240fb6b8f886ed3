import { create } from "@bufbuild/protobuf";
import { WireType } from "@bufbuild/protobuf/wire";
import { describe, expect, it } from "vitest";
import {
  type InstanceConfig,
  InstanceInterfaceConfigSchema,
  InstanceNVLinkConfigSchema,
  InterfaceFunctionType,
} from "../../shared/nico/wire-forge.ts";
import { cluster, Site } from "./site.ts";

const labelled = (team: string) => cluster(1, { labels: { team } });
const undeclared = (no: number) => ({ no, wireType: WireType.LengthDelimited, data: new Uint8Array([2, 10, 0]) });
const updates = (site: Site) =>
  site.changesInNico().flatMap(({ rpc, outcome }) => (rpc === "UpdateInstanceConfig" ? outcome : []));

/** InfiniBand, a security group, DPU services, SPX, a keyset, a second interface and a partition. */
function attach(config: InstanceConfig, partition: string) {
  config.$unknown = [12, 22, 23, 25].map(undeclared);
  Object.assign(config.tenant ?? {}, { $unknown: [undeclared(8)] });
  const { interfaces = [] } = config.network ?? {};
  const { networkSegmentId } = interfaces[0] ?? {};
  interfaces.push(
    create(InstanceInterfaceConfigSchema, { functionType: InterfaceFunctionType.VIRTUAL, networkSegmentId }),
  );
  config.nvlink = create(InstanceNVLinkConfigSchema, { gpuConfigs: [{ logicalPartitionId: { value: partition } }] });
}

describe("an update in place", () => {
  it("keeps what others have attached, declared or not, and restores what is ours", async () => {
    const site = await Site.open();
    await site.apply(labelled("a"));
    const theirs = await site.foreignPartition();
    await site.edit((config) => attach(config, theirs));
    const { config } = await site.instance();
    await site.edit((changed) => Object.assign(changed.os ?? {}, { userData: "theirs" }));

    expect(await site.apply(labelled("b"))).toMatchObject({ state: "ready", drift: [] });
    const after = await site.instance();
    expect(after.config).toEqual(config);
    expect(after.config?.$unknown).toHaveLength(4);
    expect(after.metadata?.labels).toContainEqual(expect.objectContaining({ value: "b" }));
  });

  it("sends nothing when others have only attached", async () => {
    const site = await Site.open();
    await site.apply(labelled("a"));
    await site.edit((config) => Object.assign(config, { $unknown: [undeclared(12)] }));
    expect(await site.apply(labelled("a"))).toMatchObject({ state: "ready", drift: [] });
    expect(updates(site)).toEqual(["ok"]);
  });

  it("reads again when someone attaches between its read and its write", async () => {
    const site = await Site.open();
    await site.apply(labelled("a"));
    const { id, config, metadata } = await site.instance();
    site.kills = (call, moment) => {
      if (call !== "nico.UpdateInstanceConfig" || moment !== "before") return false;
      site.kills = () => false;
      void site.reconfigure({ id, metadata, config: config && { ...config, $unknown: [undeclared(12)] } });
      return false;
    };
    expect(await site.apply(labelled("b"))).toMatchObject({ state: "ready", drift: [] });
    expect(updates(site)).toEqual(["ok", "failed_precondition", "ok"]);
    expect((await site.instance()).config?.$unknown).toEqual([undeclared(12)]);
  });

  it("is sent once although its reply is lost", async () => {
    const site = await Site.open();
    await site.apply(labelled("a"));
    site.world.fault("tenant_reply_lost");
    expect(await site.apply(labelled("b"))).toMatchObject({ state: "ready", drift: [] });
    expect(updates(site)).toEqual(["reply_lost"]);
  });
});
