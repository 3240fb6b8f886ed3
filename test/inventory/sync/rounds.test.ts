import { describe, expect, it } from "vitest";
import { paced } from "../../../shared/inventory/sync/pace.ts";
import { getRound } from "../../../shared/inventory/sync/round.ts";
import { getSyncStatus, syncFreshness } from "../../../shared/inventory/sync/status.ts";
import { type SyncOptions, syncInventory } from "../../../shared/inventory/sync/sync.ts";
import { getUnwatched } from "../../../shared/inventory/sync/unwatched.ts";
import { MINUTE, SMALL_RACK, World } from "../../simulation/world.ts";
import { breakRpc, nextSync, syncedWorld, view } from "./site.ts";

/** With no time, a pass takes one step: a rack, or the end of the round. */
async function shortPass(world: World, options: SyncOptions = {}) {
  await world.clock.advance(5 * MINUTE);
  return world.clock.run(syncInventory(world.ports, { remainingMs: () => 0, ...options }));
}
const statusOf = (world: World) => getSyncStatus(world.ports.store);
const freshness = async (world: World) => syncFreshness(await statusOf(world), world.clock.now());
const unexpected = async (world: World) => (await world.ok("GET", "/v1/drift?kind=unexpected")).items;

describe("a sync that runs out of time", () => {
  it("goes on where it stopped, and is as old as its round's start", async () => {
    const world = await World.create({ rackShape: SMALL_RACK, racks: 2 });
    const seen: string[] = [];
    const afterRack: SyncOptions["afterRack"] = async ({ name }, components) => {
      seen.push(`${name} ${components.filter(({ bringUp }) => bringUp === "ready").length}`);
    };

    expect(await shortPass(world, { afterRack })).toMatchObject({ changed: 7, stale: [], racksLeft: 1 });
    const { attemptedAt } = await statusOf(world);
    expect(await freshness(world)).toEqual({ at: null, stale: true, cause: expect.stringMatching(/several passes/) });
    expect(await shortPass(world, { afterRack })).toMatchObject({ changed: 7, racksLeft: 0 });
    expect(await shortPass(world, { afterRack })).toEqual({ components: 14, changed: 0, unexpected: 0, stale: [] });

    expect(seen).toEqual(["r001 7", "r002 7"]);
    expect((await statusOf(world)).types.compute).toEqual({ lastSuccessAt: attemptedAt });
    expect(await getRound(world.ports.store)).toBeUndefined();
  });

  it("neither renews nor spoils the last success, until that is too old", async () => {
    const world = await syncedWorld({ racks: 4 });
    const before = await freshness(world);

    await shortPass(world);
    expect(await freshness(world)).toEqual({ ...before, stale: false });

    for (let pass = 0; pass < 3; pass++) await shortPass(world);
    expect(await freshness(world)).toMatchObject({ at: before.at, stale: true });
  });

  it("shows a failure at once, and claims no success for a round with a gap", async () => {
    const world = await syncedWorld({ racks: 2 });
    const { attemptedAt } = await statusOf(world);
    const nvswitch = world.mac("nvswitch", 0, "r002");
    world.fault("powered_off_by_hand", nvswitch);
    const mend = breakRpc(world, "findSwitchesByIds");
    const failed = { lastSuccessAt: attemptedAt, lastError: { code: "nico_unavailable" } };

    await shortPass(world);
    expect((await statusOf(world)).types.nvswitch).toMatchObject(failed);
    mend();
    expect((await shortPass(world)).stale).toEqual([]);
    await shortPass(world);

    expect((await view(world, nvswitch)).power.observed).toBe("off");
    expect((await statusOf(world)).types.nvswitch).toMatchObject(failed);
  });

  it("judges the whole site as it is by then, with racks deleted and added on the way", async () => {
    const world = await World.create({ rackShape: SMALL_RACK, racks: 3 });
    await world.ok("DELETE", "/v1/racks/r001");
    await shortPass(world);
    await world.ok("DELETE", "/v1/racks/r002");
    await world.ok("PUT", "/v1/racks/r001", world.simulator.manifest("r001"));

    expect(await shortPass(world)).toMatchObject({ changed: 7, racksLeft: 0 });
    expect(await unexpected(world)).toEqual([]);
    await shortPass(world);

    expect((await unexpected(world)).map(({ rack }) => rack)).toEqual(Array(7).fill("r002"));
    expect((await view(world, world.mac("compute"))).freshness.stale).toBe(true);
    await nextSync(world);
    expect((await view(world, world.mac("compute"))).freshness.stale).toBe(false);
  });

  it("lists the unwatched switches of every pass, once the round ends", async () => {
    const world = await syncedWorld({ racks: 2 });
    const switches = ["r001", "r002"].map((rack) => world.mac("nvswitch", 0, rack));
    for (const mac of switches) world.fault("leak_detector_unreadable", mac);

    await shortPass(world);
    await shortPass(world);
    expect((await getUnwatched(world.ports.store)).total).toBe(0);
    await shortPass(world);

    expect((await getUnwatched(world.ports.store)).items.map(({ id }) => id)).toEqual(switches);
  });

  it("begins the next round in the pass that ends one, if there is time", async () => {
    const world = await syncedWorld({ racks: 2 });
    await shortPass(world);
    world.fault("powered_off_by_hand", world.mac("nvswitch"));

    expect(await nextSync(world)).toMatchObject({ changed: 1 });

    const { attemptedAt, types } = await statusOf(world);
    expect(types.nvswitch).toEqual({ lastSuccessAt: attemptedAt });
  });

  it("gets past a rack whose hook fails, and reports it", async () => {
    const world = await syncedWorld({ racks: 2 });

    await expect(shortPass(world, { afterRack: () => Promise.reject(new Error("No")) })).rejects.toThrow("No");

    expect((await statusOf(world)).types.compute.lastError.code).toBe("sync_failed");
    expect((await shortPass(world)).racksLeft).toBe(0);
  });
});

it("paces only work that writes", async () => {
  const { clock } = await World.create({ rackShape: SMALL_RACK });
  const pace = paced(clock, 20);
  const start = clock.now();
  const times: number[] = [];
  for (const wrote of [false, true, true, false, false])
    await clock.run(
      pace(
        async () => times.push(clock.now() - start),
        () => wrote,
      ),
    );

  expect(times).toEqual([0, 0, 50, 100, 100]);
});
