// The console against the real stack on a local site. Each claim is checked against the simulator.
import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SWITCH_BUNDLE } from "../../local/nico/index.ts";
import { TestSite } from "../e2e/harness.ts";
import {
  button,
  expectAccessible,
  expectNoMarkupRan,
  focused,
  HOSTILE,
  tabTo,
  text,
  useBrowser,
} from "./console-page.ts";

const { open } = useBrowser();
let site: TestSite;
beforeAll(async () => {
  // The browser competes with the site for the machine, and no test here waits for these to run out.
  const patient = [
    "nicoCall",
    "freshRead",
    "nicoOutage",
    "gracefulShutdown",
    "updateStart",
    "flash",
    "execution",
    "hung",
  ];
  const timeouts = { ...Object.fromEntries(patient.map((name) => [name, "1m"])), powerChange: "15s" };
  site = await TestSite.start({ racks: 2, settings: { timeouts } });
}, 240_000);
afterAll(() => site?.close());

const state = (page: Page) => text(page.getByRole("status", { name: "State" }));
const unit = (page: Page, name: string) =>
  page.getByRole("option").filter({ has: page.getByText(name, { exact: true }) });
const powerOf = async (mac: string) => (await site.truth({ mac }))[0]?.power;
const operationCount = async () => (await site.list("/v1/operations")).length;
const tray = async (rack: string, index: number) =>
  (await site.list(`/v1/components?rack=${rack}&type=compute`))[index];

async function steer(page: Page, control: string) {
  await button(page, control).click();
  await button(page, `${control} operation`).click();
  await page.getByRole("dialog").waitFor({ state: "hidden" });
}

test("by keyboard alone: from the fleet to a tray, its dry run, and its power-off", async () => {
  const components = await site.list("/v1/components?rack=r002");
  const topFirst = components.toSorted((a, b) => b.slot - a.slot);
  const place = topFirst.findIndex(({ type }) => type === "compute");
  const { id, name } = topFirst[place];
  const { page } = await open(site.local.api);
  const { keyboard } = page;

  await tabTo(page, page.getByRole("listbox", { name: "Racks" }));
  await keyboard.press("ArrowRight");
  await keyboard.press("Enter");
  await tabTo(page, page.getByRole("listbox", { name: "Elevation" }));
  expect(await page.locator(".unit b").allTextContents()).toEqual(topFirst.map((each) => each.name));
  for (let step = 0; step < place; step++) await keyboard.press("ArrowDown");
  await page.getByRole("heading", { name, exact: true }).waitFor();
  await tabTo(page, button(page, "Operate"));
  await keyboard.press("Enter");
  await tabTo(page, page.getByLabel("Action"));
  await keyboard.press("ArrowDown");
  await keyboard.press("ArrowDown");
  await tabTo(page, page.getByLabel("Reason"));
  await keyboard.type(HOSTILE);
  await keyboard.press("Enter");

  await text(focused(page)).toContain(`Dry run: power off of ${name}`);
  await keyboard.press("Enter");
  await expectAccessible(page);
  expect([await operationCount(), await powerOf(id)]).toEqual([0, "on"]);

  await tabTo(page, button(page, "Start power off"));
  await keyboard.press("Enter");
  await state(page).toBe("succeeded");
  await text(page.getByRole("table", { name: "Components" })).toContain(`${name}done`);
  await text(page.getByRole("region", { name: "Request" })).toContain(HOSTILE);
  await expectNoMarkupRan(page);
  expect((await site.truth({ power: "off" })).map(({ mac }) => mac)).toEqual([id]);

  await tabTo(page, page.getByRole("link", { name: "Open its elevation" }));
  await keyboard.press("Enter");
  await text(unit(page, name)).toMatch(/off(just now|\w+ ago)/);
});

