// Feeds and sheds, on two racks of 22.5 kW.
import { expect, test } from "vitest";
import { countOutcomes } from "../../shared/operations/outcomes.ts";
import { anOperation, page as listOf, racks, scriptedApi } from "../cli/scripted-api.ts";
import { button, expectAccessible, expectNoMarkupRan, HOSTILE, text, useBrowser } from "./console-page.ts";
import { answerFleet } from "./fleet.ts";
import { serveWorld } from "./served-world.ts";

const { open } = useBrowser();

test("a feed is added, shed, restored and deleted, and neither an overload nor an old count looks fine", async () => {
  const { api, world, inTurn } = await serveWorld({ racks: 2 });
  const { page, origin } = await open(api, "/power");
  await page.clock.setFixedTime(world.clock.now());
  const [dialog, feed] = [page.getByRole("dialog"), page.getByRole("region", { name: "Feed hall" })];
  const sheds = page.getByRole("table", { name: "Sheds" });
  const traysOn = () => world.truth({ type: "compute", power: "on" }).length;
  async function settle() {
    await dialog.waitFor({ state: "hidden" });
    await inTurn(() => world.clock.advance(3 * 60_000).then(world.sweep));
    await page.reload();
  }

  await button(page, "Add a feed").click();
  await page.getByLabel("Name").fill("hall");
  await page.getByLabel("Limit in kW").fill("1,200");
  await page.getByLabel("Racks", { exact: true }).fill("r001, r002");
  await button(page, "Save the feed").click();
  await text(dialog.getByRole("alert")).toContain("as in 1200");
  await page.getByLabel("Limit in kW").fill("40");
  await button(page, "Save the feed").click();
  expect(await feed.getByRole("meter").getAttribute("aria-valuetext")).toBe("45 kW of 40 kW, 5 kW over");
  await page.getByRole("link", { name: "Fleet" }).click();
  await text(page.getByRole("alert")).toContain("Feed hall has a rated load of 45 kW, over its limit");
  await page.getByRole("link", { name: "See the feeds and sheds" }).click();

  await button(page, "Change").click();
  await page.getByLabel("Limit in kW").fill("50");
  await button(page, "Save the feed").click();
  await text(feed).toContain("Within its limit");
  await button(page, "Shed load").click();
  await page.getByLabel("Down to").fill("35");
  await page.getByLabel("Reason").fill(HOSTILE);
  await button(page, "Show dry run").click();
  await text(dialog).toMatch(/45 kW now, 32 kW after.*2 components in 1 rack/);
  expect(await inTurn(() => world.ok("GET", "/v1/sheds"))).toMatchObject({ items: [] });
  await button(page, "Start the shed").click();
  await settle();
  await text(sheds).toMatch(/reached.*<img src=x.*Its power-off/);
  await text(feed).toContain("35 kW, lowered from 50 kW");
  expect(traysOn()).toBe(4);
  await expectNoMarkupRan(page);
  await expectAccessible(page);

  await button(page, "Lift and restore").click();
  await page.getByLabel("Reason").fill("Chiller mended");
  await button(page, "Power it on").click();
  await settle();
  await text(sheds).toMatch(/lifted.*Its restore/);
  expect(traysOn()).toBe(6);
  expect(JSON.stringify(world.memory.log.lines)).toContain("Chiller mended");

  await page.goto(`${origin}/racks/r001`);
  await text(page.getByRole("region", { name: "Rack", exact: true })).toMatch(/Feedshall.*compute 6.5 kW/);
  await button(page, "Operate on this rack").click();
  await page.getByLabel("Action").selectOption("power_on");
  await page.getByLabel("Priority").selectOption("urgent");
  await page.getByLabel("Go on past a failed switch").check();
  await button(page, "Show dry run").click();
  await text(page.getByRole("table", { name: "Feeds" })).toContain("hall45 kW45 kW50 kW5 kW free");
  await button(page, "Start power on").click();
  await text(page.getByRole("region", { name: "Request" })).toMatch(/Priorityurgent.*If a switch fails/);

  await page.clock.setFixedTime(world.clock.now() + 3_600_000);
  await page.getByRole("link", { name: "Power", exact: true }).click();
  await text(feed).toContain("Count out of date");
  expect(await feed.locator("[data-tone=good]").count()).toBe(0);
  await button(page, "Delete").click();
  await button(page, "Delete the feed").click();
  await text(page.getByRole("main")).toContain("No feeds yet");
});

test("an operation that could not be prepared says why, and offers no retry", async () => {
  const error = { code: "conflict", message: HOSTILE };
  const body = anOperation({ state: "failed", counts: countOutcomes([]), racks: racks({}), error });
  const { api } = await scriptedApi((request) => {
    if (request.path.endsWith("/op1")) return { body };
    return request.path.endsWith("/tasks") ? listOf([]) : answerFleet([], request);
  });
  const { page } = await open(api, "/operations/op1");
  await text(page.getByRole("alert")).toMatch(/could not be prepared.*<img src=x/);
  expect(await button(page, "Retry").count()).toBe(0);
  await expectNoMarkupRan(page);
});
