// Interleavings that once took a feed past its limit, or had a shed say or do what it should not.
import { expect, it } from "vitest";
import { runScript, type Script } from "./script.ts";

const BOTH = ["r001", "r002"];
const traysOf = (rack: string) => ({ racks: [rack], types: ["compute" as const] });
const stall = (ms: number) => ({ kind: "slow_request", ms }) as const;
/** With one rack's trays off, the two racks draw 16 kW, and those trays are 13 kW more. */
const NO_ROOM = { racks: BOTH, limitKw: 20 };

async function run(play: (script: Script) => Promise<unknown>, off = ["r002"]) {
  const { violations, answers, ledger } = await runScript(async (script) => {
    await script.startOff(off.flatMap((rack) => [script.mac("compute", 0, rack), script.mac("compute", 1, rack)]));
    await play(script);
  });
  expect(violations).toEqual([]);
  return [...ledger.operations.keys()].map((id) =>
    answers.get(id)?.results.map(({ outcome, error }) => error?.code ?? outcome),
  );
}

const REFUSED = ["feed_limit", "feed_limit"];

it("counts a feed afresh when a slow deletion takes the ledger of its successor", async () => {
  const outcomes = await run(async (script) => {
    await script.workload.saveFeed("hall", NO_ROOM);
    const stalled = script.strike("api", /delete FEED#hall LEDGER/, stall(5000));
    const deleted = script.workload.call("delete feed", "DELETE", "/v1/admin/feeds/hall");
    await stalled;
    await script.workload.saveFeed("hall", NO_ROOM);
    await deleted;
    await script.submit({ action: "power_on", target: traysOf("r002") });
  });

  expect(outcomes).toEqual([REFUSED]);
});

it("counts a feed afresh when its save dies over the ledger of an earlier one", async () => {
  const outcomes = await run(async (script) => {
    const { cloud, workload, ledger } = script;
    await workload.saveFeed("hall", NO_ROOM);
    void script.strike("api", /delete FEED#hall LEDGER/, { kind: "crash_before" });
    await cloud.request("DELETE", "/v1/admin/feeds/hall");
    const id = await script.submit({ action: "power_on", target: traysOf("r001") });
    await script.until(() => ledger.operations.get(id)?.finalAt);
    void script.strike("api", /put FEEDS hall/, { kind: "crash_after" });
    await cloud.request("PUT", "/v1/admin/feeds/hall", NO_ROOM);
    await script.submit({ action: "power_on", target: traysOf("r002") });
  }, BOTH);

  expect(outcomes).toEqual([["done", "done"], REFUSED]);
});

it("counts what a restart has switched off against a feed that is made meanwhile", async () => {
  const outcomes = await run(async (script) => {
    const { shownOff } = script.ledger.feeds;
    const isOff = (index: number) => shownOff.at(script.mac("compute", index), script.cloud.clock.now());
    const stalled = script.strike("task", /put TASK/, stall(30_000), () => isOff(0) && isOff(1));
    await script.submit({ action: "force_restart", target: traysOf("r001") });
    await stalled;
    await script.workload.saveFeed("hall", NO_ROOM);
    await script.submit({ action: "power_on", target: traysOf("r002") });
  });

  expect(outcomes).toEqual([["done", "done"], REFUSED]);
});

it("does not call a shed reached on a count from before its limit was set", async () => {
  await run(async (script) => {
    await script.workload.saveFeed("hall", { racks: BOTH, limitKw: 100 });
    const stalled = script.strike("api", /put SHED#/, stall(25_000));
    const shed = script.workload.shed({ feed: "hall", toKw: 20 });
    await stalled;
    await script.submit({ action: "power_on", target: traysOf("r002") });
    await shed;
  });
});

it("does not restore what a shed has only read", async () => {
  await run(async (script) => {
    const { workload, ledger } = script;
    await workload.saveFeed("hall", { racks: ["r001"], limitKw: 100 });
    const { acceptedAs = "" } = await workload.shed({ feed: "hall", toKw: 0 });
    await script.until(() => ledger.calls.some(({ task }) => task));
    void script.strike("task", /put TASK/, stall(10_000));
    await script.cloud.clock.sleep(1000);
    void script.strike("task", /put TASK/, stall(10_000));
    await workload.lift(acceptedAs, true);
  });
});

it("counts a power-on that was never confirmed against a feed that is made later", async () => {
  const outcomes = await run(async (script) => {
    const { cloud, ledger, workload } = script;
    const id = await script.submit({ action: "power_on", target: { components: [script.mac("compute")] } });
    await script.until(() => ledger.calls.some(({ rpc, outcome }) => rpc === "AdminPowerControl" && outcome === "ok"));
    cloud.simulator.setFault({ fault: "nico_down" });
    await script.until(() => ledger.operations.get(id)?.finalAt);
    cloud.simulator.setFault({ fault: "nico_down", active: false });
    await workload.saveFeed("hall", NO_ROOM);
    await script.submit({ action: "power_on", target: traysOf("r002") });
  }, BOTH);

  expect(outcomes.at(-1)).toEqual(REFUSED);
});

it("keeps no reservation for the shelves that a task has switched on", async () => {
  await run(async (script) => {
    await script.workload.saveFeed("hall", { racks: BOTH, limitKw: 100 });
    await script.submit({
      action: "force_restart",
      target: { racks: ["r001"], types: ["compute", "nvswitch", "powershelf"] },
    });
  });
});
