import { expect, it, onTestFinished, vi } from "vitest";
import { COUNT_STALE_AFTER_MS } from "../../client/power-words.ts";
import { STALE_AFTER_MS } from "../../shared/inventory/sync/status.ts";
import { countOutcomes } from "../../shared/operations/outcomes.ts";
import { serveWorld } from "../browser/served-world.ts";
import { type RunOptions, rackwright } from "./run.ts";
import { anOperation, aTask, page, problem, racks, scriptedApi } from "./scripted-api.ts";

/** Two racks of 22.5 kW on one feed. Time passes whenever the CLI looks at an operation or a shed. */
async function hall() {
  const { world, inTurn } = await serveWorld({ racks: 2 });
  const { api } = await scriptedApi(({ method, url, path, body, headers }) =>
    inTurn(async () => {
      const [, kind, id = ""] = /^\/v1\/(operations|sheds)\/(\w+)$/.exec(path) ?? [];
      if (kind === "operations") await world.finished(id);
      if (kind === "sheds") await world.clock.advance(60_000).then(world.sweep);
      return world.api(method, url, body, headers as Record<string, string>);
    }),
  );
  const clock = vi.spyOn(Date, "now").mockImplementation(() => world.clock.now());
  onTestFinished(() => clock.mockRestore());
  const run = (args: string, options?: RunOptions) => rackwright(args, { api, ...options });
  const traysOn = () => world.truth({ type: "compute", power: "on" }).length;
  await run("feeds set hall --limit 50kW --ramp 100 --rack r[001-002]");
  return { world, run, traysOn };
}

it("sheds only once confirmed, keeps the feed's own limit through a change, and restores", async () => {
  const { run, traysOn } = await hall();
  const start = "sheds start hall --to 35 --reason chiller";
  expect((await run(`${start} --dry-run`)).stdout).toMatch(/45 kW now, 32 kW after.*rated.*2 components in 1 rack/s);
  expect([(await run(start)).status, (await run(start, { typed: "n\n" })).status, traysOn()]).toEqual([2, 1, 6]);

  const started = await run(`${start} --json`, { typed: "y\n" });
  const { id, state } = started.json();
  expect([started.status, state, traysOn()]).toEqual([0, "reached", 4]);
  expect((await run("status")).stdout).toContain(`sheds lift ${id} --restore`);
  expect((await run("sheds list --in-force")).stdout).toMatch(/hall +35 kW +reached/);
  expect((await run("feeds delete hall --dry-run")).status).toBe(1);
  expect((await run("feeds set hall --ramp 200")).stdout).toMatch(/35 kW, lowered from 50 kW.*200 kW a minute/s);
  expect(await run("power on --all --dry-run")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/rated load, not measured.*hall +32 kW +32 kW +35 kW +3 kW free.*feed_limit/s),
  });

  const lifted = await run(`sheds lift ${id} --restore --yes --json`);
  expect([lifted.status, lifted.json().restore.state, traysOn()]).toEqual([0, "succeeded", 6]);
  expect((await run("feeds set hall --no-ramp --json")).json()).not.toHaveProperty("rampKwPerMinute");
  await run("feeds delete hall --yes");
  expect((await run("feeds --json")).json()).toEqual({ items: [] });
});

it("fails a shed that cannot be reached or ends short, and the status with it", async () => {
  const { world, run, traysOn } = await hall();
  const tray = world.mac("compute");
  world.fault("tenant", tray);
  const start = "sheds start hall --to 0 --reason fire --yes";
  expect(await run(start)).toMatchObject({ status: 1, stderr: expect.stringContaining("--override REASON") });
  expect(traysOn()).toBe(6);

  world.fault("tenant", tray, false);
  world.fault("ignores_power", tray);
  expect(await run(start)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/State +short\nLeft to shed +\d/),
  });
  expect((await run("status")).stdout).toMatch(/FeedOverLimit.*ShedShort/s);
});

