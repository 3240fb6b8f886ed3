// The tests share one rack, and run in order.
import { Code, ConnectError } from "@connectrpc/connect";
import { afterAll, beforeAll, expect, it } from "vitest";
import { TestSite, until } from "./harness.ts";

let site: TestSite;
beforeAll(async () => {
  site = await TestSite.start();
});
afterAll(() => site.close());

/** Syncs until some drift of this kind is reported. */
const drift = (kind: string, isWanted = (_item: { component: string }) => true) =>
  until(async () => {
    await site.tick();
    const items = (await site.list(`/v1/drift?kind=${kind}`)).filter(isWanted);
    return items.length > 0 && items;
  });

it("has its records filled when the site is ready, and keeps them and drift current", async () => {
  const [{ mac }] = await site.truth({ type: "compute" });

  const components = await site.list("/v1/components");
  expect(components.filter(({ nicoId, power }) => nicoId && power.observed === "on")).toHaveLength(35);
  expect((await site.get(`/v1/components/${mac}`)).resources.status.allocatable.gpu).toBe(4);
  expect(await site.get("/v1/drift?kind=firmware")).toMatchObject({ items: { length: 18 }, stale: [] });

  await site.fault("powered_off_by_hand", mac);
  await until(async () => (await site.tick()) && (await site.list("/v1/drift?kind=power")).length > 0);

  expect(await site.list("/v1/drift?kind=power")).toMatchObject([{ component: mac, actual: { power: "off" } }]);
  expect(site.events("Component Status Updated").at(-1).component).toBe(mac);
  expect(await site.problems()).toEqual([]);
});

it("refreshes the other types while one source fails, and marks that one stale", async () => {
  const [, { mac }] = await site.truth({ type: "compute" });
  site.onReply("FindSwitchesByIds", () => {
    throw new ConnectError("The switch table is locked", Code.Internal);
  });
  await site.fault("powered_off_by_hand", mac);

  expect(await drift("power", ({ component }) => component === mac)).toMatchObject([{ actual: { power: "off" } }]);
  expect((await site.get("/v1/drift")).stale).toMatchObject([{ type: "nvswitch" }]);
});

it("flags a replacement tray that arrives on old firmware", async () => {
  const [old] = await site.truth({ name: "gpu9-r001" });
  const mac = site.simulator.swapTray(old.mac);
  await site.importRack("r001");
  expect((await site.run({ action: "ingest", target: { components: [mac] } })).state).toBe("succeeded");

  expect(await drift("firmware", ({ component }) => component === mac)).toHaveLength(1);
});

it("reports all the hardware when nothing is expected", async () => {
  expect((await site.api("DELETE", "/v1/racks/r001")).status).toBe(204);
  const found = (await drift("unexpected")).map(({ component }) => component);

  expect(found).toEqual(expect.arrayContaining((await site.truth({ ingested: true })).map(({ mac }) => mac)));
});
