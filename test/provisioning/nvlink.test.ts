import { describe, expect, it } from "vitest";
import { Forge } from "../../shared/nico/wire-forge.ts";
import { setKey } from "../../shared/provisioning/set.ts";
import { MINUTE } from "../simulation/world.ts";
import { cluster, deployment, type Json, namesOf, network, Site, scheduler } from "./site.ts";

const joined = (site: Site) => site.truth().instances.map(({ partitionIds }) => partitionIds);
const allIn = (id: string | undefined) => Array(4).fill(id);
const partitionCalls = (site: Site) => site.world.simulator.calls().filter(({ rpc }) => rpc.includes("NVLink"));

/** Changes the site's `nvlink_config.enabled`. */
const manageNvlink = (site: Site, nvlink: boolean) =>
  Object.assign((site.world.simulator as Json).site.config, { nvlink });

describe("a network's NVLink partition", () => {
  it.each(["flat", "nested"] as const)("holds every GPU on it, and goes with the set, on a %s Core", async (core) => {
    const site = await Site.open({ core });
    const others = {
      more: scheduler(1),
      far: { ...network("172.21.0.0/24"), tenant: "zeta" },
      job: deployment({ hosts: "more", segment: "far/main" }),
    };
    await site.apply({ ...cluster(1), ...others });
    const set = await site.apply({ ...cluster(2), ...others });

    const [near, far] = ["net", "far"].map((name) => set.resources[name]?.outputs.nvlinkPartitionId);
    expect(set).toMatchObject({ state: "ready", drift: [] });
    expect(site.truth().partitions).toMatchObject([
      { id: near, tenant: "acme" },
      { id: far, tenant: "zeta" },
    ]);
    expect(joined(site)).toEqual([allIn(near), allIn(far), allIn(near)]);
    const { body } = await site.api("DELETE", "lab", undefined, { dryRun: "true" });
    expect(JSON.stringify(body.changes)).toContain(`Deletes the NVLink partition ${far}`);
    await site.destroy();
    await site.expectNothingLeft();
  });

  it.each([
    ["the site does not manage NVLink", { nvlink: false }, {}],
    ["the network declines it", {}, { nvlink: false }],
  ])("is not made when %s", async (_, options, declined) => {
    const site = await Site.open(options);
    const set = await site.apply({ ...cluster(2), net: { ...network(), ...declined } });
    expect(set).toMatchObject({ state: "ready", drift: [] });
    expect(joined(site)).toEqual([[], []]);
    expect((await site.destroy()).state).toBe("destroyed");
    expect(partitionCalls(site)).toEqual([]);
  });

  it("is declined only with consent to wipe, and asking for it changes nothing", async () => {
    const site = await Site.open();
    await site.apply(cluster(1));
    const saying = (nvlink: boolean) => site.put({ ...cluster(1), net: { ...network(), nvlink } });
    expect((await saying(false)).body.code).toBe("wipe_not_allowed");
    expect((await saying(true)).body.changes.flatMap(({ effects }: Json) => effects)).toEqual([]);
  });

  it("is named as the obstacle, and still deleted, once the site stops managing NVLink", async () => {
    const site = await Site.open();
    await site.put(cluster(1));
    while (site.truth().instances.length === 0) await site.pass(MINUTE);
    manageNvlink(site, false);
    expect((await site.settled()).error?.message).toContain("(NVLink is not applied)");
    expect((await site.destroy()).state).toBe("destroyed");
    await site.expectNothingLeft();
  });

  it("shows as drift the GPUs that NICo listed too late", async () => {
    const site = await Site.open({ nvlink: false });
    const [early] = namesOf(await site.apply(cluster(1)));
    manageNvlink(site, true);
    expect((await site.apply(cluster(2))).drift).toEqual([
      { resource: "app", kind: "unhealthy", message: `The GPUs of ${early} were not put in an NVLink partition` },
    ]);
  });

  it("is made again and rejoined after someone detached the GPUs and deleted it", async () => {
    const site = await Site.open();
    const id = { value: (await site.apply(cluster(1))).resources.net?.outputs.nvlinkPartitionId };
    await site.edit((config) => Object.assign(config, { nvlink: undefined }));
    await site.world.clock.run(site.agent.send(Forge.method.deleteNVLinkLogicalPartition, { id }));
    expect((await site.read()).drift).toMatchObject([{ resource: "net", kind: "missing" }, { kind: "changed" }]);

    const set = await site.apply(cluster(1));
    expect(set).toMatchObject({ state: "ready", drift: [] });
    expect(set.resources.net?.outputs.nvlinkPartitionId).not.toBe(id.value);
    expect(joined(site)).toEqual([allIn(site.truth().partitions[0]?.id)]);
  });
});

describe("a set that was stored before there were partitions", () => {
  it("is left as it runs, grows alike, and gets a partition when it is reinstalled", async () => {
    const site = await Site.open({ nvlink: false });
    await site.apply(cluster(1));
    const { store } = site.world.memory;
    const item: Json = await store.get(setKey("lab"));
    const { partitions: _, instances, ...rest } = item.value;
    const value = { ...rest, instances: instances.map(({ nvlinkGpus: _, ...instance }: Json) => instance) };
    await store.put({ ...item, schemaVersion: 1, value }, item.revision);
    expect(await store.get(setKey("lab"))).toMatchObject({ schemaVersion: 1 });
    manageNvlink(site, true);

    expect(await site.read()).toMatchObject({ state: "ready", drift: [] });
    expect((await site.put(cluster(1))).body.changed).toBe(false);
    const grown = await site.apply(cluster(2, { labels: { team: "a" } }));
    expect(grown).toMatchObject({ state: "ready", drift: [] });
    expect(joined(site)).toEqual([[], []]);

    await site.apply(cluster(2, { env: { ROUND: "2" } }), { allowWipe: namesOf(grown) });
    expect(joined(site)).toEqual(Array(2).fill(allIn(site.truth().partitions[0]?.id ?? "none")));
  });
});