it("takes neither an overload nor an old count for good news", async () => {
  const { world, run } = await hall();
  expect((await run("status --check")).status).toBe(0);
  await run("feeds set hall --limit 40");
  expect(await run("status --check")).toMatchObject({ status: 1, stdout: expect.stringMatching(/^Too much load/) });
  await run("feeds set hall --limit 50");
  expect(COUNT_STALE_AFTER_MS).toBe(STALE_AFTER_MS);
  await world.clock.advance(STALE_AFTER_MS + 1000);
  expect((await run("feeds")).stdout).toContain("5 kW free, by a stale count");
  expect((await run("status")).stdout).toContain("FeedCountStale");
});

it("passes on a priority and what to do about a failed switch, in a schedule too", async () => {
  const { run } = await hall();
  const flags = "--all --priority urgent --on-switch-failure continue --yes";
  const shown = /Priority +urgent\nIf a switch fails +its rack's trays/;
  const { id } = (await run(`power on ${flags} --no-wait --json`)).json();
  expect((await run(`ops show ${id}`)).stdout).toMatch(shown);
  expect((await run(`schedules create daily --action power_on --every 24h ${flags}`)).stdout).toMatch(shown);
  expect((await run(`power off ${flags}`)).stderr).toContain("--on-switch-failure: applies only to");
  expect((await run("racks show r001")).stdout).toMatch(
    /compute 6.5 kW, nvswitch 1.5 kW each \(rated.*\nShed order +0/,
  );
});

it.each([
  ["feeds set a --limit 1,200 --rack r001", "as in 1200"],
  ["feeds set a --limit 5", "needs --limit, and --rack or --label"],
  ["feeds set a --limit 5 --rack r001 --label row=a", "not both"],
  ["feeds set a --limit 5 --ramp 0 --rack r001", "--ramp: must be 1"],
  ["sheds start a --to 5", "--reason"],
])("refuses %s", async (args, words) => {
  const { api, seen } = await scriptedApi(() => page([]));
  expect(await rackwright(args, { api })).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  expect(seen.filter(({ method }) => method !== "GET")).toEqual([]);
});

it.each([
  [404, 0],
  [403, 1],
])("shows the site's status although the feeds answer %i", async (answer, status) => {
  const counts = { total: 1, available: 1, progressing: 0, degraded: 0, upgradeable: 1 };
  const body = { conditions: [], racks: counts, problems: [], operations: [], relatedObjects: [] };
  const { api } = await scriptedApi(({ path }) => (path === "/v1/status" ? { body } : problem(answer, "No")));
  expect(await rackwright("status --check", { api })).toMatchObject({
    status,
    stdout: expect.stringMatching(/1 rack/),
  });
});

const waitingOn = { reason: "queue", message: "Preparing the work on 2000 racks" } as const;
const preparing = anOperation({
  state: "queued",
  counts: countOutcomes([]),
  racks: racks({ queued: 2000 }),
  waitingOn,
});

it.each([undefined, ""])("watches an operation that is prepared, and fails with only an error", async (typed) => {
  const error = { code: "conflict", message: "r007 is busy" };
  const failed = { ...preparing, state: "failed", racks: racks({}), waitingOn: null, error };
  const { api } = await scriptedApi(({ path }, earlier) =>
    path.endsWith("op1") ? { body: earlier < 2 ? preparing : failed } : page([]),
  );
  const { status, stdout } = await rackwright("ops watch op1", { api, typed });
  expect(status).toBe(1);
  expect(stdout).toMatch(/Preparing the work.*failed after .*: nothing was sent\nr007 is busy \[conflict\]/s);
  expect(stdout).not.toMatch(/NaN|ops retry/);
  expect((await rackwright("ops show op1", { api })).stdout).toMatch(/Error +r007 is busy/);
});

it("shows a large operation's racks as soon as it is prepared", async () => {
  const { api } = await scriptedApi(({ path }, earlier) => {
    if (path.endsWith("op1")) return { body: earlier < 2 ? preparing : anOperation() };
    return page(earlier < 3 ? [] : [aTask()]);
  });
  expect((await rackwright("ops watch op1", { api, interruptAt: /trays off/ })).status).toBe(130);
});
