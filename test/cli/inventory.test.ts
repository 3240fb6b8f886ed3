import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { syncInventory } from "../../shared/inventory/sync/sync.ts";
import { watchLeaks } from "../../shared/leaks/index.ts";
import { createApiSite, serveApi } from "../api/site.ts";
import { rackwright } from "./run.ts";

async function served() {
  const site = createApiSite({ racks: 2 });
  await site.importAll();
  const server = await serveApi(site);
  onTestFinished(server.close);
  const look = () => site.clock.run(syncInventory(site.ports).then(() => watchLeaks(site.ports, () => 0)));
  return { site, look, run: (args: string) => rackwright(args, { api: server.url }) };
}

describe("rackwright racks delete", () => {
  it("names what would be left unguarded, and needs force with a tenant", async () => {
    const { site, run } = await served();
    site.simulator.setFault({ fault: "tenant", mac: site.macs("compute")[0] });
    await run("hold gpu2-r001 --reason RMA");
    await run("schedules create nightly --action power_on --rack r001 --every 24h --yes");
    const named =
      /4 components may be on.*Tenants have gpu1-r001.*hold of gpu2-r001.*RMA.*rejected at each run: nightly/s;

    expect(await run("racks delete r001 --dry-run")).toMatchObject({ status: 1, stdout: expect.stringMatching(named) });
    expect(await run("racks delete r002 r001 --yes")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("--force"),
    });
    expect((await site.call("DELETE", "/v1/racks/r001")).body.code).toBe("tenant_assigned");
    expect((await site.get("/v1/racks")).items).toHaveLength(2);

    expect(await run("racks delete r001 --force --yes")).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(named),
    });
  });

  it("does not take NICo's silence for no tenant", async () => {
    const { site, look } = await served();
    await look();
    site.simulator.setFault({ fault: "nico_down" });
    expect((await site.call("DELETE", "/v1/racks/r001")).body.code).toBe("tenant_unknown");
    expect((await site.call("DELETE", "/v1/racks/r001?force=true")).status).toBe(204);
  });
});

describe("an import that takes a tray out of its rack", () => {
  it.each([
    ["leaving it out", (text: string) => text.replace(/.*gpu1-r001.*\n/, "")],
    ["a mistyped MAC", (text: string, mac: string) => text.replace(mac, "0a:00:00:00:00:99")],
    ["another type", (text: string) => text.replace(/.*gpu1-r001.*/, (row) => row.replace("compute", "cdu"))],
    ["another rack", (text: string) => text.replace(/^r001(?=.*gpu1-r001)/m, "r003")],
  ])("by %s needs force with a tenant", async (_, edit) => {
    const { site, run } = await served();
    const [mac] = site.macs("compute");
    site.simulator.setFault({ fault: "tenant", mac });
    const directory = mkdtempSync(join(tmpdir(), "import-"));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const file = join(directory, "site.csv");
    writeFileSync(file, edit((await run("export --format csv")).stdout, mac));

    expect(await run(`import ${file} --yes`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/A tenant has gpu1-r001.*--force/),
    });
    expect((await run(`import ${file} --force --dry-run`)).stdout).toMatch(new RegExp(`tenant.*${mac}`));
    expect((await run(`import ${file} --force --yes`)).status).toBe(0);
  });

  it("names its hold, and is the only import that needs NICo", async () => {
    const { site, run, look } = await served();
    await look();
    await run("hold gpu1-r001 --reason RMA");
    site.simulator.setFault({ fault: "nico_down" });
    const put = (mac: string, query = "") => {
      const manifest = site.manifest();
      const components = manifest.components.filter((each) => !JSON.stringify(each).toLowerCase().includes(mac));
      return site.call("PUT", `/v1/racks/r001${query}`, { ...manifest, components });
    };
    const [tray] = site.macs("compute");

    expect((await put(site.macs("nvswitch")[0])).status).toBe(200);
    for (const query of ["", "?dryRun=true"]) {
      const { status, body } = await put(tray, query);
      expect([status, body.code, body.detail]).toEqual([409, "tenant_unknown", expect.stringContaining("Held: gpu1")]);
    }
    expect((await put(tray, "?force=true")).status).toBe(200);
  });
});

it("holds and releases a range or a rack, and keeps an earlier reason", async () => {
  const { site, run } = await served();
  const reasons = async () =>
    (await site.get("/v1/components?rack=r001&type=compute")).items.map(({ hold }) => hold?.reason);

  expect((await run("hold gpu[1-4]-r001 --reason slip")).status).toBe(2);
  await run("hold gpu[1-2]-r001 --reason RMA");
  await run("hold --rack r001 --type compute --reason CHG");
  expect((await reasons()).sort()).toEqual(["CHG", "RMA", "RMA"]);
  expect((await run("racks")).stdout).toContain("3 held");

  await run("release --rack r001");
  expect(await reasons()).toEqual([undefined, undefined, undefined]);
});

it("sets and removes labels alone", async () => {
  const { site, run } = await served();
  await run("racks label r[001-002] --set row=a canary=yes");
  expect((await run("racks label r001 r009 --set row=b")).status).toBe(2);
  await run("racks label r001 --set row=c --dry-run");
  await run("racks label r001 --remove canary");

  const { items } = await site.get("/v1/components?rack=r001&type=compute");
  expect(items[0].resources.spec.labels).toEqual({ row: "a" });
  expect((await site.get("/v1/racks/r002")).labels).toEqual({ row: "a", canary: "yes" });
});

it("replaces latched hardware only when told, and then finds it by its old serial", async () => {
  const { site, run } = await served();
  const old = await site.get("/v1/components/gpu2-r001");
  await site.latch("r001", old.id);
  const successor = site.simulator.swapTray(old.id);
  const folder = mkdtempSync(join(tmpdir(), "rackwright-swap-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "r001.json");
  writeFileSync(file, JSON.stringify(site.manifest()));

  expect(await run(`import ${file} --yes`)).toMatchObject({ status: 2, stderr: expect.stringContaining(old.id) });
  expect((await run(`import ${file} --yes --replace-latched gpu2-r001`)).status).toBe(0);

  for (const ref of [old.serial, old.id.toUpperCase()])
    expect((await run(`components find ${ref} --json`)).json().items).toMatchObject([
      { rack: "r001", former: { id: old.id }, current: { id: successor } },
    ]);
  expect((await run(`components show ${old.serial} --json`)).json().id).toBe(successor);
  expect((await run(`hold ${old.serial} --reason RMA`)).status).toBe(2);
  expect((await run("components find nothing")).status).toBe(1);
});

it("is never green while it is blind, and says whether leak shutdown is armed", async () => {
  const { site, look, run } = await served();
  expect(await run("status --check")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^Not all is known.*BLIND.*Synced: never/s),
  });
  expect((await run("leaks")).stdout).toContain("one could go unseen");

  await look();
  expect(await run("status --check")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Nothing is wrong.*Leak shutdown is armed/s),
  });
  expect((await run("doctor")).stdout).toMatch(/ok +Leak shutdown +Armed/);

  await site.clock.advance(20 * 60_000);
  expect((await run("components show gpu1-r001")).stdout).toMatch(/Health +not known.*so stale/s);
});
