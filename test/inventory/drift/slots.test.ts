import { describe, expect, it } from "vitest";
import { latchOver } from "../../../shared/inventory/latches/latches.ts";
import type { World } from "../../simulation/world.ts";
import { nextSync, syncedWorld } from "../sync/site.ts";

const rackShape = { compute: 6, nvswitch: 3, powershelf: 2 };

/** Imports the rack again with other slots, and gives its trays' names from the bottom up. */
async function renumber(world: World, slotOf: (slot: number) => number, swap: number[] = []) {
  const manifest = await world.ok("GET", "/v1/racks/r001/manifest");
  for (const { position } of manifest.components) position.slot_id = slotOf(position.slot_id);
  const trays = manifest.components.filter(({ type }) => type === "compute");
  const [one, other] = swap.map((index) => trays[index]);
  if (one) [one.position, other.position] = [other.position, one.position];
  await world.ok("PUT", "/v1/racks/r001", manifest);
  await nextSync(world);
  return trays.map(({ info }) => info.name);
}

const moved = async (world: World) =>
  (await world.ok("GET", "/v1/drift?kind=moved")).items.map(({ name }) => name).sort();

describe("slots that count otherwise than NICo's positions", () => {
  it.each([
    ["rack units", (slot: number) => slot + 3],
    ["half units", (slot: number) => slot * 1.5],
  ])("are no move as %s in the same order", async (_, slotOf) => {
    const world = await syncedWorld({ rackShape });
    await renumber(world, slotOf);

    expect(await moved(world)).toEqual([]);
  });

  it.each([
    [0, 1],
    [0, 2],
    [1, 5],
  ])("show trays %i and %i as moved when they are swapped, and no other", async (...swap) => {
    const world = await syncedWorld({ rackShape });
    const names = await renumber(world, (slot) => slot * 2 + 1, swap);

    expect(await moved(world)).toEqual(swap.map((index) => names[index]).sort());
  });

  it("show a rack that is numbered from the top, which would turn a leak's shutdown upside down", async () => {
    const world = await syncedWorld({ rackShape });
    await renumber(world, (slot) => 48 - slot);

    expect((await moved(world)).length).toBeGreaterThanOrEqual(8);
  });
});

describe("half units", () => {
  it("are paged through in order", async () => {
    const world = await syncedWorld({ rackShape });
    await renumber(world, (slot) => slot / 2 + 4);
    const slots: number[] = [];
    for (let next = ""; next !== "&next=null"; ) {
      const page = await world.ok("GET", `/v1/components?limit=1${next}`);
      slots.push(...page.items.map(({ slot }) => slot));
      next = `&next=${page.next}`;
    }

    expect(slots).toHaveLength(11);
    expect(slots).toEqual(slots.toSorted((a, b) => a - b));
  });

  it("put a tray under a leak, or above it", () => {
    const tray = (slot: number) => ({ id: `tray-${slot}`, name: `tray-${slot}`, type: "compute", slot });
    const latches = [{ origin: tray(10.5), covers: [tray(10.5)] }] as never;

    expect([10, 10.5, 11].map((slot) => latchOver(latches, tray(slot)) !== undefined)).toEqual([true, true, false]);
  });
});
