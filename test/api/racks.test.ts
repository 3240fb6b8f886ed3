import { describe, expect, it } from "vitest";
import { rackPartition } from "../../shared/inventory/keys.ts";
import { rackStatuses } from "../../shared/inventory/status/rack-status.ts";
import { createApiSite } from "./site.ts";

const trayOf = (manifest, nth = 0) => manifest.components.filter(({ type }) => type === "compute")[nth];
const without = (manifest, gone) => ({ ...manifest, components: manifest.components.filter((one) => one !== gone) });
const passwordsOf = (manifest) =>
  manifest.components.flatMap(({ bmcs, nvos }) => [bmcs[0].password, nvos?.password ?? []].flat());

async function imported(racks = 1) {
  const site = createApiSite({ racks });
  await site.importAll();
  return site;
}

describe("PUT /v1/racks/{rack}", () => {
  it("creates a rack, with its passwords in one secret and nowhere else", async () => {
    const site = createApiSite();

    const { body } = await site.call("PUT", "/v1/racks/r001", site.manifest());

    expect(body).toMatchObject({ name: "r001", outcome: "created", warnings: [] });
    expect(await site.get("/v1/racks/r001")).toMatchObject({
      labels: { row: "row1" },
      managementPower: "rack",
      counts: { compute: 3, nvswitch: 1, powershelf: 2 },
    });
    const { items, secrets } = site.snapshot();
    const shown = JSON.stringify([
      items,
      body,
      site.ports.log,
      site.ports.bus,
      await site.get("/v1/racks/r001/manifest"),
    ]);
    expect(secrets.map(([name]) => name)).toEqual(["racks/r001"]);
    for (const password of passwordsOf(site.manifest())) {
      expect(secrets[0][1]).toContain(JSON.stringify(password));
      expect(shown).not.toContain(password);
    }
  });

  it("answers a dry run with the same changes, and stores nothing", async () => {
    const site = createApiSite();

    const dry = await site.call("PUT", "/v1/racks/r001?dryRun=true", site.manifest());

    expect(site.snapshot()).toEqual({ items: [], secrets: [] });
    expect((await site.call("PUT", "/v1/racks/r001", site.manifest())).body).toEqual({ ...dry.body, dryRun: false });
  });

  it("writes nothing for the same manifest, its export, or one without logins", async () => {
    const site = await imported();
    const before = site.snapshot();
    const bare = site.manifest();
    for (const { bmcs, nvos } of bare.components)
      for (const login of [bmcs[0], nvos ?? {}]) Object.assign(login, { user: "", password: "" });

    for (const manifest of [site.manifest(), await site.get("/v1/racks/r001/manifest"), bare]) {
      expect((await site.call("PUT", "/v1/racks/r001", manifest)).body).toMatchObject({
        outcome: "unchanged",
        unchanged: 6,
      });
    }
    expect(site.snapshot()).toEqual(before);
  });

  it("names each changed field, and of a password only that it is new", async () => {
    const site = await imported();
    const manifest = { ...site.manifest(), powerDomain: "bus-a" };
    const oldName = trayOf(manifest).info.name;
    trayOf(manifest).info.name = "renamed";
    trayOf(manifest).bmcs[0].password = "another";

    const { body } = await site.call("PUT", "/v1/racks/r001", manifest);

    expect(body.fields).toEqual([{ field: "powerDomain", from: null, to: "bus-a" }]);
    expect(body.changes[0].fields).toEqual([
      { field: "name", from: oldName, to: "renamed" },
      { field: "bmcPassword", from: null, to: null },
    ]);
    expect((await site.call("GET", "/v1/components/renamed")).status).toBe(200);
    expect((await site.call("GET", `/v1/components/${oldName}`)).status).toBe(404);
  });

  it("clears a field that the manifest no longer has", async () => {
    const site = await imported();
    const manifest = site.manifest();
    delete trayOf(manifest).position;

    await site.call("PUT", "/v1/racks/r001", manifest);

    expect((await site.get(`/v1/components/${site.macs("compute")[0]}`)).slot).toBeNull();
  });

  it("keeps a slot's history through replacements, also across a time with no tray", async () => {
    const site = await imported();
    const [first] = site.macs("compute");
    const second = site.simulator.swapTray(first);
    const { body } = await site.call("PUT", "/v1/racks/r001", site.manifest());
    const manifest = site.manifest();
    await site.call("PUT", "/v1/racks/r001", without(manifest, trayOf(manifest)));
    const third = site.simulator.swapTray(second);

    await site.call("PUT", "/v1/racks/r001", site.manifest());

    expect(body.changes).toMatchObject([{ action: "replace", id: second, replaces: { id: first } }]);
    expect((await site.get(`/v1/components/${third}`)).slotHistory.map(({ id }) => id)).toEqual([second, first]);
    expect(JSON.stringify(site.snapshot().secrets)).not.toContain(first);
    expect((await site.call("GET", `/v1/components/${first}`)).status).toBe(404);
  });

  it("refuses a MAC that another rack has, and stores nothing", async () => {
    const site = await imported();
    const before = site.snapshot();
    const manifest = { components: [trayOf(site.manifest())] };

    const { body } = await site.call("PUT", "/v1/racks/r002", manifest);

    expect(body).toMatchObject({ status: 409, errors: [{ path: ["components", 0] }] });
    expect(body.detail).toContain(`${site.macs("compute")[0]} is in rack r001`);
    expect(site.snapshot()).toEqual(before);
  });

  it("refuses the manifest of another rack, but takes a name that is only a title", async () => {
    const site = createApiSite();

    expect((await site.call("PUT", "/v1/racks/r002", site.manifest())).body.detail).toMatch(/^info.name: is r001/);
    expect((await site.call("PUT", "/v1/racks/r002", { info: { name: "Rack Two" }, components: [] })).status).toBe(200);
  });

  it("moves a component with its hold and its password", async () => {
    const site = await imported(2);
    const tray = trayOf(site.manifest());
    const { mac, password } = tray.bmcs[0];
    await site.call("PUT", `/v1/components/${mac}/hold`, { reason: "RMA" });
    const target = site.manifest("r002");
    target.components.push({ ...tray, position: { slot_id: 90 }, bmcs: [{ mac }] });

    const { body } = await site.call("PUT", "/v1/racks/r002?takeFrom=r001", target);

    expect(body.changes).toMatchObject([{ action: "move_in", from: "r001" }]);
    expect(await site.get(`/v1/components/${tray.info.name}`)).toMatchObject({
      rack: "r002",
      hold: { report: "placed" },
    });
    expect(JSON.parse(await site.ports.secrets.get("racks/r002"))[mac]).toEqual({ bmc: password });
    expect(await site.ports.secrets.get("racks/r001")).not.toContain(mac);
    expect((await site.get("/v1/racks/r001")).counts.compute).toBe(2);
  });

  it.each([
    ["removed", "/v1/racks/r001", (manifest) => without(manifest, trayOf(manifest))],
    [
      "moved to another slot",
      "/v1/racks/r001",
      (manifest) => Object.assign(trayOf(manifest).position, { slot_id: 90 }) && manifest,
    ],
    ["moved to another rack", "/v1/racks/r002?takeFrom=r001", (manifest) => ({ components: [trayOf(manifest)] })],
    ["put in another power domain", "/v1/racks/r001", (manifest) => ({ ...manifest, powerDomain: "other" })],
  ])("does not let a component be %s under a running task", async (_, url, change) => {
    const site = await imported();
    await site.startTask("r001", [site.macs("compute")[0]]);
    const before = site.snapshot();

    const { body } = await site.call("PUT", url, change(site.manifest()));

    expect(body).toMatchObject({ status: 409, detail: expect.stringContaining("op-task1") });
    expect(site.snapshot()).toEqual(before);
  });

  it("lets a component go that the running task does not touch", async () => {
    const site = await imported();
    await site.startTask("r001", [site.macs("compute")[1]]);
    const manifest = site.manifest();

    expect((await site.call("PUT", "/v1/racks/r001", without(manifest, trayOf(manifest)))).status).toBe(200);
  });

  it("keeps a latch on the slot of a replaced tray, and the tray from leaving it", async () => {
    const site = await imported();
    const [wet] = site.macs("compute");
    await site.latch("r001", wet);

    const moved = await site.call("PUT", "/v1/racks/r002?takeFrom=r001", { components: [trayOf(site.manifest())] });
    const spare = site.simulator.swapTray(wet);
    await site.call("PUT", `/v1/racks/r001?replaceLatched=${wet}`, site.manifest());

    expect(moved.body).toMatchObject({ status: 409, detail: expect.stringContaining("leak latch") });
    expect((await site.get(`/v1/components/${spare}`)).leak).toMatchObject({ origin: wet });
  });

  it("keeps other types, and components without a BMC, as inventory only", async () => {
    const site = createApiSite();
    const cdu = { type: "CDU", info: { name: "cdu" }, bmcs: [{ mac: "0A0000000001", password: "never-needed" }] };
    const manifest = { components: [cdu, { type: "ums", bmcs: [] }, { type: "ums", bmcs: null }, { type: "compute" }] };

    const { body } = await site.call("PUT", "/v1/racks/a", manifest);

    expect(body.warnings.map(({ code }) => code)).toEqual(["no_bmc"]);
    expect((await site.get("/v1/components")).items.map(({ managed }) => managed)).toEqual([
      false,
      false,
      false,
      false,
    ]);
    expect(site.snapshot().secrets).toEqual([]);
    expect((await site.call("PUT", "/v1/racks/a", await site.get("/v1/racks/a/manifest"))).body.outcome).toBe(
      "unchanged",
    );
  });
});

