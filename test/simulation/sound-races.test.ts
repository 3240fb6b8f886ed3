// Interleavings in which work with nothing wrong with it once failed.

import { expect, it } from "vitest";
import { SWITCH_BUNDLE } from "../../local/nico/index.ts";
import { ComponentError } from "../../shared/managers/errors.ts";
import type { Clock } from "../../shared/platform/clock.ts";
import type { Mishap } from "./cloud/hooks.ts";
import { PLAYS } from "./plays.ts";
import { withManagers } from "./saboteurs.ts";
import { plainScenario } from "./scenario.ts";
import { runScript, type Script } from "./script.ts";

const stall = (ms: number) => ({ kind: "slow_request", ms }) as const;
const only = (script: Script, type: string) => ({ components: [script.mac(type)] });
const callsOf = ({ calls }: Script["ledger"], rpc: string) => calls.filter((call) => call.rpc === rpc);

async function outcomesOf(play: (script: Script) => Promise<unknown>): Promise<string[]> {
  const { violations, answers } = await runScript(play, { scenario: PLAYS.firmware.scenario });
  expect(violations).toEqual([]);
  return [...answers.values()].flatMap(({ results }) => results.map(({ outcome }) => outcome));
}

function failStatusCalls({ cloud }: Script, mishap: Mishap, forMs: number): void {
  const until = cloud.clock.now() + forMs;
  cloud.weather = {
    ...cloud.weather,
    mishap: (_service, _by, name) =>
      name === "GetComponentFirmwareStatus" && cloud.clock.now() < until ? mishap : undefined,
  };
}

it.each<Mishap>([{ kind: "reply_lost" }, { kind: "throttled" }, stall(10_000)])(
  "rides out a minute of $kind on a switch's update status in preflight",
  async (mishap) => {
    const outcomes = await outcomesOf(async (script) => {
      failStatusCalls(script, mishap, 60_000);
      await script.submit({ action: "force_power_off", target: only(script, "nvswitch") });
    });

    expect(outcomes).toEqual(["done"]);
  },
);

it("refuses a switch whose update status gets no answer for as long as an outage may last", async () => {
  const outcomes = await outcomesOf(async (script) => {
    failStatusCalls(script, stall(10_000), 300_000);
    await script.submit({ action: "force_power_off", target: only(script, "nvswitch") });
  });

  expect(outcomes).toEqual(["refused"]);
});

it.each(["GetComponentFirmwareStatus", "UpdateComponentFirmware"])(
  "updates a switch whose id changes just before %s",
  async (rpc) => {
    const outcomes = await outcomesOf(async (script) => {
      const struck = script.strike("worker", new RegExp(rpc), stall(100));
      const firmware = { versions: { nvswitch: SWITCH_BUNDLE } };
      await script.submit({ action: "firmware_update", target: only(script, "nvswitch"), firmware });
      await struck;
      script.cloud.simulator.setFault({ fault: "new_id", mac: script.mac("nvswitch") });
    });

    expect(outcomes).toEqual(["done"]);
  },
);

it("does not give a BMC up as busy after two tries with a long delay between them", async () => {
  const outcomes = await outcomesOf(async (script) => {
    const { cloud, ledger } = script;
    const reads = () => callsOf(ledger, "RefreshEndpointReport").length;
    const mac = script.mac("nvswitch");
    cloud.weather = { ...cloud.weather, lateness: () => (reads() === 1 ? 130_000 : 0) };
    cloud.simulator.setFault({ fault: "refresh_loses_race", mac });
    script.onCall = () => cloud.simulator.setFault({ fault: "refresh_loses_race", mac, active: reads() <= 2 });
    await script.submit({ action: "power_on", target: only(script, "nvswitch") });
  });

  expect(outcomes).toEqual(["unchanged"]);
});

it("opens a tray's window from when its command arrives, however late", async () => {
  const outcomes = await outcomesOf(async (script) => {
    const { cloud, ledger } = script;
    const isOrdered = () =>
      [...ledger.tasks.values()].some(({ latest }) =>
        latest.members.some(({ command }) => command?.order.kind === "act"),
      );
    cloud.weather = { ...cloud.weather, lateness: () => (isOrdered() ? 130_000 : 0) };
    await script.submit({ action: "firmware_update", target: only(script, "compute") });
  });

  expect(outcomes).toEqual(["done"]);
});

