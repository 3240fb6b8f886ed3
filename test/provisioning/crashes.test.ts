import { describe, expect, it } from "vitest";
import type { SetView } from "../../shared/provisioning/views.ts";
import { MINUTE, SECOND } from "../simulation/world.ts";
import { cluster, filesIn, hostsOf, Site } from "./site.ts";

// Each wait takes one more look, so that a run has every kind of call and few repeats.
const timings = { instanceBoot: 50, instanceRelease: 50, hostCleanup: 100, segmentDrain: 50 };
const SMALL = { profile: "quick", timings, rackShape: { compute: 3, nvswitch: 0, powershelf: 0 } } as const;
const READ = /\.(get|query|Find|Version)/;
const resources = cluster(2, { secretEnv: ["KEY"] });
const secrets = { "app/KEY": "first" };
const ALL_HOSTS = (site: Site) => site.world.truth({ type: "compute" }).map(({ mac }) => mac);

/** NICo holds exactly what the set says, and made no more than `made` things on the way. */
async function expectExactly(site: Site, set: SetView, made: number) {
  const { vpcs, segments, partitions, instances } = site.truth();
  const { net, app } = set.resources;
  expect(set).toMatchObject({ state: "ready", drift: [] });
  expect(vpcs.map(({ id }) => id)).toEqual([net?.outputs.vpcId]);
  expect(segments.map(({ id }) => id)).toEqual([net?.outputs.segments?.main?.id]);
  expect(partitions.map(({ id }) => id)).toEqual([net?.outputs.nvlinkPartitionId]);
  for (const { partitionIds } of instances) expect(partitionIds).toEqual(Array(4).fill(partitions[0]?.id));
  expect(instances.map(({ id }) => id)).toEqual(app?.outputs.instances?.map(({ id }) => id));
  expect((await site.reservations()).map(({ host }) => host)).toEqual(
    hostsOf(set)
      .map(({ id }) => id)
      .sort(),
  );
  const tokens = instances.map(
    ({ userData }) => JSON.parse(filesIn(userData)["/etc/rancher/k3s/config.yaml"] ?? "").token,
  );
  expect(new Set(tokens)).toEqual(new Set([await site.world.memory.secrets.get(app?.outputs.tokenSecret ?? "")]));
  expect(site.changesInNico().filter(({ rpc }) => /^(Create|Allocate)/.test(rpc))).toHaveLength(made);
}

interface Scenario {
  /** A crash at a read leaves what a crash at the change before it does, so the longer scenarios leave reads out. */
  changesOnly?: boolean;
  before?(site: Site): Promise<unknown>;
  during(site: Site): Promise<unknown>;
}

const scenarios: Record<string, Scenario> = {
  "a create": {
    during: async (site) => expectExactly(site, await site.apply(resources, { secrets }), 5),
  },
  "an update that replaces the network, drops a host and changes a secret": {
    changesOnly: true,
    before: (site) => site.apply(resources, { secrets }),
    async during(site) {
      const next = { ...cluster(1, { secretEnv: ["KEY"] }), net: { ...resources.net, tenant: "other" } };
      await expectExactly(
        site,
        await site.apply(next, { secrets: { "app/KEY": "second" }, allowWipe: ALL_HOSTS(site) }),
        9,
      );
    },
  },
  "a destroy": {
    before: (site) => site.apply(resources, { secrets }),
    during: async (site) => expect((await site.destroy()).state).toBe("destroyed"),
  },
  "a create that is given up at the crash": {
    changesOnly: true,
    async during(site) {
      await site.put(resources, { secrets });
      await site.world.clock.advance(2 * SECOND);
    },
  },
};

