import { describe, expect, it } from "vitest";
import { Forge } from "../../shared/nico/wire-forge.ts";
import { STATE_CHANGED } from "../../shared/provisioning/views.ts";
import { CALLER, HOUR, MINUTE } from "../simulation/world.ts";
import { cluster, deployment, filesIn, hostsOf, type Json, namesOf, network, Site, scheduler } from "./site.ts";

const k3sConfig = (userData?: string) => JSON.parse(filesIn(userData)["/etc/rancher/k3s/config.yaml"] ?? "");
const idsOf = (site: Site) => site.truth().instances.map(({ id }) => id);
const wipesOf = (preview: Json) => preview.changes.flatMap(({ wipes }: Json) => wipes.map(({ name }: Json) => name));

describe("a set's life", () => {
  it.each(["flat", "nested"] as const)("builds a cluster on a %s Core, and reports what NICo has", async (core) => {
    const site = await Site.open({ core });
    const set = await site.apply(cluster(3), { reason: "CHG-7" });

    const { vpcs, segments, instances } = site.truth();
    expect(set).toMatchObject({ state: "ready", drift: [], requestedBy: CALLER, reason: "CHG-7" });
    expect(set.resources.net?.outputs).toMatchObject({
      vpcId: vpcs[0]?.id,
      segments: { main: { id: segments[0]?.id, prefix: "172.20.0.0/24", gateway: "172.20.0.1" } },
    });
    expect(instances.map(({ mac, state, tenant }) => [mac, state, tenant])).toEqual(
      hostsOf(set).map(({ id }) => [id, "READY", "acme"]),
    );
    expect(set.resources.app?.outputs.addresses).toEqual(instances.flatMap(({ addresses }) => addresses));

    const [server, ...workers] = instances.map(({ userData }) => k3sConfig(userData));
    const endpoint = `https://${instances[0]?.addresses[0]}:6443`;
    expect(server.server).toBeUndefined();
    expect(workers).toMatchObject([1, 2].map(() => ({ server: endpoint, token: server.token })));
    expect(await site.world.memory.secrets.get(set.resources.app?.outputs.tokenSecret ?? "")).toBe(server.token);
    expect(site.world.events(STATE_CHANGED).map(({ state }) => state)).toEqual(["applying", "ready"]);
  });

  it("previews without changing anything", async () => {
    const site = await Site.open();
    const preview = await site.preview(cluster(2));
    expect(preview.changes.map(({ resource, action }: Json) => `${action} ${resource}`)).toEqual([
      "create gpus",
      "create net",
      "create app",
    ]);
    expect(preview.changes[0].effects).toEqual([expect.stringMatching(/^Reserves \S+, \S+$/)]);
    expect((await site.api("GET", "lab")).status).toBe(404);
    await site.expectNothingLeft();
  });

  it("changes nothing on a second apply, during the first or after it", async () => {
    const site = await Site.open();
    const resources = cluster(2, { env: { A: "1", B: "2" } });
    await site.put(resources);
    await site.pass(3 * MINUTE);
    expect(await site.put(resources)).toMatchObject({ status: 200, body: { changed: false } });
    await site.settled();

    const before = site.changesInNico();
    const again = await site.put(cluster(2, { env: { B: "2", A: "1" } }));
    await site.pass(5 * MINUTE);
    expect(again).toMatchObject({ status: 200, body: { changed: false, set: { generation: 1 } } });
    expect(again.body.changes.map(({ action }: Json) => action)).toEqual(["none", "none", "none"]);
    expect(site.changesInNico()).toEqual(before);
  });

  it("deletes in dependency order, each only once the one before is gone, and frees the hosts at once", async () => {
    const site = await Site.open();
    const [server] = hostsOf(await site.apply(cluster(3)));
    await site.sync();
    const met: string[] = [];
    site.kills = (call, moment) => {
      const { instances, segments } = site.truth();
      if (moment === "before" && /Release|Delete/.test(call))
        met.push(`${call} ${instances.length} ${segments.length}`);
      return false;
    };

    expect((await site.destroy()).state).toBe("destroyed");
    expect(met).toEqual([
      "nico.ReleaseInstance 3 1",
      "nico.ReleaseInstance 3 1",
      "nico.ReleaseInstance 1 1",
      "nico.DeleteNVLinkLogicalPartition 0 1",
      "nico.DeleteNetworkSegment 0 1",
      "nico.DeleteVpc 0 0",
    ]);
    expect(site.changesInNico().at(-4)?.macs).toEqual([server?.id]);
    await site.expectNothingLeft();
    expect((await site.api("GET")).body.items).toEqual([]);
    expect((await site.apply(cluster(6))).state).toBe("ready");
  });

  it("adds workers without touching the rest, and removes a chosen one with consent", async () => {
    const site = await Site.open();
    await site.apply(cluster(2));
    const first = idsOf(site);
    const [, leaving] = namesOf(await site.apply(cluster(4)));
    const grown = idsOf(site);
    expect(grown.slice(0, 2)).toEqual(first);

    const smaller = { ...cluster(3), gpus: scheduler(3, { exclude: [leaving] }) };
    expect(wipesOf(await site.preview(smaller))).toEqual([leaving]);
    await site.apply(smaller, { allowWipe: [leaving] });
    expect(idsOf(site)).toEqual(grown.toSpliced(1, 1));
    expect(await site.reservations()).toHaveLength(3);
  });

  it.each([
    ["a variable", cluster(2, { env: { A: "1" } })],
    ["a prefix", { ...cluster(2), net: network("172.20.0.0/23") }],
    ["the tenant", { ...cluster(2), net: { ...network(), tenant: "other" } }],
    ["the type", { ...cluster(2), app: deployment() }],
  ])("says that a change of %s wipes, and needs consent for each host", async (_what, changed) => {
    const site = await Site.open();
    const names = namesOf(await site.apply(cluster(2)));
    const [before, calls] = [idsOf(site), site.changesInNico()];
    expect(wipesOf(await site.preview(changed))).toEqual(names);

    const refused = await site.put(changed, { allowWipe: names.slice(0, 1) });
    await site.pass(5 * MINUTE);
    expect(refused).toMatchObject({
      status: 409,
      body: { code: "wipe_not_allowed", detail: expect.stringContaining(`wipe ${names[1]}.`) },
    });
    expect(site.changesInNico()).toEqual(calls);

    const set = await site.apply(changed, { allowWipe: names });
    expect([set.state, namesOf(set)]).toEqual(["ready", names]);
    expect(idsOf(site).filter((id) => !before.includes(id))).toHaveLength(2);
    expect(site.truth()).toMatchObject({ vpcs: [{}], segments: [{}], instances: [{}, {}] });
  });

  it("changes labels in place", async () => {
    const site = await Site.open();
    await site.apply(cluster(1, { labels: { team: "a" } }));
    const before = idsOf(site);
    const relabelled = cluster(1, { labels: { team: "b" } });
    expect((await site.preview(relabelled)).changes[2]).toMatchObject({
      differences: [{ field: "labels.team", from: "a", to: "b" }],
      wipes: [],
    });

    expect(await site.apply(relabelled)).toMatchObject({ state: "ready", drift: [] });
    const instanceIds = before.map((value) => ({ value }));
    const { instances } = await site.world.clock.run(site.agent.send(Forge.method.findInstancesByIds, { instanceIds }));
    expect(instances[0]?.metadata?.labels).toContainEqual(expect.objectContaining({ key: "team", value: "b" }));
  });

  it("refuses a prefix that NICo would, before it wipes anything", async () => {
    const site = await Site.open();
    const allowWipe = namesOf(await site.apply(cluster(1)));
    await site.apply({ net: network("172.21.0.0/16") }, {}, "other");
    const moveTo = async (prefix: string) =>
      (await site.put({ ...cluster(1), net: network(prefix) }, { allowWipe })).body.detail;
    expect(await moveTo("10.0.0.0/24")).toMatch(/prefix: is outside the site's ranges, 172.16.0.0\/12/);
    expect(await moveTo("172.21.4.0/24")).toMatch(/overlaps 172.21.0.0\/16 of the set other/);
  });
});

describe("drift", () => {
  it("is reported by a read, and repaired by an apply", async () => {
    const site = await Site.open();
    const [, edited, released] = namesOf(await site.apply(cluster(3)));
    const [serverId, editedId, releasedId] = idsOf(site).map((value) => ({ value }));
    const { clock } = site.world;
    const { instances } = await clock.run(
      site.agent.send(Forge.method.findInstancesByIds, { instanceIds: [editedId ?? {}] }),
    );
    const edit = { instanceId: editedId, config: instances[0]?.config, metadata: { name: "mine" } };
    await clock.run(site.agent.send(Forge.method.updateInstanceConfig, edit));
    await clock.run(site.agent.send(Forge.method.releaseInstance, { id: releasedId }));
    await site.pass(5 * MINUTE);

    expect((await site.read()).drift).toEqual([
      { resource: "app", kind: "changed", message: `The instance on ${edited} was reconfigured outside Rackwright` },
      { resource: "app", kind: "missing", message: `The instance on ${released} is gone from NICo` },
    ]);
    expect(await site.apply(cluster(3))).toMatchObject({ state: "ready", drift: [] });
    expect(site.truth().instances).toMatchObject([
      { id: serverId?.value },
      { id: editedId?.value, name: expect.stringMatching(/^lab-app-/) },
      {},
    ]);
  });

  it("needs consent to rebuild the workers of a server that is gone", async () => {
    const site = await Site.open();
    const [, worker] = namesOf(await site.apply(cluster(2)));
    await site.world.clock.run(site.agent.send(Forge.method.releaseInstance, { id: { value: idsOf(site)[0] } }));
    await site.pass(HOUR);
    expect(wipesOf(await site.preview(cluster(2)))).toEqual([worker]);
  });

  it("shows a deleted VPC and a held host, and is unknown while NICo is down", async () => {
    const site = await Site.open();
    const set = await site.apply({ gpus: scheduler(1), net: network() });
    await site.world.clock.run(site.agent.send(Forge.method.deleteVpc, { id: { value: site.truth().vpcs[0]?.id } }));
    await site.world.ok("PUT", `/v1/components/${hostsOf(set)[0]?.id}/hold`, { reason: "bad DIMM" });
    expect((await site.read()).drift?.map(({ message }) => message).join("\n")).toMatch(
      /bad DIMM[\s\S]*The VPC is gone/,
    );

    site.world.fault("nico_down");
    expect(await site.read()).toMatchObject({ drift: null, driftError: expect.stringMatching(/Could not connect/) });
  });
});

describe("trouble in NICo", () => {
  it("fails with NICo's reason, and can still be destroyed", async () => {
    const site = await Site.open();
    const set = await site.apply(cluster(2, { os: { image: "11111111-1111-4111-8111-111111111111" } }));
    expect(set).toMatchObject({
      state: "failed",
      error: { message: expect.stringMatching(/instance of app on .*does not exist/) },
    });
    await site.destroy();
    await site.expectNothingLeft();
  });

  it("gives up on an instance that does not boot, and goes on with it when applied again", async () => {
    const site = await Site.open();
    const mac = site.world.mac("compute");
    site.world.fault("instance_never_boots", mac);
    const { error } = await site.apply(cluster(1), { timeout: "30m" });
    expect(error).toMatchObject({ code: "timed_out", message: expect.stringContaining("instance of app") });
    const before = idsOf(site);

    site.world.fault("instance_never_boots", mac, false);
    expect([(await site.apply(cluster(1))).state, idsOf(site)]).toEqual(["ready", before]);
  });

  it("fails with an instance that fails, and replaces it with consent", async () => {
    const site = await Site.open();
    const mac = site.world.mac("compute");
    site.world.fault("instance_fails", mac);
    expect((await site.apply(cluster(1))).error?.code).toBe("nico_failed");

    site.world.fault("instance_fails", mac, false);
    expect((await site.put(cluster(1))).body.code).toBe("wipe_not_allowed");
    expect((await site.apply(cluster(1), { allowWipe: [mac] })).state).toBe("ready");
  });

  it("picks another host when a stranger takes a reserved one", async () => {
    const site = await Site.open();
    const [taken] = hostsOf(await site.apply({ gpus: scheduler(1) }));
    await site.put(cluster(1));
    site.world.fault("tenant", taken?.id);
    expect((await site.settled()).error?.code).toBe("host_lost");
    const set = await site.apply(cluster(1));
    expect(set.state).toBe("ready");
    expect(hostsOf(set)).not.toContainEqual(taken);
  });

  it("waits out an outage, and says so", async () => {
    const site = await Site.open();
    await site.apply(cluster(1));
    site.world.fault("nico_down");
    expect((await site.api("DELETE", "lab")).status).toBe(202);
    await site.pass(10 * MINUTE);
    expect(await site.read()).toMatchObject({
      state: "destroying",
      waitingOn: expect.stringMatching(/^NICo \(Could not/),
    });
    site.world.fault("nico_down", undefined, false);
    await site.settled();
    await site.expectNothingLeft();
  });

  it("keeps the network under an instance whose release NICo blocks", async () => {
    const site = await Site.open();
    await site.apply(cluster(1));
    const machineId = { id: site.world.truth({ tenant: true })[0]?.nicoId ?? "" };
    const report = { source: "repair", alerts: [{ id: "Keep", classifications: ["PreventInstanceDeletion"] }] };
    await site.world.clock.run(
      site.agent.call("insertMachineHealthReport", { machineId, healthReportEntry: { report } }),
    );
    expect((await site.destroy()).error?.message).toMatch(/release is blocked/);
    expect(site.truth()).toMatchObject({ vpcs: [{}], segments: [{ state: "READY" }], instances: [{ state: "READY" }] });

    await site.world.clock.run(site.agent.call("removeMachineHealthReport", { machineId, source: "repair" }));
    await site.destroy();
    await site.expectNothingLeft();
  });
});
