// The CLI against a local site, judged by the simulator's truth.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { TestSite } from "../e2e/harness.ts";
import { type RunOptions, rackwright } from "./run.ts";

let site: TestSite;
beforeAll(async () => {
  site = await TestSite.start({ racks: 3, powerDelay: "20ms" });
});
afterAll(() => site?.close());

const run = (args: string | string[], options?: RunOptions) => rackwright(args, { api: site.local.api, ...options });
const trays = (rack: string) => site.truth({ rack, type: "compute" });
const powerOf = async (mac: string) => (await site.truth({ mac }))[0].power;

async function withFault(fault: Parameters<TestSite["fault"]>[0], mac: string) {
  await site.fault(fault, mac);
  onTestFinished(() => site.fault(fault, mac, false));
}

describe("inventory", () => {
  it("lists and shows racks and components", async () => {
    const [tray] = await trays("r002");
    expect((await run("racks")).stdout).toMatch(/^r002 +18 +9 +8 /m);
    expect((await run("racks show r002 --json")).json().components).toHaveLength(35);
    expect((await run("components --rack r[001-002] --type compute --json")).json().items).toHaveLength(36);
    expect((await run(`components show ${tray.mac.replaceAll(":", "-").toUpperCase()}`)).stdout).toContain(tray.name);
  });

  it.each(["racks show r9", "components show nobody", "ops show none", "power on --rack r9", "components --rack r9"])(
    "answers %s with status 2",
    async (args) => {
      const { status, stderr } = await run(args);
      expect([status, stderr]).toEqual([2, expect.stringContaining(args.split(" ").at(-1) ?? "")]);
    },
  );

  it("reads a BMC afresh, and does not pass an old reading off as one", async () => {
    const [tray] = await trays("r001");
    const read = await run(`components show ${tray.name} --fresh --json`);
    expect([read.status, read.json().power]).toMatchObject([0, { observed: "on", source: "bmc" }]);

    await withFault("bmc_down", tray.mac);
    const silent = await run("components --rack r001 --type compute --fresh");
    expect(silent.status).toBe(1);
    expect(silent.stdout).toMatch(new RegExp(`${tray.name} .* unknown .* no answer`));
  });
});

describe("operations", () => {
  it("changes nothing without confirmation, and powers off with it", async () => {
    const [, tray] = await trays("r001");
    expect((await run(`power off --component ${tray.name}`)).status).toBe(2);
    expect((await run(`power off --component ${tray.name} --dry-run`)).status).toBe(0);
    expect((await run(`ops list --component ${tray.name} --json`)).json().items).toEqual([]);
    expect(await powerOf(tray.mac)).toBe("on");

    expect((await run(`power off --component ${tray.name}`, { typed: "y\n" })).status).toBe(0);
    expect(await powerOf(tray.mac)).toBe("off");
    expect((await run(`power on --component ${tray.name}`)).status).toBe(0);
    expect(await powerOf(tray.mac)).toBe("on");
  });

  it("skips a held tray, names the one that fails, and retries it", async () => {
    const [held, stuck] = await trays("r002");
    await withFault("ignores_power", stuck.mac);
    expect((await run(["hold", held.name, "--reason", "bad DIMM"])).status).toBe(0);

    const first = await run("power off --rack r002 --type compute --yes --json");
    expect([first.status, first.json().counts]).toMatchObject([1, { done: 16, failed: 1, skipped: 1 }]);
    expect((await run(`ops show ${first.json().id}`)).stdout).toContain(`failed r002 ${stuck.name}`);

    await site.fault("ignores_power", stuck.mac, false);
    const dryRun = await run(`ops retry ${first.json().id} --dry-run`);
    expect([dryRun.status, dryRun.stdout]).toEqual([0, expect.stringMatching(/1 component in 1 rack.*it was held/s)]);
    expect((await run(`ops retry ${first.json().id} --yes`)).status).toBe(0);
    expect([await powerOf(held.mac), await powerOf(stuck.mac)]).toEqual(["on", "off"]);
    expect((await run(`hold ${held.name} --reason RMA --dry-run`)).stdout).toMatch(/replaces the hold by .*: bad DIMM/);
    expect((await run(`release ${held.name} --reason mended --json`)).json().hold).toBeNull();
    expect((await run(`components show ${held.name}`)).stdout).toMatch(/Released +mended \(by arn:/);
  });

  it("stops at a tenant's host, unless overridden", async () => {
    const tray = (await trays("r001"))[2];
    await withFault("tenant", tray.mac);
    const dryRun = await run(`power off --component ${tray.name} --dry-run`);
    expect([dryRun.status, dryRun.stdout]).toEqual([1, expect.stringContaining("tenant")]);
    expect((await run(`power off --component ${tray.name} --yes`)).status).toBe(1);
    expect(await powerOf(tray.mac)).toBe("on");

    const overridden = await run(`power off --component ${tray.name} --override drained --yes --json`);
    expect([overridden.status, overridden.json().override.reason]).toEqual([0, "drained"]);
    expect(await powerOf(tray.mac)).toBe("off");
  });

  it("goes on after Ctrl-C, and is found again by its idempotency key", async () => {
    const tray = (await trays("r001"))[3];
    const args = `power off --component ${tray.name} --idempotency-key once --yes --json`;
    const stopped = await run(args, { interruptAt: /Operation/ });
    expect(stopped.status).toBe(130);

    const again = await run(args);
    expect([again.status, again.json().id]).toEqual([0, stopped.json().error.operationId]);
    expect(await powerOf(tray.mac)).toBe("off");
  });

  it("pauses, resumes and cancels a rollout", async () => {
    const args = "power off --rack r003 --rack r001 --type nvswitch --waves 1 --soak 1h --yes --no-wait --json";
    const { id } = (await run(args)).json();
    expect((await run(`ops pause ${id} --reason lunch --json`)).json().state).toBe("paused");
    expect((await run(`ops resume ${id} --no-wait --json`)).json().state).not.toBe("paused");

    const cancelled = await run(`ops cancel ${id} --json`);
    expect([cancelled.status, cancelled.json().state]).toEqual([0, "cancelled"]);
    expect((await run(`ops watch ${id}`)).status).toBe(1);
    expect((await run(`ops show ${id}`)).stdout).toMatch(/pause by .*: lunch/);
  });
});

it("deletes racks only when every name is right and it is confirmed", async () => {
  expect((await run("racks delete r[003-004] --yes")).status).toBe(2);
  expect((await run("racks delete r003")).status).toBe(2);
  expect((await run("racks delete r003 --dry-run --yes")).status).toBe(0);
  expect((await site.api("GET", "/v1/racks/r003")).status).toBe(200);

  expect((await run("racks delete r003 --yes")).status).toBe(0);
  expect((await site.api("GET", "/v1/racks/r003")).status).toBe(404);
});
