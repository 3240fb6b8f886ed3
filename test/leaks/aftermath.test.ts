// What people and NICo are told of a leak.
import { describe, expect, it, vi } from "vitest";
import { leakEventSchemas } from "../../shared/leaks/views.ts";
import { MINUTE } from "../simulation/world.ts";
import { leakSite } from "./site.ts";

const location = { room: "hall-2", position: "A07" };

it("names the place and the tenants in its events, its list and its history", async () => {
  const { world, trays, leak, leaks, clear } = await leakSite({ racks: 2, manifest: () => ({ location }) });
  for (const mac of [trays[0], trays[1], trays[3]]) world.fault("tenant", mac);
  await leak(trays[2]);
  const told = { location, tenants: [{ id: trays[0] }, { id: trays[1] }] };
  expect((await leaks()).items).toMatchObject([told]);

  world.fault("leak", trays[2], false);
  await clear("r001");

  for (const type of ["Leak Latched", "Leak Cleared"] as const)
    expect(world.events(type).map((event) => leakEventSchemas[type].parse(event))).toMatchObject([told]);
  expect((await world.ok("GET", "/v1/leaks/history")).items).toMatchObject([{ ...told, reason: "Dried" }]);
  expect((await world.ok("GET", "/v1/leaks/history?rack=r002")).items).toEqual([]);
});

it("keeps the history of a clear that could not write it", async () => {
  const { world, memory, trays, report, event, clear } = await leakSite();
  await report(event({ component: trays[0] }));
  const put = memory.store.put.bind(memory.store);
  const failing = vi
    .spyOn(memory.store, "put")
    .mockImplementation((item, at) => (item.kind === "leak-history" ? Promise.reject(new Error("no")) : put(item, at)));
  expect((await clear("r001")).status).toBe(200);
  failing.mockRestore();
  await world.sweep();
  expect((await world.ok("GET", "/v1/leaks/history")).items).toHaveLength(1);
});

describe("the mark of a latch", () => {
  it.each(["shutdown", "alert"] as const)("keeps tenants off until the clear, under %s", async (leakResponse) => {
    const { world, clock, simulator, trays, leak, clear } = await leakSite({ settings: { leakResponse } });
    const marked = () => world.leftovers().map(({ mac }) => mac);
    await leak(trays[1]);
    expect(marked()).toEqual(trays.slice(0, 2));
    expect(simulator.tryAllocate(trays[0])).toBe(false);

    world.fault("leak", trays[1], false);
    await clear("r001");
    expect(marked()).toEqual([]);
    await clock.advance(5 * MINUTE).then(world.sweep);
    expect(world.memory.store.items.filter(({ kind }) => kind === "leak-marks")).toEqual([]);
  });

  it("is placed by the sweeper once NICo is back", async () => {
    const { world, trays, report, event, leaks } = await leakSite({ settings: { leakResponse: "alert" } });
    world.fault("nico_down");
    await report(event({ component: trays[0] }));
    expect((await leaks()).items[0].unmarked).toMatchObject([{ id: trays[0] }]);
    world.fault("nico_down", undefined, false);
    await world.sweep();
    expect(world.leftovers()).toMatchObject([{ mac: trays[0] }]);
    expect((await leaks()).items[0].unmarked).toEqual([]);
  });

  it("names the source of a report that hides it", async () => {
    const { world, memory, trays, leak, leaks } = await leakSite();
    world.fault("foreign_replace_report", trays[0]);
    await leak(trays[1]);
    expect((await leaks()).items[0].unmarked).toMatchObject([
      { id: trays[0], problem: expect.stringContaining("site-admin") },
    ]);
    expect(memory.log.metrics).toContainEqual(expect.objectContaining({ name: "MarksMissing" }));
  });
});
