import { describe, expect, it } from "vitest";
import { cluster, hostsOf, Site, scheduler } from "./site.ts";

const manifest = (rack: string) => ({
  labels: { pool: rack === "r001" ? "a" : "b" },
  location: { room: `Hall-${rack}` },
});
const racksOf = (hosts: { rack: string }[]) => hosts.map(({ rack }) => rack).sort();

describe("a scheduler", () => {
  it.each([
    [{ labels: { pool: "b" } }, ["r002", "r002", "r002"]],
    [{ location: { room: "hall-r003" } }, ["r003", "r003", "r003"]],
    [{ racks: ["r002"] }, ["r002", "r002", "r002"]],
    [{ placement: "spread" }, ["r001", "r002", "r003"]],
    [{ minCpu: 144, minMemoryGiB: 960, gpu: { min: 4, vendor: "nvidia", model: "gb200" } }, ["r001", "r001", "r001"]],
  ])("picks by %j", async (filters, racks) => {
    const site = await Site.open({ racks: 3, manifest });
    expect(racksOf(hostsOf(await site.apply({ gpus: scheduler(3, filters) })))).toEqual(racks);
  });

  it.each([
    [{ minCpu: 145 }, "minCpu: 6"],
    [{ minMemoryGiB: 961 }, "minMemoryGiB: 6"],
    [{ gpu: { min: 5 } }, "gpu.min: 6"],
    [{ gpu: { max: 0 } }, "gpu.max: 6"],
    [{ gpu: { vendor: "AMD" } }, "gpu.vendor: 6"],
    [{ gpu: { vendor: "NVIDIA", model: "H100" } }, "gpu.vendor: 0, gpu.model: 6"],
  ])("finds nothing for %j", async (filters, removed) => {
    const site = await Site.open();
    expect((await site.put({ gpus: scheduler(1, filters) })).body).toMatchObject({
      code: "no_match",
      detail: expect.stringContaining(removed),
    });
  });

  it.each(["flat", "nested"] as const)("skips hosts without a DPU on a %s Core, and says so", async (core) => {
    const site = await Site.open({ core });
    const bare = site.world.mac("compute", 0);
    site.world.fault("no_dpu", bare);
    expect((await site.put(cluster(6))).body.detail).toContain("without a DPU: 1");
    const set = await site.apply(cluster(5));
    expect(set.state).toBe("ready");
    expect(hostsOf(set).map(({ id }) => id)).not.toContain(bare);
  });

  it("gives up at once on a picked host that has lost its DPU, and picks another at the next apply", async () => {
    const site = await Site.open();
    await site.put(cluster(1));
    await site.world.until(async () => (await site.reservations()).length > 0);
    site.world.fault("no_dpu", (await site.reservations())[0].host);
    expect((await site.settled()).error).toMatchObject({
      code: "host_lost",
      message: expect.stringContaining("has no DPU"),
    });
    expect((await site.apply(cluster(1))).state).toBe("ready");
  });

  it("skips tainted, assigned and reserved hosts, although the records are stale, and counts each", async () => {
    const site = await Site.open({ racks: 2, manifest });
    const { world } = site;
    await site.apply({ gpus: scheduler(1) }, {}, "other");
    await world.ok("PUT", `/v1/components/${world.mac("compute", 1)}/hold`, { reason: "RMA" });
    world.fault("tenant", world.mac("compute", 2));
    world.fault("unhealthy_host", world.mac("compute", 3));

    expect((await site.put({ gpus: scheduler(3, { labels: { pool: "a" } }) })).body.detail).toBe(
      "gpus needs 3 of the site's 12 hosts, and 2 can be had. " +
        "Removed by labels: 6, hardware not yet known: 0, reserved: 1, tainted: 2, assigned: 1",
    );
    const set = await site.apply({ gpus: scheduler(2, { labels: { pool: "a" } }) });
    expect(hostsOf(set).map(({ id }) => id)).toEqual([world.mac("compute", 4), world.mac("compute", 5)]);
  });

  it("takes the tightest rack that fits, grows within it, and no further", async () => {
    const site = await Site.open({ racks: 2 });
    await site.apply({ gpus: scheduler(2, { racks: ["r002"] }) }, {}, "other");
    const sameRack = (count: number) => ({ gpus: scheduler(count, { placement: "same-rack" }) });
    const first = hostsOf(await site.apply(sameRack(3)));
    const grown = hostsOf(await site.apply(sameRack(4)));
    expect([grown.slice(0, 3), racksOf(grown)]).toEqual([first, Array(4).fill("r002")]);
    expect((await site.put(sameRack(5))).body.detail).toMatch(/needs 1 more .* same-rack: 6/);
  });

  it("keeps its picks when a rack is relabelled, and reports that as drift", async () => {
    const site = await Site.open({ racks: 2, manifest });
    const resources = { gpus: scheduler(1, { labels: { pool: "a" } }) };
    await site.apply(resources);
    await site.world.ok("PUT", "/v1/racks/r001", { ...site.world.simulator.manifest("r001"), labels: { pool: "c" } });
    expect((await site.put(resources)).body.changed).toBe(false);
    expect((await site.read()).drift).toMatchObject([{ kind: "changed", message: expect.stringContaining("labels") }]);
  });

  it("shares no host with another in its set", async () => {
    const site = await Site.open();
    const set = await site.apply({ one: scheduler(3), two: scheduler(3) });
    expect(new Set([...hostsOf(set, "one"), ...hostsOf(set, "two")].map(({ id }) => id)).size).toBe(6);
  });

  it("shares no host with rivals that race it, and a loser keeps none", async () => {
    let lostReservations = 0;
    for (let seed = 0; seed < 30; seed++) {
      const site = await Site.open({ seed });
      const { clock } = site.world;
      site.latency = () => 30 * clock.random();
      const names = ["a", "b", "c", "d"];
      await clock.run(
        Promise.all(names.map((name) => site.request("PUT", name, { resources: { gpus: scheduler(2) } }))),
      );
      const hosts: string[] = [];
      const states: string[] = [];
      for (const name of names) {
        const set = await site.settled(name);
        hosts.push(...hostsOf(set).map(({ id }) => id));
        states.push(set.error?.code ?? set.state);
      }
      expect(states.sort()).toEqual(["no_match", "ready", "ready", "ready"]);
      expect(hosts.sort()).toEqual((await site.reservations()).map(({ host }) => host));
      expect(hosts).toHaveLength(6);
      lostReservations += Number(JSON.stringify(site.written).includes("another set reserved one first"));
    }
    expect(lostReservations).toBeGreaterThan(20);
  });
});
