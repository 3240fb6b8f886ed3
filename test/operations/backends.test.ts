import { expect, test } from "vitest";
import { SHELF_PMC_VERSION, SWITCH_BUNDLE } from "../../local/nico/index.ts";
import { rmsManifest } from "../../local/nico/site/catalogue.ts";
import { getManifest } from "../../shared/operations/manifests.ts";
import { leakSite } from "../leaks/site.ts";
import { HOUR, MINUTE } from "../simulation/world.ts";
import { outcomesOf, RACK, smallWorld } from "./helpers.ts";

const RMS = { core: "nested", backend: "rms" } as const;
const versions = { powershelf: SHELF_PMC_VERSION };
const shelves = { action: "firmware_update", target: { ...RACK, types: ["powershelf" as const] } } as const;
const SIGNED = "https://firmware.example/pmc?signature=hidden";
const manifests = { powershelf: { ...Object(rmsManifest("nested", "powershelf", SHELF_PMC_VERSION)), url: SIGNED } };

test.each([
  [RMS, { versions }, "needs a firmware manifest"],
  [{}, { versions, manifests }, "takes no manifest"],
  [RMS, { versions: { nvswitch: SWITCH_BUNDLE }, manifests }, "needs a version for powershelf"],
  [RMS, { versions, manifests: { powershelf: { a: "é".repeat(140_000) } } }, "256 KB"],
  [RMS, { versions, manifests, accessToken: "t" }, "accessToken"],
])("a request that does not fit the site is refused (%#)", async (site, firmware, words) => {
  const world = await smallWorld(site);
  const { status, body } = await world.api("POST", "/v1/operations", { ...shelves, firmware });
  expect([status, body.detail]).toEqual([400, expect.stringContaining(words)]);
});

test("a manifest is shown by name only, serves a retry, and is deleted with its operation", async () => {
  const world = await smallWorld(RMS);
  for (const { mac } of world.truth({ type: "powershelf" })) world.fault("firmware_fails", mac);
  const first = await world.run({ ...shelves, firmware: { versions, manifests } });
  const retry = await world.finished((await world.ok("POST", `/v1/operations/${first.id}/retry`)).id);
  const isStored = async () => (await world.memory.store.query(`MANIFEST#${first.id}`)).items.length > 0;

  expect(retry.manifests).toEqual({ powershelf: "powershelf-r1.3.9 (1 KB)" });
  expect(await getManifest(world.memory.store, retry.id, "powershelf")).toBe(JSON.stringify(manifests.powershelf));
  expect(JSON.stringify([first, retry, world.memory.bus.events, world.memory.log.lines])).not.toContain(SIGNED);

  await world.clock.advance(48 * HOUR);
  await world.sweep();
  expect(await isStored()).toBe(true);
  for (const days of [400, 2]) {
    await world.clock.advance(days * 24 * HOUR);
    await world.sweep();
  }
  expect(await isStored()).toBe(false);
});

test("with NSM down, trays are still powered, and a switch's command is refused before any is sent", async () => {
  const world = await smallWorld();
  world.fault("component_manager_down");

  const whole = await world.run({ action: "force_power_off", target: RACK });
  expect(whole.results.find(({ type }) => type === "nvswitch")?.error?.code).toBe("flashing_unknown");
  expect(world.powerCalls()).toEqual([]);
  await world.run({ action: "force_power_off", target: { ...RACK, types: ["compute"] } });
  expect(outcomesOf(await world.run({ action: "power_on", target: RACK }), "compute")).toEqual([
    "done",
    "done",
    "done",
  ]);
});

test("an update outlasts an outage of NSM, and is sent once", async () => {
  const world = await smallWorld();
  const target = { components: [world.mac("nvswitch")] };
  const { id } = await world.submit({ ...shelves, target, firmware: { versions: { nvswitch: SWITCH_BUNDLE } } });
  await world.until(() => world.truth({ flashing: true }).length > 0);
  await world.clock.advance(2 * MINUTE);
  world.fault("component_manager_down");
  await world.clock.advance(HOUR);
  world.fault("component_manager_down", undefined, false);

  expect((await world.finished(id)).state).toBe("succeeded");
  expect(world.simulator.calls().filter(({ rpc }) => rpc === "UpdateComponentFirmware")).toHaveLength(1);
});

test("with NSM down, a rack's leak shuts its trays down and can be cleared", async () => {
  const { world, trays, watch, off, clear } = await leakSite();
  world.fault("component_manager_down");
  world.fault("rack_leak", trays[0]);
  await watch(2 * MINUTE);
  expect(off()).toEqual(expect.arrayContaining(trays));

  world.fault("rack_leak", trays[0], false);
  await watch(MINUTE);
  expect(await clear("r001")).toMatchObject({ status: 200 });
});
