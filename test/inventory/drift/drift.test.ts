import { describe, expect, it, vi } from "vitest";
import { type Drift, driftPageSchema } from "../../../shared/inventory/drift/views.ts";
import { MINUTE, SMALL_RACK, World } from "../../simulation/world.ts";
import { breakRpc, nextSync, sync, syncedWorld, view } from "../sync/site.ts";

const page = async (world: World, query = "") => driftPageSchema.parse(await world.ok("GET", `/v1/drift?${query}`));

async function drift(world: World, query = "") {
  const items: Drift[] = [];
  for (let next = ""; ; ) {
    const found = await page(world, query + next);
    items.push(...found.items);
    if (!found.next) return items;
    next = `&next=${found.next}`;
  }
}

const kinds = async (world: World, query = "") =>
  (await drift(world, query)).map(({ kind, component }) => [kind, component]);

describe("drift", () => {
  it("is empty on a site that is as expected, and says how old that is", async () => {
    const world = await syncedWorld();
    await world.clock.advance(2 * MINUTE);

    expect(await page(world)).toMatchObject({ items: [], next: null, age: "2m", stale: [] });
  });

  it.each([
    ["tray_removed", "compute", { kind: "missing", actual: null }],
    [
      "tray_moved",
      "compute",
      { kind: "moved", message: expect.stringMatching(/another order.*position \d+, for slot \d+/) },
    ],
    [
      "old_firmware",
      "compute",
      { kind: "firmware", expected: { firmware: { bmc: "25.06-2" } }, actual: { firmware: { bmc: "25.01-4" } } },
    ],
    ["old_firmware", "nvswitch", { kind: "firmware", message: expect.stringContaining("most in its rack have") }],
    ["old_firmware", "powershelf", { kind: "firmware", expected: { firmware: { pmc: "r1.3.9" } } }],
    ["powered_off_by_hand", "compute", { kind: "power", expected: { power: "on" }, actual: { power: "off" } }],
  ] as const)("finds %s on a %s, and nothing else", async (fault, type, finding) => {
    const world = await syncedWorld({ rackShape: { compute: 3, nvswitch: 3, powershelf: 3 } });
    const component = world.mac(type);
    world.fault(fault, component);

    await nextSync(world);

    expect(await drift(world)).toMatchObject([{ component, rack: "r001", type, ...finding }]);
  });

  it("follows a replacement tray from its arrival on old firmware until it is updated", async () => {
    const world = await syncedWorld();
    const old = world.mac("compute");
    const before = new Set(world.truth().map(({ mac }) => mac));
    world.fault("tray_swapped", old);
    const { mac } = world.truth().find((each) => !before.has(each.mac));

    await nextSync(world);
    expect(await kinds(world)).toEqual([
      ["missing", old],
      ["unexpected", mac],
    ]);

    await world.ok("PUT", "/v1/racks/r001", world.simulator.manifest("r001"));
    expect(await kinds(world)).toEqual([]);
    await world.run({ action: "ingest", target: { components: [mac] } });
    await nextSync(world);
    expect(await kinds(world)).toEqual([["firmware", mac]]);

    expect((await world.run({ action: "bring_up", target: { components: [mac] } })).state).toBe("succeeded");
    expect(await kinds(world)).toEqual([]);
  });

  it("reports hardware that nobody expects, even with an empty inventory, until it is imported", async () => {
    const world = await syncedWorld();
    await world.ok("DELETE", "/v1/racks/r001");

    await nextSync(world);

    const found = await drift(world, "rack=r001");
    expect(found.map(({ kind, component, type }) => [kind, component, type]).sort()).toEqual(
      world
        .truth()
        .map(({ mac, type }) => ["unexpected", mac, type])
        .sort(),
    );
    await world.ok("PUT", "/v1/racks/r001", world.simulator.manifest("r001"));
    expect(await drift(world)).toEqual([]);
    expect((await nextSync(world)).unexpected).toBe(0);
  });

  it("keeps a failing source's findings and names it, while the others move on", async () => {
    const world = await syncedWorld();
    world.fault("unexpected_hardware", world.mac("compute"));
    await nextSync(world);
    const { syncedAt } = await page(world);
    breakRpc(world, "findMachineIds");

    await nextSync(world);

    expect(await page(world)).toMatchObject({
      items: [{ kind: "unexpected", rack: "r001", type: "compute" }],
      syncedAt,
      stale: [{ type: "compute", syncedAt, error: { code: "nico_unavailable" } }],
    });
  });

  it("calls every source stale before the first sync, and when syncs stop", async () => {
    const world = await World.create({ rackShape: SMALL_RACK });
    expect(await page(world)).toMatchObject({ items: [], syncedAt: null, age: null, stale: { length: 4 } });

    await sync(world);
    await world.clock.advance(16 * MINUTE);

    expect((await page(world)).stale).toHaveLength(4);
  });

  it("goes by the power that an operation asked for, and one read gives both states", async () => {
    const world = await syncedWorld();
    const mac = world.mac("nvswitch");
    await world.run({ action: "force_power_off", target: { components: [mac] } });
    await nextSync(world);
    expect(await drift(world)).toEqual([]);

    world.fault("powered_on_by_hand", mac);
    await nextSync(world);

    expect(await kinds(world)).toEqual([["power", mac]]);
    expect((await view(world, mac)).power).toMatchObject({
      desired: "off",
      observed: "on",
      observedAt: expect.any(String),
    });
  });

  it("finds a tray that NICo has in another rack, and is not misled by a site's own rack ids", async () => {
    const world = await syncedWorld({ racks: 2 });
    const stray = world.mac("compute");
    for (const type of ["compute", "nvswitch", "powershelf"] as const) {
      const manager = world.ports.managers.get(type);
      const survey = manager.surveyRecords;
      vi.spyOn(manager, "surveyRecords").mockImplementation(async (...args) =>
        (await survey(...args)).map(({ seen, record }) => ({
          seen,
          record: { ...record, rackId: `site-${seen.id === stray ? "r002" : record.rackId}` },
        })),
      );
    }

    await nextSync(world);

    expect(await drift(world)).toMatchObject([
      { kind: "moved", component: stray, rack: "r001", actual: { rack: "r002" } },
    ]);
  });
});