describe("GET /v1/racks", () => {
  it("shows conditions, tasks and leaks", async () => {
    const site = await imported();
    const [mac] = site.macs("compute");
    const conditions = expect.arrayContaining([expect.objectContaining({ type: "Degraded", reason: "LeakLatched" })]);
    await site.startTask("r001", [mac]);
    await site.startTask("r001", [mac], "task2");
    await site.latch("r001", mac);

    const { items } = await site.get("/v1/racks");

    const tasks = { running: [{ taskId: "task1", componentCount: 1 }], waiting: [{ taskId: "task2" }] };
    expect(items).toMatchObject([{ name: "r001", conditions, tasks, leaks: [{ origin: mac }] }]);
  });

  it("serves 500 racks in at most three pages", async () => {
    const site = createApiSite();
    const names = Array.from({ length: 500 }, (_, index) => `r${String(index).padStart(3, "0")}`);
    for (const name of names) await site.call("PUT", `/v1/racks/${name}`, { components: [] });

    const pages = [await site.get("/v1/racks")];
    while (pages.at(-1).next) pages.push(await site.get(`/v1/racks?next=${pages.at(-1).next}`));

    expect(pages.length).toBeLessThanOrEqual(3);
    expect(pages.flatMap(({ items }) => items.map(({ name }) => name))).toEqual(names);
  });
});

