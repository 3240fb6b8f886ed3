// Each rack of this table has a task that was stopped at another action or order.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import pMap from "p-map";
import { beforeAll, describe, expect, it } from "vitest";
import { shutdowns } from "../../shared/leaks/shutdown/record.ts";
import { registerRack } from "../../shared/managers/rack-registration.ts";
import { isFinal } from "../../shared/operations/outcomes.ts";
import type { Json } from "../provisioning/site.ts";
import { MINUTE, type World } from "../simulation/world.ts";
import { upgradeFrom } from "./release.ts";

const tableOf = (fixture: string): Json[] =>
  JSON.parse(gunzipSync(readFileSync(new URL(`${fixture}.json.gz`, import.meta.url))).toString()).table;
const openTasks = (table: Json[]): Json[] =>
  table.flatMap(({ kind, value }) => (kind === "task" && !isFinal(value.state) ? value : []));

describe("tasks that ae7cbaa stored in the middle of each action", () => {
  let world: World;
  const tasks = openTasks(tableOf("ae7cbaa-actions"));
  const states = () =>
    pMap(tasks, async ({ operationId }) => (await world.operation(operationId)).state, { concurrency: 1 });

  beforeAll(async () => {
    // That release left it to the operator to register a rack.
    const registerRacks = async ({ ports }: World) => {
      for (const rack of ["r016", "r017"]) await registerRack(ports.nico, rack, undefined);
    };
    ({ world } = (await upgradeFrom("ae7cbaa-actions", registerRacks)).site);
    for (let minutes = 0; minutes < 240 && !(await states()).every(isFinal); minutes++) {
      await world.sweep();
      await world.clock.advance(MINUTE);
    }
  });

  it("are, with the other table's, at every action and order that a plan of that release had", () => {
    const members = [...tasks, ...openTasks(tableOf("ae7cbaa"))].flatMap((task) => task.members);
    const kinds = (pick: (member: Json) => string) => [...new Set(members.map(pick).filter(Boolean))].sort().join(" ");
    expect(kinds(({ run }) => run?.kind)).toBe(
      "consistency firmware open_gate power reachable read register sleep verify_firmware verify_power wait_ready",
    );
    expect(kinds(({ command }) => command?.order.kind)).toBe("clean_up firmware mark open_gate power read register");
  });

  it("all succeed, and leave nothing behind in NICo", async () => {
    expect(await states()).toEqual(Array(17).fill("succeeded"));
    expect(world.leftovers()).toEqual([]);
  });

  it("leave the hardware, and NICo's desired power, as was asked", () => {
    for (const { rack, action, members } of tasks.filter(({ action }) => action !== "ingest")) {
      const power = action.endsWith("off") ? "off" : "on";
      for (const { id, type } of members.filter(({ witness }: Json) => !witness)) {
        const [truth] = world.truth({ mac: id });
        expect([rack, truth.power, truth.desiredPower ?? power]).toEqual([rack, power, power]);
        if (action === "firmware_update" || (action === "bring_up" && type === "compute"))
          expect([rack, truth.firmwareCurrent]).toEqual([rack, true]);
      }
    }
  });

  it("reset each tray once, whether its command had been sent or only queued", () => {
    const resets = world.powerCalls().filter(({ action }) => /restart/i.test(action ?? ""));
    const trays = ["r013", "r014"].flatMap((rack) => world.truth({ rack, type: "compute" }).map(({ mac }) => mac));
    expect(resets.flatMap(({ macs }) => macs).sort()).toEqual(trays.sort());
  });
});

it("keeps the outcome that a leak shutdown of ae7cbaa had yet to report", () => {
  const item = tableOf("ae7cbaa").find(({ kind }) => kind === "leak-shutdown");
  item.value.operations[0].verdict = { outcome: "done" };
  expect(shutdowns.decode(item).value.operations).toMatchObject([{ result: { outcome: "done" } }]);
});