describe("a crash before or after any call to the table, the bus, Secrets Manager or NICo", () => {
  it.each(Object.entries(scenarios))(
    "neither duplicates nor orphans anything in %s",
    { timeout: 600_000 },
    async (_, { changesOnly, before, during }) => {
      const hit = new Set<string>();
      for (let point = 0, crashed = true; crashed; point++) {
        const site = await Site.open(SMALL);
        await before?.(site);
        let calls = 0;
        let where = "nowhere";
        site.kills = (call, moment) => {
          if (changesOnly && READ.test(call)) return false;
          if (calls++ === point) where = `${moment} ${call}`;
          return calls === point + 1;
        };
        try {
          await during(site);
          site.kills = () => false;
          if ((await site.api("DELETE", "lab")).status !== 404) await site.settled();
          // A secret whose request was never stored is swept when that request can no longer be running.
          if (site.secretNames().length > 0) await site.pass(12 * MINUTE);
          await site.expectNothingLeft();
        } catch (cause) {
          throw new Error(`After a crash at point ${point}, ${where}`, { cause });
        }
        crashed = calls > point;
        hit.add(where);
      }
      expect([...hit]).toEqual(
        expect.arrayContaining([
          "before store.put",
          "after store.put",
          expect.stringMatching(/^after nico.(Create|Delete)Vpc/),
        ]),
      );
    },
  );
});

describe("a bad link", () => {
  it("makes and removes everything once although every reply is lost", async () => {
    const site = await Site.open(SMALL);
    site.world.fault("tenant_reply_lost");
    await expectExactly(site, await site.apply(resources, { secrets }), 5);
    await site.destroy();
    await site.expectNothingLeft();
    expect(site.changesInNico().map(({ outcome }) => outcome)).toEqual(Array(10).fill("reply_lost"));
  });

  it("sends the same id again when a request is lost", async () => {
    const site = await Site.open(SMALL);
    site.world.fault("tenant_request_lost");
    await site.put(resources, { secrets });
    await site.pass(2 * MINUTE);
    site.world.fault("tenant_request_lost", undefined, false);
    expect((await site.settled()).state).toBe("ready");
    const planned = site.written.flatMap((item) => (item as { value?: { vpcs?: { id: string }[] } }).value?.vpcs ?? []);
    expect([...new Set(planned.map(({ id }) => id))]).toEqual(site.truth().vpcs.map(({ id }) => id));
  });

  it("does not forget a create that lands after its deadline and after a destroy", async () => {
    const site = await Site.open(SMALL);
    const timings = site.world.simulator.timings as { databaseCall: number };
    site.kills = (call, moment) => {
      timings.databaseCall = call === "nico.CreateVpc" && moment === "before" ? 45 * SECOND : 1;
      return call === "nico.CreateVpc" && moment === "after";
    };
    await site.put(resources, { secrets });
    await site.world.clock.advance(SECOND);
    site.kills = () => {
      timings.databaseCall = 1;
      return false;
    };
    await site.destroy();
    await site.pass(5 * MINUTE);
    expect(site.changesInNico().map(({ rpc, outcome }) => `${rpc} ${outcome}`)).toEqual([
      "CreateVpc ok",
      "DeleteVpc ok",
    ]);
    await site.expectNothingLeft();
  });
});

describe("requests that overtake the work", () => {
  it.each(Array.from({ length: 20 }, (_, seed) => seed))("end in what was asked last (seed %i)", async (seed) => {
    const site = await Site.open({ ...SMALL, seed });
    const { clock } = site.world;
    site.latency = () => 20 * clock.random();
    const allowWipe = ALL_HOSTS(site);
    for (let round = 0; round < 5; round++) {
      const next = cluster(1 + Math.floor(3 * clock.random()), { env: { ROUND: String(round % 2) } });
      await (clock.random() < 0.25 ? site.api("DELETE", "lab") : site.put(next, { allowWipe }));
      await clock.advance(Math.floor(1500 * clock.random()));
    }
    await site.pass(3 * MINUTE);
    const set = await site.apply(cluster(2), { allowWipe });
    await expectExactly(
      site,
      set,
      site.changesInNico().filter(({ rpc, outcome }) => /^(Create|Allocate)/.test(rpc) && outcome === "ok").length,
    );
    await site.destroy();
    await site.expectNothingLeft();
  });
});
