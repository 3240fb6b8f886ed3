// The tests share one rack, and run in order.
import { afterAll, beforeAll, expect, it } from "vitest";
import { createRegistry } from "../../shared/managers/registry.ts";
import { createNicoClient } from "../../shared/nico/client.ts";
import { systemClock } from "../../shared/platform/clock.ts";
import { rackwright as run } from "../cli/run.ts";
import { TestSite, until } from "./harness.ts";

let site: TestSite;
beforeAll(async () => {
  site = await TestSite.start();
});
afterAll(() => site.close());

const off = async () => (await site.truth({ power: "off" })).map(({ mac }) => mac);
const rackwright = (...args: string[]) => run(args, { api: site.local.api });
const clear = (ref: string) => site.api("DELETE", `/v1/admin/leaks/${ref}?reason=Dried`);

it("shuts a leak down, keeps it off and lets a person clear it", { timeout: 240_000 }, async () => {
  const [first, second, third] = (await site.truth({ type: "compute" })).map(({ mac }) => mac) as [
    string,
    string,
    string,
  ];

  await site.fault("leak", second);
  const { id } = await until(async () => (await site.list("/v1/operations"))[0]);
  expect(await site.finished(id)).toMatchObject({ state: "succeeded", requestedBy: "leak" });
  expect(await off()).toEqual([first, second]);
  expect((await rackwright("leaks")).stdout).toMatch(/r001 .* 2 +off, .* +NICo reports a leak/);

  await site.fault("powered_on_by_hand", second);
  await until(async () => (await off()).includes(second));
  const refused = await site.run({ action: "power_on", target: { components: [first] } });
  expect(refused.results).toMatchObject([{ outcome: "refused", error: { code: "leak_latched" } }]);
  expect((await rackwright("leaks", "clear", second, "--reason", "Dried", "--yes")).stderr).toContain("still reports");

  await site.fault("leak", second, false);
  expect((await rackwright("leaks", "clear", second, "--reason", "Dried", "--yes")).stdout).toContain("reports it dry");
  expect(await off()).toEqual([first, second]);
  expect((await site.run({ action: "power_on", target: { racks: ["r001"] } })).state).toBe("succeeded");

  await site.putEvent("Leak Reported", { component: third });
  await site.putEvent("Leak Reported", { component: "no-such-tray" });
  await until(async () => (await off()).length === 3 && site.events("Leak Alert").length > 0);
  await site.tick();
  await until(async () =>
    (await site.truth()).every(({ healthSources }) => !/rackwright-(?!latch)/.test(`${healthSources}`)),
  );
  await until(async () => (await site.truth({ mac: third }))[0]?.healthSources.includes("rackwright-latch"));
  expect(await site.problems()).toEqual([]);
});

it("powers nothing on under a latch, whoever asks", async () => {
  const target = { components: ["gpu3-r001"] };
  const poweredOn = async () => (await site.calls("AdminPowerControl")).filter(({ action }) => action === "On");
  const before = await poweredOn();
  const overridden = await site.run({ action: "force_power_on", target, override: { reason: "INC-1" } });
  await site.putEvent("Operation Requested", { action: "power_on", target, idempotencyKey: "automation" });
  const event = await until(() =>
    site.events("Operation State Changed").find((each) => each.idempotencyKey === "automation"),
  );
  await rackwright(..."schedules create wake --action power_on --component gpu3-r001 --every 1h --yes".split(" "));

  for (const { results } of [
    overridden,
    await site.retry(overridden.id),
    await site.finished(event.operationId),
    (await rackwright("schedules", "run", "wake", "--yes", "--json")).json(),
    await site.run({ action: "bring_up", target }),
    await site.run({ action: "restart", target }),
  ]) {
    expect(results).toMatchObject([{ outcome: "refused", error: { code: "leak_latched" } }]);
  }
  expect(await poweredOn()).toEqual(before);
});

it("does not latch a cleared leak again when its messages are redriven", async () => {
  expect((await clear("gpu3-r001")).status).toBe(200);
  expect((await site.run({ action: "power_on", target: { racks: ["r001"] } })).state).toBe("succeeded");

  expect(await site.redriveAll()).toBeGreaterThan(0);
  expect(await site.list("/v1/leaks")).toEqual([]);
  expect(await off()).toEqual([]);
});

it("clears nothing while the tray's sensor is silent", async () => {
  const [{ mac }] = await site.truth({ type: "compute" });
  await site.fault("leak", mac);
  await until(async () => (await off()).includes(mac));
  await site.fault("leak", mac, false);
  const nico = createNicoClient({ transport: site.simulator.transport() });
  const trays = createRegistry({ nico, clock: systemClock }).get("compute");
  await trays.undo({ id: mac }, { mark: "hardware-health.tray-leak-detection" });
  await site.tick();

  expect(await clear(mac)).toMatchObject({ status: 409, body: { code: "sensor_silent" } });
  expect(await site.list("/v1/leaks")).toMatchObject([{ component: mac }]);
});

it("shuts down every tray and switch for a rack leak, and clears nothing while the rack's sensor is broken", async () => {
  const [{ mac }] = await site.truth({ type: "compute" });
  await site.fault("rack_leak", mac);
  await until(async () => (await off()).length === 27);
  await site.fault("leak_sensor_fault", mac);
  await site.fault("rack_leak", mac, false);
  const { latchId } = (await site.list("/v1/leaks")).find(({ component }) => component === null);

  expect(await clear(latchId)).toMatchObject({ status: 409, body: { code: "sensor_silent" } });
  await site.fault("leak_sensor_fault", mac, false);
  expect((await clear(latchId)).body).toMatchObject({ cleared: [{ basis: "dry" }], remaining: [{ component: mac }] });
  expect(await site.truth({ power: "on" })).toMatchObject(Array(8).fill({ type: "powershelf" }));
});
