// What the common flags do on the commands that steer an operation.
import type { Command } from "commander";
import { describe, expect, it } from "vitest";
import { Cli } from "../../cli/frame/cli.ts";
import type { Terminal } from "../../cli/frame/terminal.ts";
import { buildProgram } from "../../cli/program.ts";
import type { OperationView } from "../../shared/operations/views.ts";
import { rackwright } from "./run.ts";
import { aDryRun, anOperation, aResult, page, racks, scriptedApi } from "./scripted-api.ts";

const by = (kind: "cancel" | "pause") => [{ kind, by: "someone", reason: null, at: "2027-01-31T22:00:00.000Z" }];
const apiWith = (fields: Partial<OperationView>) =>
  scriptedApi(({ path }) => (/tasks|results/.test(path) ? page([]) : { body: anOperation(fields) }));

it("gives every change all five flags", async () => {
  const leaves = (command: Command): Command[] =>
    command.commands.length ? command.commands.flatMap(leaves) : [command];
  const program = await buildProgram(new Cli({ stdout: process.stdout, stderr: process.stderr, env: {} } as Terminal));
  const has = (command: Command, flag: string) => command.options.some(({ long }) => long === flag);
  const changes = leaves(program).filter((command) => has(command, "--dry-run"));
  const missing = changes.flatMap((command) =>
    ["--yes", "--no-wait", "--reason", "--override", "--json"]
      .filter((flag) => !has(command, flag))
      .map((flag) => `${command.parent?.name()} ${command.name()} ${flag}`),
  );
  expect(changes.length).toBeGreaterThan(25);
  expect(missing).toEqual([]);
});

it.each([
  ["ops cancel op1", "cannot be added later"],
  ["ops pause op1", "cannot be added later"],
  ["ops resume op1", "cannot be added later"],
  ["ops retry op1", "A retry carries no override"],
  ["hold gpu1 --reason RMA", "no such guard"],
  ["release gpu1", "no such guard"],
  ["leaks clear r001 --reason dried", "Nothing overrides a leak"],
  ["schedules run weekly", "A schedule carries no override"],
])("refuses --override on %s, says why, and sends nothing", async (args, why) => {
  const { api, seen } = await apiWith({});
  const run = await rackwright(`${args} --override INC-1 --yes --json`, { api });
  expect([run.status, run.json().error.hints, seen]).toEqual([2, [expect.stringContaining(why)], []]);
});

describe("a dry run", () => {
  it.each<[string, Partial<OperationView>, number, string]>([
    ["cancel", {}, 0, "2 pending components"],
    ["pause", { racks: racks({ running: 1, queued: 3 }) }, 0, "1 running rack would finish, and 3 racks would wait"],
    ["resume", { state: "paused", racks: racks({ failed: 1, queued: 3 }) }, 0, "1 failed rack accepted"],
    ["resume", {}, 0, "would change nothing. Operation op1 is not paused"],
    ["pause", { state: "paused", controls: by("pause") }, 0, "paused already, by someone"],
    ["cancel", { state: "cancelled", controls: by("cancel") }, 0, "cancelled already, by someone"],
    ["pause", { controls: by("cancel") }, 1, "is being cancelled"],
    ["cancel", { state: "succeeded" }, 1, "has ended"],
    ["cancel", { requestedBy: "leak" }, 1, "leak shutdown"],
  ])("of %s on %j exits %i, and says: %s", async (kind, fields, status, words) => {
    const { api, seen } = await apiWith(fields);
    const run = await rackwright(`ops ${kind} op1 --dry-run --yes`, { api });
    expect([run.status, run.stdout + run.stderr]).toEqual([status, expect.stringContaining(words)]);
    expect(seen.map(({ method }) => method)).toEqual(["GET"]);
  });

  it("of a retry is the API's, with the results that it would repeat, and exits 1 on a refusal", async () => {
    const results = [
      aResult({ component: "a", outcome: "failed" }),
      aResult({ component: "b", outcome: "unconfirmed" }),
      aResult({ component: "c" }),
    ];
    const refusals = [{ rack: "r001", component: "a", name: "a", code: "tenant_assigned", message: "A tenant has a" }];
    const dryRun = { ...aDryRun({ refusals, refusedRacks: ["r001"] }), retryOf: "op1", leftOut: ["b"] };
    const { api, seen } = await scriptedApi(({ path, body }) => {
      if (path.endsWith("results")) return page(results);
      return { body: body?.dryRun ? dryRun : anOperation({ state: "failed" }) };
    });
    const run = await rackwright("ops retry op1 --dry-run --yes --json", { api });
    expect([run.status, run.json()]).toEqual([1, { ...dryRun, results: [results[0]] }]);

    const declined = await rackwright("ops retry op1", { api, typed: "n\n" });
    expect(declined.stderr).toMatch(/trays off.*Refused.*y\/N/s);
    expect(declined.stderr).not.toContain("Estimated time");
    expect(seen.filter(({ method, body }) => method === "POST" && !body?.dryRun)).toEqual([]);
  });
});