it("updates a tray that is on, though NICo has been told to keep it off", async () => {
  const outcomes = await outcomesOf(async (script) => {
    const { cloud, ledger } = script;
    cloud.simulator.setFault({ fault: "power_manager" });
    await script.submit({ action: "force_power_off", target: only(script, "compute") });
    await script.until(() => [...ledger.tasks.values()].every(({ latest }) => latest.phase === "closed"));
    cloud.simulator.setFault({ fault: "powered_on_by_hand", mac: script.mac("compute") });
    await cloud.clock.sleep(10_000);
    await script.submit({ action: "firmware_update", target: only(script, "compute") });
  });

  expect(outcomes).toEqual(["done", "done"]);
});

it("does not fail a tray's own work for the tenant who stops a shelf's update", async () => {
  const { violations, answers } = await runScript(
    async (script) => {
      script.onCall = ({ rpc }) => {
        if (rpc === "InsertMachineHealthReport")
          script.cloud.simulator.tryAllocate(script.mac("compute"), "just_allocated");
      };
      await script.submit({
        action: "bring_up",
        target: { racks: ["r001"] },
        firmware: { versions: { powershelf: "r1.3.9" } },
      });
    },
    { scenario: PLAYS.firmware.scenario },
  );

  expect(violations).toEqual([]);
  const shelf = [...answers.values()][0]?.results.find(({ type }) => type === "powershelf");
  expect(shelf).toMatchObject({ outcome: "refused", error: { code: "tenant_assigned" } });
});

it("does not fail preflight for a read that is still being retried, and is no longer needed", async () => {
  const { violations } = await runScript(
    async (script) => {
      const { cloud } = script;
      const shelf = script.mac("powershelf", 1);
      // A silent tray has the shelves read, and the first that reads on is enough.
      cloud.simulator.setFault({ fault: "bmc_down", mac: script.mac("compute") });
      cloud.weather = {
        ...cloud.weather,
        mishap: (service, { input }) =>
          service === "nico" && (input as { component?: string }).component === shelf
            ? { kind: "reply_lost" }
            : undefined,
      };
      await script.submit({ action: "force_power_off", target: { racks: ["r001"], types: ["compute"] } });
    },
    { scenario: { site: { ...plainScenario().site, rackShape: { compute: 2, nvswitch: 1, powershelf: 2 } } } },
  );

  expect(violations).toEqual([]);
});

/** Forces a tray off, and sends each of its readings through `intercept`. */
const forceOffWith = (intercept: <T>(clock: Clock, observe: () => Promise<T>) => Promise<T>) =>
  runScript((script) => script.submit({ action: "force_power_off", target: { components: [script.mac("compute")] } }), {
    adapt: (ports, name) =>
      withManagers(({ observe }) => ({ observe: (...args) => intercept(ports.clock, () => observe(...args)) }))(
        ports,
        name,
      ),
  });

it("does not count the tries of an outage against a read that then clashes with the explorer's", async () => {
  let clashes = 0;
  let outageEndsAt: number | undefined;
  const { violations } = await forceOffWith(async (clock, observe) => {
    outageEndsAt ??= clock.now() + 115_000;
    if (clock.now() < outageEndsAt) throw new ComponentError("passing", "nico_unreachable", "No link.");
    if (clashes++ < 3) throw new ComponentError("passing", "read_busy", "It is being read.");
    return observe();
  });

  expect(violations).toEqual([]);
});

it("outlasts a short outage that follows a long run of clashes with the explorer", async () => {
  let clashesEndAt: number | undefined;
  let refusals = 0;
  const { violations } = await forceOffWith(async (clock, observe) => {
    clashesEndAt ??= clock.now() + 120_000;
    if (clock.now() < clashesEndAt) throw new ComponentError("passing", "read_busy", "It is being read.");
    if (refusals++ < 4) throw new ComponentError("passing", "nico_unreachable", "No link.");
    // One more clash, with the simulator's own explorer, would rightly end it.
    return observe().catch(() => clock.sleep(2000).then(observe));
  });

  expect([violations, refusals > 4]).toEqual([[], true]);
});
