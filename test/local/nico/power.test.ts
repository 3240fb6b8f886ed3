import { Code } from "@connectrpc/connect";
import { describe, expect, it, vi } from "vitest";
import { common, forge } from "../../../shared/nico/wire.ts";
import { Action, FRONT_ENDS, failureOf, HOUR, MINUTE, must, openSite, powerOf, SECOND } from "./fixture.ts";

const MAINTENANCE = [{ id: "Maintenance", classifications: ["SuppressExternalAlerting"] }];

describe.each(FRONT_ENDS)("power, %s", (frontEnd) => {
  it("shows a change in a fresh read first, in the explorer's cache later, and in the power row never", async () => {
    const { clock, nico, id, power, refresh, cached } = await openSite(frontEnd);
    await power("gpu1", Action.GracefulShutdown);
    expect(powerOf(await cached("gpu1"))).toBe("On");
    expect(powerOf(await refresh("gpu1"))).toBe("PoweringOff");

    clock.skip(3 * MINUTE);
    expect(powerOf(await cached("gpu1"))).toBe("Off");
    clock.skip(HOUR);
    const { response } = await nico.getPowerOptions({ machineId: [id("gpu1")] });
    expect(response[0]?.actualState).toBe(forge.PowerState.On);
  });

  it("samples the hardware when a fresh read begins, and refuses a second read meanwhile", async () => {
    const { clock, nico, ip, fault, simulator } = await openSite(frontEnd);
    const request = { ipAddress: await ip("gpu1") };
    const begun = (count) => vi.waitFor(() => expect(simulator.calls()).toHaveLength(count), 30_000);
    clock.hold();

    const first = nico.refreshEndpointReport(request);
    await begun(2);
    fault("powered_off_by_hand", "gpu1");
    const second = failureOf(nico.refreshEndpointReport(request));
    await begun(3);
    clock.release();

    expect((await second).code).toBe(Code.AlreadyExists);
    expect(powerOf(await first)).toBe("On");
  });

  it("answers a failed read with the old data, a newer version and an error", async () => {
    const { fault, cached, refresh, power, simulator } = await openSite(frontEnd);
    const before = await cached("gpu1");
    fault("bmc_down", "gpu1");
    fault("powered_off_by_hand", "gpu1");

    const after = await refresh("gpu1");
    expect(powerOf(after)).toBe("On");
    expect(after.reportVersion).not.toBe(before.reportVersion);
    expect(JSON.parse(must(after.report?.lastExplorationError)).Type).toBe("Unreachable");
    expect((await failureOf(power("gpu1", Action.On))).code).toBe(Code.Internal);
    expect(simulator.calls().at(-1)).toMatchObject({ outcome: "internal", reachedBmc: false });
  });

  it("wants a maintenance mark before desired Off, which another's Replace report hides", async () => {
    const { nico, id, report, fault, truth } = await openSite(frontEnd);
    const wantOff = () => nico.updatePowerOption({ machineId: id("gpu1"), powerState: forge.PowerState.Off });
    expect((await failureOf(wantOff())).rawMessage).toContain("must have a 'Maintenance'");

    await report("gpu1", "ours", MAINTENANCE);
    await wantOff();
    expect(truth("gpu1")).toMatchObject({ desiredPower: "off", power: "on", healthSources: ["ours"] });
    expect((await failureOf(wantOff())).rawMessage).toContain("already set as");

    fault("foreign_replace_report", "gpu1");
    expect((await failureOf(wantOff())).rawMessage).toContain("must have a 'Maintenance'");
  });

  it("lets the power manager undo a power-off, unless Off is desired or a tenant has the host", async () => {
    const { clock, nico, id, fault, report, power, truth, simulator } = await openSite(frontEnd);
    fault("power_manager");
    fault("tenant", "gpu4");
    await report("gpu2", "ours", MAINTENANCE);
    await nico.updatePowerOption({ machineId: id("gpu2"), powerState: forge.PowerState.Off });

    expect((await power("gpu1", Action.ForceOff)).msg).toContain("!!WARNING!!");
    expect((await power("gpu2", Action.ForceOff)).msg).toBeUndefined();
    await power("gpu4", Action.ForceOff);
    expect(simulator.calls().at(-1)).toMatchObject({ tenant: true, reachedBmc: true });
    clock.skip(HOUR);

    const [off, on, restart, ...rest] = simulator.powerHistory().filter(({ mac }) => mac === truth("gpu1").mac);
    expect([on, restart, ...rest]).toMatchObject([
      { from: "off", to: "on", cause: "power_manager" },
      { from: "on", to: "on", cause: "power_manager" },
    ]);
    expect(must(on).at - must(off).at).toBeGreaterThan(3.9 * MINUTE);
    expect(must(on).at - must(off).at).toBeLessThan(9.1 * MINUTE);
    const { machineIds } = await nico.findMachineIds({ onlyWithPowerState: "OFF" });
    expect(machineIds).toMatchObject([id("gpu2")]);
    expect(truth("gpu4").power).toBe("off");
    const row = must((await nico.getPowerOptions({ machineId: [id("gpu5")] })).response[0]);
    expect(clock.now() - Number(row.actualStateUpdatedAt?.seconds) * SECOND).toBeLessThan(5 * MINUTE + SECOND);
  });

  it("darkens the rack with its last shelf, and leaves trays and switches off when supply returns", async () => {
    const { clock, nico, ofType, refresh, simulator } = await openSite(frontEnd);
    const shelves = ofType("powershelf").map(({ nicoId }) => ({ id: must(nicoId) }));
    const command = async (ids, action) => {
      await nico.componentPowerControl({ target: { case: "powerShelfIds", value: { ids } }, action });
      clock.skip(10 * SECOND);
    };
    const error = async (name) => (await refresh(name)).report?.lastExplorationError;

    await command(shelves.slice(1), common.SystemPowerControl.FORCE_OFF);
    expect(ofType("compute").every(({ power }) => power === "on")).toBe(true);
    await command(shelves.slice(0, 1), common.SystemPowerControl.GRACEFUL_SHUTDOWN);
    expect(simulator.powerHistory().filter(({ cause }) => cause === "supply_lost")).toHaveLength(27);
    expect(powerOf(await refresh("shelf1"))).toBe("Off");

    await command(shelves, common.SystemPowerControl.ON);
    expect(await error("gpu1")).toContain("Unreachable");
    clock.skip(MINUTE);
    expect(await error("gpu1")).toBeUndefined();
    expect(simulator.truth().filter(({ power }) => power === "on")).toHaveLength(8);
  });

  it("has BMCs that ignore or refuse commands", async () => {
    const { clock, fault, power, simulator } = await openSite(frontEnd);
    fault("ignores_power", "gpu1");
    fault("ignores_graceful", "gpu2");
    fault("refuses_ac_cycle", "gpu4");

    await power("gpu1", Action.ForceOff);
    await power("gpu2", Action.GracefulShutdown);
    await power("gpu5", Action.On);
    expect((await failureOf(power("gpu3", Action.On))).rawMessage).toContain("already powered on");
    expect((await failureOf(power("gpu4", Action.ACPowercycle))).code).toBe(Code.Internal);
    clock.skip(HOUR);
    expect(simulator.powerHistory()).toEqual([]);

    await power("gpu2", Action.ACPowercycle);
    clock.skip(MINUTE);
    expect(simulator.powerHistory().map(({ to }) => to)).toEqual(["off", "on"]);
  });

  it("reads 90 endpoints a pass, oldest first, and a requested one outside that quota", async () => {
    const { clock, nico } = await openSite(frontEnd, { racks: 10 });
    const addresses = (await nico.findInterfaces({})).interfaces
      .filter((port) => port.interfaceType === forge.InterfaceType.BMC)
      .flatMap((port) => port.address);
    const ages = async () => {
      const pages = [0, 100, 200, 300].map((from) =>
        nico.findExploredEndpointsByIds({ endpointIds: addresses.slice(from, from + 100) }),
      );
      const endpoints = (await Promise.all(pages)).flatMap((page) => page.endpoints);
      return endpoints.map(({ reportVersion }) => clock.now() - Number(reportVersion.split("-T")[1]) / 1000);
    };

    await nico.reExploreEndpoint({ ipAddress: must(addresses.at(-1)) });
    clock.skip(2.5 * MINUTE);
    expect((await ages()).filter((age) => age < MINUTE)).toHaveLength(91);

    // Played pass by pass, a thousand years would outlast the test.
    clock.skip(1000 * 365 * 24 * HOUR);
    expect(Math.max(...(await ages()))).toBeLessThan(8 * MINUTE);
  });
});
