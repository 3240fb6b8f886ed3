// Old or missing knowledge, and failures that something other than a task ends or begins.
import { describe, expect, it } from "vitest";
import { bmcErrorInWords } from "../../../shared/managers/bmc-errors.ts";
import { fireSchedules } from "../../../shared/schedules/fire.ts";
import { HOUR, MINUTE, SMALL_RACK, World } from "../../simulation/world.ts";
import { byType, healthSite } from "./site.ts";

const reasons = ({ problems }: { problems: { reason: string }[] }) => problems.map(({ reason }) => reason);

describe("a job that learns nothing", () => {
  it("is a problem although it has never run", async () => {
    const world = await World.create({ rackShape: SMALL_RACK });
    expect(await world.ok("GET", "/v1/status")).toMatchObject({
      leakDetection: { blind: true, at: null },
      freshness: { sync: { stale: true, at: null } },
      notices: [{ reason: "NotSynced", racks: ["r001"] }],
    });
    await world.clock.advance(16 * MINUTE);
    expect(reasons(await world.ok("GET", "/v1/status"))).toEqual(["LeakDetectionBlind", "SyncStale", "HealthStale"]);
  });

  it("makes each rack and component stale", async () => {
    const { world, watch, status } = await healthSite();
    const shown = async () =>
      [(await world.ok("GET", "/v1/racks")).items[0], (await world.ok("GET", "/v1/components")).items[0]].map(
        ({ freshness }) => freshness,
      );
    const [fresh] = await shown();
    expect(await shown()).toEqual([fresh, { at: expect.any(String), stale: false, cause: null }]);

    watch.running = false;
    await world.clock.advance(2 * MINUTE);
    expect(reasons(await status())).toEqual(["LeakDetectionBlind"]);
    await world.clock.advance(15 * MINUTE);
    const stale = { at: fresh.at, stale: true, cause: "The sync is not running." };
    expect(await shown()).toEqual([stale, stale]);
  });

  it("blinds leak detection as soon as NICo is found to be away", async () => {
    const { world, watch, pass } = await healthSite();
    watch.running = false;
    await world.clock.advance(1000);
    world.fault("nico_down");
    expect((await pass()).leakDetection).toMatchObject({ blind: true, cause: expect.stringContaining("NICo") });
  });
});

it.each(["nico_down", "leak"] as const)("gives each condition words of its own after %s", async (fault) => {
  const { world, pass, watchLeaks, rack } = await healthSite();
  world.fault(fault, fault === "leak" ? world.mac("compute") : undefined);
  await watchLeaks();
  for (const conditions of [byType((await pass()).conditions), await rack()]) {
    const { Available, Degraded, Upgradeable } = conditions;
    const [one, two, three] = [Available, Degraded, Upgradeable].map(({ message }) => message);
    expect([one === two, one === three, two === three]).toEqual([false, false, false]);
  }
});

it("counts holds, tenants and faults in the list of racks, and words a silent BMC", async () => {
  const { world, sync, status } = await healthSite();
  const [dead, rented, ill] = [0, 1, 2].map((index) => world.mac("compute", index));
  world.fault("bmc_down", dead);
  world.fault("tenant", rented);
  world.fault("unhealthy_host", ill);
  await world.clock.advance(5 * MINUTE).then(sync);
  const held = await world.ok("PUT", `/v1/components/${dead}/hold`, { reason: "dead" });

  const [{ tallies }] = (await world.ok("GET", "/v1/racks")).items;
  expect(tallies).toEqual({ held: 1, tenants: 1, unhealthy: 1, outdated: 3, silent: 1, notReady: 0 });
  expect((await status()).notices).toMatchObject([{ reason: "Held" }]);
  expect(held.freshness).toMatchObject({ stale: true, cause: "Its BMC is silent." });
  expect(held.power.silent.message).toMatch(/^NICo could not read the BMC: it does not answer: [^{]+$/);
});

it.each([
  ['Login ({"Type":"AvoidLockout"}). Wait', "Login (NICo has stopped logging in). Wait"],
  ['{"Type":"MissingRedfish","Uri":null}', "missing redfish"],
  ['{"Type":"Other","Details":"a \\"b\\" cut sho', 'an error occurred: a "b" cut sho'],
  ["plain", "plain"],
])("words %s", (text, words) => expect(bmcErrorInWords(text)).toBe(words));

it("shows a failed update until NICo has flashed the tray by itself", async () => {
  const { world, sync, pass } = await healthSite();
  const mac = world.mac("compute");
  const health = async () => (await world.ok("GET", `/v1/components/${mac}`)).health;
  world.fault("firmware_fails", mac);
  await world.run({ action: "firmware_update", target: { components: [mac] } });
  expect(await health()).toMatchObject({ state: "unhealthy", alerts: [{ id: "FirmwareUpdateFailed" }] });
  await sync();
  expect(reasons(await pass())).toEqual(["OperationFailed", "ComponentUnhealthy"]);

  world.fault("firmware_fails", mac, false);
  await world.clock.advance(3 * HOUR).then(sync);

  expect([(await health()).state, reasons(await pass())]).toEqual(["healthy", []]);
});

it("does not pass over a rack that NICo has never seen", async () => {
  const { world, sync, status } = await healthSite();
  const ghost = { type: "compute", info: { serial_number: "GHOST" }, bmcs: [{ mac: "02:00:00:00:99:99" }] };
  await world.ok("PUT", "/v1/racks/r009", { components: [ghost] });
  const seen = async () => [(await status()).notices, (await world.ok("GET", "/v1/drift")).notCompared];

  expect(await seen()).toMatchObject([[{ reason: "NotSynced", racks: ["r009"] }], [{ reason: "not_synced" }]]);
  await sync();
  expect(await seen()).toMatchObject([[{ reason: "NotBroughtUp", racks: ["r009"] }], [{ reason: "not_brought_up" }]]);
});

describe("a schedule's run", () => {
  async function due() {
    const site = await healthSite();
    const { world } = site;
    await world.ok("PUT", "/v1/schedules/nightly", {
      every: "1m",
      request: { action: "force_power_off", target: { racks: ["r001"] } },
    });
    const fire = async () => {
      await world.clock.advance(MINUTE);
      await world.clock.run(fireSchedules(world.ports));
      return (await world.ok("GET", "/v1/schedules/nightly")).runs[0];
    };
    return { ...site, fire };
  }

  it("that is refused shows in the schedule, the status and a metric, until a retry succeeds", async () => {
    const { world, fire, pass, metric } = await due();
    world.fault("tenant", world.mac("compute"));
    const { id } = await world.finished((await fire()).operationId);

    expect((await world.ok("GET", "/v1/schedules")).items[0].runs).toMatchObject([{ state: "failed" }]);
    expect([reasons(await pass()), metric("FailedSchedules")]).toEqual([["ScheduledRunFailed"], 1]);

    world.fault("tenant", world.mac("compute"), false);
    await world.finished((await world.ok("POST", `/v1/operations/${id}/retry`)).id);
    expect(reasons(await pass())).toEqual([]);
  });

  it("that is rejected shows until the schedule is paused", async () => {
    const { world, fire, status } = await due();
    await world.ok("DELETE", "/v1/racks/r001");
    await fire();
    expect(reasons(await status())).toEqual(["ScheduledRunFailed"]);
    await world.ok("POST", "/v1/schedules/nightly/pause");
    expect(reasons(await status())).toEqual([]);
  });
});
