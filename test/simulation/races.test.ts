// Interleavings that once broke a promise. Each is too rare to be left to the seeds of one test run.
import { expect, it } from "vitest";
import type { AdminRequest } from "../../shared/operations/request.ts";
import { signalOf } from "./checks/evidence.ts";
import type { MadeCall } from "./ledger.ts";
import { plainScenario } from "./scenario.ts";
import { runScript, type Script } from "./script.ts";
import { SMALL_RACK, World } from "./world.ts";

const TRAYS = { racks: ["r001"], types: ["compute" as const] };
const EVERY_TYPE = ["compute", "nvswitch", "powershelf"] as const;
const stall = (ms: number) => ({ kind: "slow_request", ms }) as const;
const isClosed = ({ ledger }: Script): boolean =>
  [...ledger.tasks.values()].every(({ latest }) => latest.phase === "closed");

it("clears a place in line that a replaced execution takes after its task has ended", async () => {
  const { violations } = await runScript(async (script) => {
    const stalled = script.strike("task", /get RACK#r001 TURN/, stall(30_000));
    const id = await script.submit({ action: "power_on", target: TRAYS });
    await stalled;
    await script.workload.steer("cancel", id);
    await script.cloud.clock.sleep(40_000);
    expect(isClosed(script)).toBe(true);
  });

  expect(violations).toEqual([]);
});

it("does not let a stalled clean-up change NICo after its rack is free", async () => {
  const { violations } = await runScript(
    async (script) => {
      const target = { components: [script.mac("compute")] };
      const isCleaning = () => [...script.ledger.tasks.values()].some(({ claims }) => claims.size > 0);
      void script.strike("worker", /get LEAKS/, stall(58_000), isCleaning);
      // The stalled worker holds the tray's message group, so only a second copy of a message can get past it.
      script.cloud.weather = { ...script.cloud.weather, repeatAfter: () => 2000 };
      await script.submit({ action: "force_power_off", target });
      await script.cloud.clock.sleep(120_000);
    },
    { scenario: { settings: { ...plainScenario().settings, intervals: { statusPoll: "1s" } } } },
  );

  expect(violations).toEqual([]);
});

it.each(["InsertMachineHealthReport", "GetPowerOptions", "UpdatePowerOption", "RemoveMachineHealthReport"])(
  "keeps a tray off and removes its mark when its id changes just before %s",
  async (rpc) => {
    const { violations, after } = await runScript(async (script) => {
      const mac = script.mac("compute");
      const isMarked = () => script.ledger.calls.some((call) => call.rpc === "InsertMachineHealthReport");
      const struck = script.strike(
        "worker",
        new RegExp(rpc),
        stall(100),
        () => rpc !== "GetPowerOptions" || isMarked(),
      );
      await script.submit({ action: "force_power_off", target: { components: [mac] } });
      await struck;
      script.cloud.simulator.setFault({ fault: "new_id", mac });
    });

    expect(violations).toEqual([]);
    expect([...after.values()].filter(({ power }) => power === "off")).toMatchObject([{ desiredPower: "off" }]);
  },
);

it("puts the desired state back when the tray's id changes during the clean-up", async () => {
  const { violations } = await runScript(async (script) => {
    const mac = script.mac("compute");
    const { simulator } = script.cloud;
    script.onCall = ({ rpc }) => void (rpc === "UpdatePowerOption" && simulator.setFault({ fault: "bmc_down", mac }));
    const isCleaning = () => [...script.ledger.tasks.values()].some(({ claims }) => claims.size > 0);
    const struck = script.strike("worker", /GetPowerOptions/, stall(100), isCleaning);
    await script.submit({ action: "force_power_off", target: { components: [mac] } });
    await struck;
    simulator.setFault({ fault: "new_id", mac });
  });

  expect(violations).toEqual([]);
});

it("tells NICo to keep an off tray off, although its id changed while it was being read", async () => {
  const { violations, after } = await runScript(async (script) => {
    const mac = script.mac("compute");
    const { simulator } = script.cloud;
    simulator.setFault({ fault: "powered_off_by_hand", mac });
    const struck = script.strike("worker", /RefreshEndpointReport/, stall(100));
    await script.submit({ action: "power_off", target: { components: [mac] } });
    await struck;
    simulator.setFault({ fault: "new_id", mac });
  });

  expect(violations).toEqual([]);
  expect([...after.values()].filter(({ power }) => power === "off")).toMatchObject([{ desiredPower: "off" }]);
});

it("reads the trays again before it repeats a shelf's power-off that an outage held up", async () => {
  let id = "";
  const { violations, powerHistory, answers } = await runScript(async (script) => {
    const { simulator, clock } = script.cloud;
    const shelf = script.mac("powershelf");
    await script.submit({ action: "force_power_off", target: { racks: ["r001"] } });
    await script.until(() => isClosed(script));
    const struck = script.strike("worker", /ComponentPowerControl/, stall(100));
    id = await script.submit({ action: "force_power_off", target: { components: [shelf] } });
    await struck;
    simulator.setFault({ fault: "nico_down" });
    await clock.sleep(30_000);
    simulator.setFault({ fault: "powered_on_by_hand", mac: script.mac("compute") });
    simulator.setFault({ fault: "nico_down", active: false });
  });

  expect(violations).toEqual([]);
  expect(powerHistory.filter(({ type }) => type === "powershelf")).toEqual([]);
  expect(answers.get(id)?.results).toMatchObject([{ outcome: "refused", error: { code: "load_still_on" } }]);
});

it.each([
  ["force_power_off", ["nvswitch"]],
  ["warm_reset", ["nvswitch"]],
  ["force_power_off", EVERY_TYPE],
  ["force_restart", EVERY_TYPE],
] as const)("lets no tenant in between the last check and a %s of %s", async (action, types) => {
  const gotIn = new Map<MadeCall, boolean>();
  const { violations, answers } = await runScript(async (script) => {
    script.onCall = (call) => {
      if (call.rpc !== "ComponentPowerControl") return;
      gotIn.set(call, script.cloud.simulator.tryAllocate(script.mac("compute")));
    };
    await script.submit({ action, target: { racks: ["r001"], types: [...types] } });
  });

  const disruptive = [...gotIn].filter(([call]) => signalOf(call) !== "on");
  expect(disruptive.map(([, wasAllocated]) => wasAllocated)).toEqual(
    types.filter((type) => type !== "compute").map(() => false),
  );
  expect(violations).toEqual([]);
  expect([...answers.values()]).toMatchObject([{ operation: { state: "succeeded" } }]);
});

it.each([
  ["compute", "asking for its instance", false],
  ["compute", "waiting", true],
  ["nvswitch", "asking for its instance", false],
  ["nvswitch", "waiting", true],
] as const)("keeps a %s on for a tenant who comes just before the mark, by %s", async (type, _, isDenied) => {
  let wasAllocated = false;
  const { violations, answers } = await runScript(async (script) => {
    const { simulator } = script.cloud;
    simulator.setFault({ fault: "admin_denied", active: isDenied });
    script.onCall = ({ rpc }) => {
      if (rpc === "InsertMachineHealthReport")
        wasAllocated ||= simulator.tryAllocate(script.mac("compute"), "just_allocated");
    };
    await script.submit({ action: "force_power_off", target: { components: [script.mac(type)] } });
  });

  expect(wasAllocated).toBe(true);
  expect(violations).toEqual([]);
  expect([...answers.values()][0]?.results).toMatchObject([{ outcome: "refused", error: { code: "tenant_assigned" } }]);
});

it.each([
  ["before it has checked the request", /get RACK#r001 TURN/],
  ["as it stores the operation", /put OP/],
])("gives one answer to two copies of an event, of which one stalls %s", async (_, call) => {
  const { violations, answers, cloud } = await runScript(async (script) => {
    const request: AdminRequest = { action: "warm_reset", target: TRAYS, onConflict: "reject" };
    script.cloud.weather = { ...script.cloud.weather, repeatAfter: () => 5000 };
    const stalled = script.strike("intake", call, stall(50_000));
    script.workload.sendEvent(request);
    await stalled;
    // Keeps the rack busy for the second copy, and is over when the first goes on.
    await script.submit({ action: "force_restart", target: TRAYS });
  });

  const rejections = cloud.memory.bus.events.filter(({ detailType }) => detailType === "Operation Rejected");
  const resets = [...answers.values()].filter(({ operation }) => operation.action === "warm_reset");
  expect(rejections.length + resets.length).toBe(1);
  expect(violations).toEqual([]);
});

it("waits for the BMCs to boot from the shelf's power-on that worked, not from one that was never sent", async () => {
  const { violations, answers } = await runScript(async (script) => {
    await script.submit({ action: "force_power_off", target: { racks: ["r001"], types: [...EVERY_TYPE] } });
    await script.until(() => isClosed(script));
    void script.strike("worker", /ComponentPowerControl/, { kind: "crash_before" });
    await script.submit({ action: "power_on", target: { racks: ["r001"] } });
  });

  expect(violations).toEqual([]);
  expect([...answers.values()].map(({ operation }) => operation.state)).toEqual(["succeeded", "succeeded"]);
});

it("rejects an event, and leaves no dead letter, when its rack is taken after a first try has failed", async () => {
  const { violations, cloud } = await runScript(async (script) => {
    const failed = script.strike("intake", /put TASK/, { kind: "throttled" });
    void script.strike("intake", /get REJECTION/, stall(3000), () => script.ledger.tasks.size > 0);
    script.workload.sendEvent({ action: "warm_reset", target: TRAYS, onConflict: "reject" });
    await failed;
    script.cloud.simulator.setFault({ fault: "firmware_never_starts", mac: script.mac("compute") });
    await script.submit({ action: "firmware_update", target: TRAYS });
    script.cloud.simulator.setFault({ fault: "nico_down" });
    await script.cloud.clock.sleep(200_000);
    script.cloud.simulator.setFault({ fault: "nico_down", active: false });
  });

  expect(cloud.memory.bus.events.filter(({ detailType }) => detailType === "Operation Rejected")).toHaveLength(1);
  expect(cloud.meter.usage.requests["queue.deadLetter"]).toBeUndefined();
  expect(violations).toEqual([]);
});

it("does not flash a switch again when the link loses the status that is read after the update", async () => {
  const updatesOf = ({ calls }: Script["ledger"]) => calls.filter(({ rpc }) => rpc === "UpdateComponentFirmware");
  const { violations, ledger } = await runScript(async (script) => {
    const isSent = () => updatesOf(script.ledger).length > 0;
    const struck = script.strike("worker", /GetComponentFirmwareStatus/, { kind: "reply_lost" }, isSent);
    const firmware = { versions: { nvswitch: "1.3.1" } };
    await script.submit({ action: "firmware_update", target: { components: [script.mac("nvswitch")] }, firmware });
    await struck;
  });

  expect([violations, updatesOf(ledger).length]).toEqual([[], 1]);
});

it("does not take the explorer's read that was under way for the one that it asked for", async () => {
  // Its passes follow each other with no pause, so the next read has begun when the last is stored.
  const world = await World.create({
    racks: 1,
    rackShape: SMALL_RACK,
    timings: { explorerPass: 1000, explorerRead: 5000 },
  });
  const id = world.mac("compute");
  world.fault("no_refresh_rpc");
  await world.clock.advance(12_000);
  world.fault("powered_off_by_hand", id);

  let ticket: string | undefined;
  const shown = await world.until(async () => {
    const { power } = await world.clock.run(
      world.ports.managers.get("compute").observe({ id }, { fresh: true, ticket }),
    );
    if (power.state !== "pending") return power.state;
    ticket = power.ticket;
  });

  expect(shown).toBe("off");
});