describe("no false alarm", () => {
  it("comes from a rack that is not ingested yet, at any time in its bring-up", async () => {
    const world = await syncedWorld({ state: "new" });
    expect(await drift(world, "rack=r001")).toEqual([]);

    const { id } = await world.submit({ action: "bring_up", target: { racks: ["r001"] } });
    let passes = 0;
    for (; !(await world.operation(id)).finishedAt && passes < 100; passes++) {
      await nextSync(world);
      expect(await drift(world)).toEqual([]);
    }

    expect(passes).toBeGreaterThan(5);
    expect((await world.operation(id)).state).toBe("succeeded");
  });

  it("comes from a component while a task works on it, but its neighbour's drift shows, and so does a failure", async () => {
    const world = await syncedWorld();
    const [busy, other] = [world.mac("compute", 0), world.mac("compute", 1)];
    world.fault("ignores_power", busy);
    world.fault("old_firmware", other);
    const { id } = await world.submit({ action: "power_off", target: { components: [busy] } });

    await nextSync(world);
    expect(await kinds(world)).toEqual([["firmware", other]]);

    await world.finished(id);
    expect(await kinds(world, "kind=power&rack=r001")).toEqual([["power", busy]]);
  });

  it("comes from the power of a held tray or a silent one", async () => {
    const world = await syncedWorld();
    const [held, silent] = [world.mac("compute", 0), world.mac("compute", 1)];
    await world.ok("PUT", `/v1/components/${held}/hold`, { reason: "RMA" });
    for (const mac of [held, silent]) world.fault("powered_off_by_hand", mac);
    await nextSync(world);
    expect(await kinds(world)).toEqual([["power", silent]]);

    world.fault("bmc_down", silent);
    await nextSync(world);

    expect(await drift(world)).toEqual([]);
  });
});

describe("the list", () => {
  it("gives the same findings whatever the size of a page, and filters by rack and kind", async () => {
    const world = await World.create({ racks: 3, rackShape: SMALL_RACK });
    for (const rack of ["r001", "r003"]) world.fault("unexpected_hardware", world.mac("compute", 0, rack));
    world.fault("powered_off_by_hand", world.mac("compute", 0, "r002"));
    await nextSync(world);

    const all = await drift(world);

    expect(all).toHaveLength(9 + 1 + 2);
    for (const limit of [1, 3, 5, 10, 11]) {
      expect(await drift(world, `limit=${limit}`)).toEqual(all);
      expect((await page(world, `limit=${limit}`)).items).toHaveLength(limit);
    }
    expect(await drift(world, "rack=r003&limit=2")).toEqual(all.filter(({ rack }) => rack === "r003"));
    for (const kind of ["firmware", "power", "unexpected", "moved"]) {
      expect(await drift(world, `kind=${kind}&limit=2`)).toEqual(all.filter((item) => item.kind === kind));
    }
  });

  it.each([
    ["rack=r999", 404, "r999"],
    ["kind=colour", 400, "kind"],
    ["next=nonsense", 400, "next"],
    [`next=${Buffer.from('{"strangers":"x"}').toString("base64url")}`, 400, "next"],
  ])("refuses %s", async (query, status, named) => {
    const world = await syncedWorld();

    expect(await world.api("GET", `/v1/drift?${query}`)).toMatchObject({
      status,
      body: { detail: expect.stringContaining(named) },
    });
  });
});
