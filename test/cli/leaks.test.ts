import { expect, it } from "vitest";
import { rackwright } from "./run.ts";
import { scriptedApi } from "./scripted-api.ts";

const latch = {
  ...{ latchId: "latch1", rack: "r001", component: null, origin: null, covers: [] },
  ...{ message: "Wet", reportedBy: "nico", latchedAt: "2027-01-31T22:00:00.000Z" },
};

async function printed(args: string, body: object) {
  const { api } = await scriptedApi(() => ({ body }));
  return (await rackwright(args, { api })).stdout;
}

it("lists the wet detectors, and what no detector watches", async () => {
  const items = [{ ...latch, response: "alert", notOff: [], detectors: ["ColdPlate"] }];
  const unwatched = { total: 3, items: [{ id: "mac", name: "switch1", type: "nvswitch", rack: "r002" }] };
  const text = await printed("leaks", { items, next: null, alerts: [], unwatched });
  expect(text).toMatch(/Wet \(ColdPlate\).*Unwatched.*r002 +switch1 +nvswitch\s+and 2 more/s);
});

it("reads the list of a stack that tells of neither", async () => {
  const text = await printed("leaks", { items: [{ ...latch, response: "alert", notOff: [] }], next: null, alerts: [] });
  expect(text).toMatch(/Wet\n$/);
});

it("says that an unproven clear rests on the inspection", async () => {
  const cleared = [
    { ...latch, basis: "no_sensor", unproven: true, clearedBy: "someone", reason: "Dried", clearedAt: latch.latchedAt },
  ];
  const text = await printed("leaks clear r001 --reason Dried --yes", { dryRun: false, cleared, remaining: [] });
  expect(text).toContain("only your inspection says that it is dry");
});
