// Interleavings of the leak watch, its worker and a clear that once went wrong.
import { describe, expect, it } from "vitest";
import { getLatches } from "../../shared/inventory/latches/latches.ts";
import { plainScenario } from "./scenario.ts";
import { runScript, type Script } from "./script.ts";

const request = (ms: number) => ({ kind: "slow_request", ms }) as const;
const reply = (ms: number) => ({ kind: "slow_reply", ms }) as const;

/** The bottom tray, whose leak covers nothing else, and what people and sensors do to it. */
function stage(script: Script) {
  const { cloud, ledger } = script;
  const { simulator, clock } = cloud;
  const mac = script.mac("compute");
  const truth = () => simulator.truth("r001").find((each) => each.mac === mac);
  const calls = (rpc: RegExp) => ledger.calls.filter((call) => call.by.name === "leakWorker" && rpc.test(call.rpc));
  const clear = async () => (await cloud.request("DELETE", `/v1/admin/leaks/${mac}?reason=Dried`)).status;
  return {
    ...{ script, cloud, clock, simulator, mac, truth, calls, clear },
    report: () => cloud.putEvent("Leak Reported", { component: mac }),
    wet: (active: boolean) => simulator.setFault({ fault: "leak", mac, active }),
    latches: () => getLatches(cloud.memory.store, "r001"),
    marks: () => truth()?.healthSources.filter((source) => source.startsWith("rackwright-leak")) ?? [],
    /** Resolves at the worker's last write before it records its mark. */
    beforeMark: () => script.strike("leakWorker", /put RACK#r001 COMPONENT/, request(1)),
    async clearAndPowerOn() {
      expect(await clear()).toBe(200);
      const id = await script.submit({ action: "power_on", target: { components: [mac] } });
      await script.until(() => ledger.operations.get(id)?.finalAt);
      expect(ledger.operations.get(id)?.latest.state).toBe("succeeded");
    },
  };
}

/** A deployed stack's deadlines. Those of the plain scenario are 4 s and 8 s. */
const DEPLOYED = { nicoCall: "20s", freshRead: "60s" };

async function run(play: (site: ReturnType<typeof stage>) => Promise<unknown>, deadlines = {}) {
  const { settings } = plainScenario();
  const scenario = { hasLeaks: true, settings: { ...settings, timeouts: { ...settings.timeouts, ...deadlines } } };
  const { violations, answers } = await runScript((script) => play(stage(script)), { scenario });
  expect(violations).toEqual([]);
  const shutdowns = [...answers.values()].filter(({ operation }) => operation.requestedBy === "leak");
  return { outcomes: shutdowns.flatMap(({ results }) => results.map(({ outcome }) => outcome)) };
}

describe("a leak's mark", () => {
  it("is not placed by a stalled worker after another has cleaned up", () =>
    run(async ({ script, clock, report, beforeMark, marks }) => {
      report();
      await beforeMark();
      await script.strike("leakWorker", /put SHUTDOWN/, reply(50_000));
      await clock.sleep(120_000);
      expect(marks()).toEqual([]);
    }));

  it("does not pile up while NICo is so slow that every visit outlasts its claim", () =>
    run(async ({ cloud, clock, report, marks, calls }) => {
      cloud.weather = {
        ...cloud.weather,
        mishap: (service, { name }) => (service === "nico" && name === "leakWorker" ? reply(8000) : undefined),
      };
      report();
      await clock.sleep(300_000);
      expect(calls(/InsertMachineHealthReport/).length).toBeLessThanOrEqual(2);
      expect(marks()).toEqual([]);
    }, DEPLOYED));
});

describe("a worker that stalls across a clear and a power-on", () => {
  it("does not force off on an old reading of the latch", () =>
    run(async ({ script, clock, report, clearAndPowerOn, calls, truth }) => {
      const slow = script.strike("leakWorker", /FindMachines|Determine/, reply(600));
      report();
      await slow;
      await script.strike("leakWorker", /get LEAKS/, reply(50_000));
      await clock.sleep(1000);
      await clearAndPowerOn();
      await clock.sleep(60_000);
      expect(calls(/PowerControl/)).toEqual([]);
      expect(truth()?.power).toBe("on");
    }));

  it.each([
    ["its mark's record", /put SHUTDOWN/, reply(55_000)],
    ["NICo's desired state", /GetPowerOptions/, reply(19_000)],
  ])("leaves the desired state and the firmware window alone, having waited for %s", (_, call, stall) =>
    run(async ({ script, clock, report, beforeMark, clearAndPowerOn, calls, truth }) => {
      report();
      await beforeMark();
      await script.strike("leakWorker", call, stall);
      await clock.sleep(3000);
      await clearAndPowerOn();
      const poweredAt = clock.now();
      await clock.sleep(120_000);
      expect(calls(/UpdatePowerOption|TimeWindow/).filter(({ startedAt }) => startedAt > poweredAt)).toEqual([]);
      expect(truth()).toMatchObject({ power: "on", desiredPower: "on" });
    }, DEPLOYED),
  );

  it("does not record that the tray is wanted off", () =>
    run(async ({ script, cloud, clock, mac, report, clearAndPowerOn }) => {
      report();
      await script.strike("leakWorker", /get RACK#r001 COMPONENT/, request(50_000));
      await clock.sleep(3000);
      await clearAndPowerOn();
      await clock.sleep(60_000);
      expect((await cloud.request("GET", `/v1/components/${mac}`)).body.power.desired).toBe("on");
    }));
});

describe("a shutdown", () => {
  it("goes ahead when the latch cannot be read a second time", () =>
    run(async ({ script, clock, report, calls }) => {
      const slow = script.strike("leakWorker", /FindMachines|Determine/, reply(600));
      report();
      await slow;
      await script.strike("leakWorker", /get LEAKS/, { kind: "throttled" });
      await clock.sleep(1000);
      expect(calls(/PowerControl/)).toHaveLength(1);
    }, DEPLOYED));

  it("is not ended by a worker that read the latches before the leak", async () => {
    const { outcomes } = await run(async ({ script, cloud, clock, simulator, report, calls }) => {
      const stalled = script.strike("leakWorker", /query SHUTDOWN/, request(3000));
      cloud.queues.emergency.add({ body: { rack: "r001" } });
      await stalled;
      simulator.setFault({ fault: "nico_down" });
      report();
      await clock.sleep(5000);
      simulator.setFault({ fault: "nico_down", active: false });
      await clock.sleep(60_000);
      expect(calls(/PowerControl/)).toHaveLength(1);
    });
    expect(outcomes).toEqual(["done"]);
  });

  it.each([false, true])("is done, if its worker died after the force-off (cleared meanwhile: %s)", async (clears) => {
    const { outcomes } = await run(async ({ script, clock, report, clear }) => {
      report();
      await script.strike("leakWorker", /PowerControl/, { kind: "crash_after" });
      if (clears) expect(await clear()).toBe(200);
      await clock.sleep(60_000);
    });
    expect(outcomes).toEqual(["done"]);
  });

  it("ends its operation when the readings of both the tray and a shelf hang", () =>
    run(async ({ script, cloud, clock, report }) => {
      cloud.weather = {
        ...cloud.weather,
        mishap: (_, { name }, call) =>
          name === "leakWorker" && call === "RefreshEndpointReport" ? request(60_000) : undefined,
      };
      report();
      await clock.sleep(400_000);
      expect([...script.ledger.operations.values()].map(({ latest }) => latest.state)).toEqual(["failed"]);
    }, DEPLOYED));
});

describe("a clear that stalls after NICo said dry", () => {
  const stallClear = async ({ script, clock, wet, clear, calls }: ReturnType<typeof stage>) => {
    wet(true);
    await script.until(() => calls(/PowerControl/).length > 0);
    await clock.sleep(10_000);
    wet(false);
    await clock.sleep(1000);
    const status = clear();
    await script.strike("api", /FindMachineIds/, request(1));
    await script.strike("api", /get LEAKS/, request(20_000));
    return { status };
  };

  it("is refused if the watch has seen the leak again", () =>
    run(async (site) => {
      const { status } = await stallClear(site);
      site.wet(true);
      expect(await status).toBe(409);
      expect(await site.latches()).toHaveLength(1);
    }));

  it("does not hide a report that was sent meanwhile and comes late", () =>
    run(async (site) => {
      const { cloud, clock, report, latches } = site;
      const { status } = await stallClear(site);
      cloud.weather = { ...cloud.weather, lateness: () => 30_000 };
      report();
      expect(await status).toBe(200);
      await clock.sleep(30_000);
      expect(await latches()).toHaveLength(1);
    }));
});

it("keeps a watch going while its successor cannot reach NICo", () =>
  run(async ({ cloud, clock, script }) => {
    const looks = () => script.ledger.calls.filter(({ rpc, by }) => rpc === "FindRackIds" && by.name === "leakWatch");
    await script.until(() => looks().length > 0);
    const blind = (looks()[0]?.by.id ?? 0) + 1;
    cloud.weather = {
      ...cloud.weather,
      mishap: (service, { name, id }) =>
        service === "nico" && name === "leakWatch" && id === blind ? { kind: "throttled" } : undefined,
    };
    await clock.sleep(200_000);
    const gaps = looks().map(({ startedAt }, index, all) => startedAt - (all[index - 1]?.startedAt ?? startedAt));
    expect(Math.max(...gaps)).toBeLessThanOrEqual(10_100);
  }));
