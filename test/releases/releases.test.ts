import pMap from "p-map";
import { beforeAll, describe, expect, it } from "vitest";
import { watchPass } from "../../shared/leaks/index.ts";
import { isFinal } from "../../shared/operations/outcomes.ts";
import type { Json, Site } from "../provisioning/site.ts";
import { MINUTE, type World } from "../simulation/world.ts";
import { upgradeFrom } from "./release.ts";

describe("a table that ae7cbaa wrote, with its executions and queue messages lost", () => {
  let site: Site;
  let world: World;
  let inFlight: string[];
  let heldMac: string;

  const operations = (): Promise<Json[]> => pMap(inFlight, world.operation, { concurrency: 1 });

  beforeAll(async () => {
    const upgraded = await upgradeFrom("ae7cbaa");
    site = upgraded.site;
    world = site.world;
    heldMac = world.mac("compute", 0, "r018");
    inFlight = upgraded.table.flatMap(({ kind, value }: Json) =>
      kind === "operation" && !isFinal(value.state) ? value.id : [],
    );
    for (let minutes = 0; minutes < 180 && !(await operations()).every(({ state }) => isFinal(state)); minutes++) {
      await world.sweep();
      void watchPass(world.ports);
      await site.pass(MINUTE);
    }
  });

  it("finishes every operation that was under way", async () => {
    const ended = await operations();
    expect(new Set(ended.map(({ action }) => action)).size).toBe(9);
    // That release registered these two racks' members and not the racks, and called the result a success.
    const failed = ended.filter(({ state }) => state !== "succeeded");
    expect(failed.map(({ action, targetSummary }) => `${action} ${targetSummary}`)).toEqual([
      "bring_up r022",
      "bring_up r023",
    ]);
    for (const { id } of failed) {
      expect(new Set((await world.results(id)).flatMap(({ error }) => error?.code ?? []))).toEqual(
        new Set(["rack_missing"]),
      );
    }
    expect(world.leftovers()).toMatchObject([
      // Its latch had no marks, and gains them.
      ...Array(2).fill({ rack: "r017", healthSources: expect.arrayContaining(["rackwright-latch"]) }),
      { mac: heldMac, healthSources: ["rackwright-hold"] },
    ]);
  });

  it("leaves the hardware as those operations asked", () => {
    const power = (rack: string) => [...new Set(world.truth({ rack, type: "compute" }).map((tray) => tray.power))];
    for (const rack of ["r002", "r003", "r004", "r009", "r011", "r012", "r021", "r024"]) {
      expect([rack, power(rack)]).toEqual([rack, ["on"]]);
    }
    expect(power("r014")).toEqual(["off"]);
    const updated = { r005: "compute", r006: "nvswitch", r007: "powershelf", r013: "compute" } as const;
    for (const [rack, type] of Object.entries(updated)) {
      expect(world.truth({ rack, type, firmwareCurrent: false })).toEqual([]);
    }
  });

  it("sends no reset a second time", () => {
    const resets = world.powerCalls().filter(({ action }) => /restart|cycle/i.test(action ?? ""));
    const macs = resets.flatMap((call) => call.macs);
    expect(macs.length).toBeGreaterThanOrEqual(6);
    expect(new Set(macs).size).toBe(macs.length);
  });

  it("keeps the hold, the schedule, the rule and the provisioned set", async () => {
    expect((await world.ok("GET", `/v1/components/${heldMac}`)).hold).toMatchObject({ reason: "Bad fan" });
    expect(await world.ok("GET", "/v1/schedules/weekly")).toMatchObject({ name: "weekly" });
    expect(await world.ok("GET", "/v1/admin/rules/slow-on")).toMatchObject({ name: "slow-on" });
    expect(await site.settled()).toMatchObject({ state: "ready" });
    expect(site.truth().instances).toHaveLength(2);
  });

  it("keeps the leak latched until the tray is dry", async () => {
    const mac = world.mac("compute", 1, "r017");
    const clear = () => world.api("DELETE", `/v1/admin/leaks/${mac}?reason=Dried`);
    expect(world.truth({ mac })).toMatchObject([{ power: "off" }]);
    expect((await clear()).status).toBe(409);

    world.fault("leak", mac, false);
    await world.clock.advance(5 * MINUTE);
    expect((await clear()).status).toBeLessThan(300);
  });
});