it("says that it is the wait that ends, and not the window", async () => {
  const until = new Date(Date.now() + 3_600_000).toISOString();
  const { api } = await apiWith({ waitingOn: { reason: "window", message: "Waiting for the window to open", until } });
  expect((await rackwright("ops show op1", { api })).stdout).toContain("window to open (the wait ends in");
});

it("says that a pause was in force already", async () => {
  const { api } = await apiWith({ state: "paused", controls: by("pause") });
  expect((await rackwright("ops pause op1 --reason lunch", { api })).stderr).toContain("paused already, by someone");
});

it.each<[Partial<OperationView>, RegExp]>([
  [{ override: { reason: "INC-1", by: "someone" } }, /A retry carries no override/],
  [{ requestedBy: "leak" }, /repeats by itself.*leaks list\n$/],
  [{ waitingOn: { reason: "clean_up", message: "NICo does not answer" } }, /keeps the rack. NICo does not answer/],
])("ends the watch of a failure with %j by saying %s", async (fields, words) => {
  const { api } = await apiWith({ state: "failed", ...fields });
  expect((await rackwright("ops watch op1", { api })).stdout).toMatch(words);
});

describe("what an operation left", () => {
  const left = { on: 0, off: 1, unknown: 1, flashing: 0, partial: 0, restorable: 2 };
  const results = [
    aResult({ name: "gpu1", outcome: "cancelled", left: "off" }),
    aResult({ name: "gpu2", outcome: "cancelled", left: "unknown" }),
    aResult({ name: "gpu3", outcome: "cancelled" }),
  ];
  const cancelled = () =>
    scriptedApi(({ path, body }) => {
      if (body) return { body: body.dryRun ? { ...aDryRun(), restoreOf: "op1" } : anOperation({ id: "op2" }) };
      if (/tasks|results/.test(path)) return page(path.endsWith("results") ? results : []);
      return { body: anOperation({ action: "restart", state: "cancelled", left }) };
    });

  it("is told apart from what it never touched, with the command that puts it back", async () => {
    const { stdout } = await rackwright("ops watch op1", await cancelled());
    expect(stdout).toMatch(/1 left off, 1 may be on or off.*gpu1: left off.*gpu2: may be on or off.*gpu3\n/s);
    expect(stdout).toContain("rackwright ops restore op1");
  });

  it("is restored only once that has been confirmed", async () => {
    const { api, seen } = await cancelled();
    const started = () => seen.filter(({ body }) => body && !body.dryRun).map(({ path }) => path);
    expect([(await rackwright("ops restore op1", { api })).status, started()]).toEqual([2, []]);
    await rackwright("ops restore op1 --yes --no-wait", { api });
    expect(started()).toEqual(["/v1/operations/op1/restore"]);
  });
});

it("shows every pause before a resume", async () => {
  const controls = ["Smoke", "Wrong row"].map((reason) => ({ ...by("pause")[0], reason }));
  const { stderr } = await rackwright("ops resume op1 --no-wait", await apiWith({ state: "paused", controls }));
  expect(stderr).toMatch(/Smoke.*Wrong row/s);
});
