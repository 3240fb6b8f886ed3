import axe from "axe-core";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startConsole } from "../../cli/console/server.ts";
import { launchChromium } from "./chromium.ts";

export const HOSTILE = `<img src=x onerror="document.title='run'"><script>alert(1)</script>`;

/** Gives a file one browser. Each test opens its own console, and fails on a script error or a policy violation. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  async function visit(url: string, options: BrowserContextOptions = {}) {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    context.setDefaultTimeout(90_000);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  }

  async function open(api: string, path = "/", options?: BrowserContextOptions) {
    const server = await startConsole({ api });
    onTestFinished(server.close);
    const { origin, hash } = new URL(server.url);
    return { page: await visit(origin + path + hash, options), origin, server };
  }
  return { open, visit };
}

/** For `await text(locator).toContain(…)`, which waits. */
export const text = (locator: Locator) => expect.poll(async () => (await locator.allTextContents()).join("\n"));
export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const focused = (page: Page) => page.locator(":focus");

/** Presses Tab until the focus is on or in `target`. */
export async function tabTo(page: Page, target: Locator, most = 30) {
  await target.waitFor();
  for (let presses = 0; presses <= most; presses++) {
    if (await target.evaluate((element) => element.contains(document.activeElement))) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`${most} presses of Tab did not reach ${target}`);
}

/** Runs axe-core's default rules, in light and in dark. */
export async function expectAccessible(page: Page) {
  // React Aria announces a busy button by reference, and keeps the announcement for 7 s, even if the button has gone.
  await expect.poll(() => page.locator("[data-live-announcer] [role=img]").count()).toBe(0);
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate<axe.AxeResults>(
      "axe.run({ preload: false, resultTypes: ['violations'] })",
    );
    const found = violations.map(
      ({ id, nodes: [node] }) => `${colorScheme} ${id}: ${node?.html} ${node?.failureSummary}`,
    );
    expect(found).toEqual([]);
  }
}

export async function expectNoMarkupRan(page: Page) {
  expect(await page.locator("main img, body script, [role=dialog] img").count()).toBe(0);
  expect(await page.title()).not.toBe("run");
}
