import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { smallWorld } from "../operations/helpers.ts";
import type { World } from "../simulation/world.ts";
import { lit, purge, purged } from "./purge.ts";

// The one line that a new step adds to the product.
vi.mock(import("../../shared/operations/actions/table.ts"), async (original) => ({
  ACTIONS: { ...(await original()).ACTIONS, purge: (await import("./purge.ts")).purge },
}));

const purging = (passes: unknown) => ({
  name: "purging",
  operation_type: "power_control",
  operation: "power_on",
  steps: [{ component_type: "compute", stage: 1, pre_operation: [{ name: "Purge", parameters: { passes } }] }],
});
const REQUEST = { action: "power_on" as const, target: { racks: ["r001"] }, rule: "purging" };

describe("a step that the engine has never heard of", () => {
  let world: World;
  const dryRun = () => world.ok("POST", "/v1/operations", { ...REQUEST, dryRun: true });

  beforeEach(async () => {
    purged.length = 0;
    world = await smallWorld();
    await world.ok("PUT", "/v1/admin/rules/purging", purging(2));
  });

  it("is checked in a rule, and named, counted and timed in a dry run", async () => {
    expect((await world.api("PUT", "/v1/admin/rules/purging", purging("two"))).status).toBe(400);
    expect(await dryRun()).toMatchObject({
      disruptive: true,
      estimatedTime: "2m5s",
      plan: { stages: [{ commands: 3 }] },
    });
    expect(purged).toEqual([]);
  });

  it("runs with its own state and orders, and is undone", async () => {
    const { id } = await world.submit(REQUEST);
    await world.until(() => lit.size === 3);
    const { state, results } = await world.finished(id);
    expect([state, ...results.map(({ outcome }) => outcome)]).toEqual(["succeeded", "done", "done", "done"]);
    expect(purged.toSorted()).toEqual(results.flatMap(({ name }) => [`${name} 1`, `${name} 2`]).toSorted());
    expect(lit.size).toBe(0);
  });

  it("is refused for a tenant's sake, and on its own grounds", async () => {
    await world.run({ action: "force_power_off", target: { components: [world.mac("compute", 1)] } });
    world.fault("tenant", world.mac("compute", 0));
    const { results } = await world.run(REQUEST);
    expect(results.map(({ error }) => error?.code).toSorted()).toEqual([
      "cannot_purge",
      "rack_refused",
      "tenant_assigned",
    ]);
    expect(purged).toEqual([]);
  });

  it("says what a cancel left, is undone then too, and is not repeated by a retry", async () => {
    const { id } = await world.submit(REQUEST);
    await world.until(() => purged.length === 3);
    await world.ok("POST", `/v1/operations/${id}/cancel`, {});
    const { results } = await world.finished(id);
    expect(results.map(({ error }) => error?.code)).toEqual(Array(3).fill("half_purged"));
    expect(lit.size).toBe(0);
    expect((await world.api("POST", `/v1/operations/${id}/retry`, {})).status).toBe(409);
    expect(purged).toHaveLength(3);
  });
});

it("is rejected by the compiler without any one of its parts", () => {
  const parts = Object.keys(purge);
  const folder = "node_modules/.cache/missing-parts";
  mkdirSync(folder, { recursive: true });
  const lines = [
    'import { defineAction } from "../../../shared/operations/actions/definition.ts";',
    'import { purge } from "../../../test/extension/purge.ts";',
    "defineAction(purge);",
    ...parts.map((part) => `defineAction(purge as Omit<typeof purge, "${part}">);`),
  ];
  writeFileSync(`${folder}/parts.mts`, lines.join("\n"));
  const config = { extends: "../../../tsconfig.json", compilerOptions: { noEmit: true, rootDir: "../../.." } };
  writeFileSync(`${folder}/tsconfig.json`, JSON.stringify({ ...config, include: [], files: ["parts.mts"] }));
  let printed = "";
  try {
    execFileSync("node_modules/.bin/tsc", ["--project", folder], { encoding: "utf8" });
  } catch (error) {
    printed = (error as { stdout: string }).stdout;
  }
  rmSync(folder, { recursive: true });
  const places = [...printed.matchAll(/^\S*?([\w.-]+)\((\d+),\d+\): error/gm)].map(
    ([, file, line]) => `${file}:${line}`,
  );
  expect(places).toEqual(parts.map((_, index) => `parts.mts:${index + 4}`));
});