test("a rollout shows its waves and its wait, and can be paused, resumed and cancelled", async () => {
  const { page } = await open(site.local.api);
  await button(page, "Operate on 2 racks").click();
  await page.getByLabel("Action").selectOption("Update firmware");
  await button(page, "NVLink switch").click();
  await page.getByLabel("Switch bundle").fill(SWITCH_BUNDLE);
  await page.getByLabel("Waves", { exact: true }).fill("1, 100%");
  await page.getByLabel("Soak").fill("an hour");
  await button(page, "Show dry run").click();
  await text(page.getByRole("alert")).toContain("Soak: expected a duration");
  await expectAccessible(page);
  await page.getByLabel("Soak").fill("1h");
  await button(page, "Show dry run").click();
  await page.getByLabel("type the number of racks").fill("2");
  await button(page, "Start firmware update").click();

  await text(page.getByRole("region", { name: "Progress" })).toContain("Wave 1 is soaking");
  await text(page.getByRole("listbox", { name: "Timeline" })).toMatch(
    /Wave 1.*r001succeeded.*Not released.*r002queued/,
  );
  await steer(page, "Pause");
  await state(page).toBe("paused");
  await expectAccessible(page);
  await steer(page, "Resume");
  await state(page).toBe("running");
  await steer(page, "Cancel");
  await state(page).toBe("cancelled");

  const updated = await site.truth({ type: "nvswitch", firmwareCurrent: true });
  expect(updated.map(({ rack }) => rack)).toEqual(Array(9).fill("r001"));
});

test("a failure shows its cause, and a retry finishes the work", async () => {
  const { id: mac, name } = await tray("r001", 0);
  await site.fault("ignores_power", mac);
  const failed = await site.run({ action: "force_power_off", target: { components: [mac] } });
  const { page } = await open(site.local.api, "/operations?state=failed");
  await page.getByRole("table").waitFor();
  await expectAccessible(page);
  await page.getByRole("link", { name }).first().click();

  await text(page.getByRole("table", { name: "Errors" })).toContain(`${name}${failed.results[0]?.error?.message}`);
  await expectAccessible(page);
  await site.fault("ignores_power", mac, false);
  await button(page, "Retry").click();
  await button(page, "Start force power off").click();

  await state(page).toBe("succeeded");
  await text(page.getByRole("region", { name: "Request" })).toContain(`Retry of${failed.id}`);
  expect(await powerOf(mac)).toBe("off");
});

test("a tenant's tray is marked, and its dry run cannot be confirmed", async () => {
  const { id, name } = await tray("r001", 3);
  await site.fault("tenant", id);
  await site.tick();
  const { page } = await open(site.local.api, `/racks/r001?component=${id}`);
  await text(unit(page, name)).toContain("tenant");

  await button(page, "Operate on this rack").click();
  await page.getByLabel("Action").selectOption("Power off");
  await button(page, "Show dry run").click();

  await text(page.getByRole("table", { name: "Refusals" })).toContain(name);
  expect(await button(page, "Start power off").isDisabled()).toBe(true);
  await page.keyboard.press("Escape");
  await text(focused(page)).toContain("Operate on this rack");
});

test("a hold and a label with markup stay text", async () => {
  const { id, name } = await tray("r002", 5);
  const manifest = { ...(await site.manifest("r002")), labels: { row: HOSTILE } };
  expect((await site.api("PUT", "/v1/racks/r002", manifest)).status).toBe(200);
  const { page } = await open(site.local.api, `/racks/r002?component=${id}`);

  await button(page, "Hold").click();
  await page.getByLabel("Reason").fill(HOSTILE);
  await page.keyboard.press("Enter");

  await text(unit(page, name)).toContain("held");
  await text(page.getByRole("region", { name, exact: true })).toContain(HOSTILE);
  await text(page.getByRole("region", { name: "Rack", exact: true })).toContain(`row=${HOSTILE}`);
  await expectNoMarkupRan(page);
  expect((await site.get(`/v1/components/${id}`)).hold.reason).toBe(HOSTILE);
  await page.getByRole("link", { name: "Fleet" }).click();
  await text(page.getByRole("listbox")).toContain(HOSTILE);
  await expectNoMarkupRan(page);
});

test("a leak appears on an open page, and leads to its tray", async () => {
  const { id, name } = await tray("r002", 8);
  const { page } = await open(site.local.api);
  await page.getByRole("option", { name: "r002" }).waitFor();

  await site.fault("leak", id);
  await site.tick();

  await page.getByRole("option", { name: "r002, Leak" }).waitFor();
  await text(page.getByRole("list", { name: "The site's conditions" })).toMatch(/Degraded/);
  await page.getByRole("alert").getByRole("link", { name }).click();
  await text(unit(page, name)).toMatch(/off.*leak/);
  await expectAccessible(page);
  expect(await powerOf(id)).toBe("off");
});

test("a link to a rack that is not there says so", async () => {
  const { page } = await open(site.local.api, "/racks/r999");
  await text(page.getByRole("alert")).toMatch(/Cannot load the rack.*r999/);
});