describe("DELETE /v1/racks/{rack}", () => {
  it("removes every related object and the secret, and leaves other racks alone", async () => {
    const site = createApiSite({ racks: 2 });
    await site.call("PUT", "/v1/racks/r002", site.manifest("r002"));
    const before = site.snapshot();
    await site.call("PUT", "/v1/racks/r001", site.manifest());
    await site.call("GET", `/v1/components/${site.macs("compute")[1]}?fresh=true`);
    site.simulator.swapTray(site.macs("compute")[0]);
    await site.call("PUT", "/v1/racks/r001", site.manifest());
    await rackStatuses.write(site.ports.store, { rack: "r001", conditions: [], outbox: [] });
    await site.ports.store.put(
      { pk: rackPartition("r001"), sk: "OTHER", kind: "other", schemaVersion: 1, value: 1 },
      undefined,
    );

    expect((await site.call("DELETE", "/v1/racks/r001")).status).toBe(204);

    expect(site.snapshot()).toEqual(before);
    expect((await site.call("DELETE", "/v1/racks/r001")).status).toBe(404);
  });

  it.each([
    ["a task", (site) => site.startTask("r001", []), "op-task1"],
    ["a latch", (site) => site.latch("r001", site.macs("compute")[0]), "leak latch"],
  ])("refuses a rack with %s", async (_, arrange, cause) => {
    const site = await imported();
    await arrange(site);
    const before = site.snapshot();

    const { body } = await site.call("DELETE", "/v1/racks/r001");

    expect(body).toMatchObject({ status: 409, detail: expect.stringContaining(cause) });
    expect(site.snapshot()).toEqual(before);
  });
});
