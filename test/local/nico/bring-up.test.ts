import { Code } from "@connectrpc/connect";
import { describe, expect, it } from "vitest";
import { common, forge } from "../../../shared/nico/wire.ts";
import { Action, FRONT_ENDS, failureOf, HOUR, MINUTE, must, openSite } from "./fixture.ts";

const Ingestion = forge.MachineIngestionState;

describe.each(FRONT_ENDS)("a new rack, %s", (frontEnd) => {
  async function open() {
    const site = await openSite(frontEnd, { state: "new" });
    const { nico, simulator, clock, power } = site;
    const { components } = simulator.manifest("r001");
    function register(name: string, changes = {}) {
      const { type, info, bmcs, nvos } = must(components.find(({ info }) => info.name === `${name}-r001`));
      const [{ mac, user, password }] = bmcs;
      const shared = { bmcMacAddress: mac, bmcUsername: user, bmcPassword: password, rackId: { id: "r001" } };
      const serial = info.serial_number;
      if (type === "compute") {
        const own = { chassisSerialNumber: serial, defaultPauseIngestionAndPoweron: true };
        return nico.addExpectedMachine({ ...shared, ...own, ...changes });
      }
      if (type === "nvswitch") {
        const own = { nvosMacAddresses: nvos?.macs, nvosUsername: nvos?.user, nvosPassword: nvos?.password };
        return nico.addExpectedSwitch({ ...shared, switchSerialNumber: serial, ...own, ...changes });
      }
      const own = { shelfSerialNumber: serial, metadata: { name: serial } };
      return nico.addExpectedPowerShelf({ ...shared, ...own, ...changes });
    }
    async function supply() {
      await register("shelf1");
      await power("shelf1", Action.On);
      clock.skip(5 * MINUTE);
    }
    const stateOf = async (name) =>
      (await nico.determineMachineIngestionState({ macAddress: site.truth(name).mac })).machineIngestionState;
    return { ...site, register, supply, stateOf };
  }

  it("holds a tray at a gate that opens by MAC alone, then ingests it under a predicted id first", async () => {
    const { clock, nico, register, supply, stateOf, truth, ip, simulator } = await open();
    const gate = { macAddress: truth("gpu1").mac };
    await register("gpu1");
    clock.skip(HOUR);
    expect(await stateOf("gpu1")).toBe(Ingestion.NotDiscovered);
    expect((await failureOf(nico.allowIngestionAndPowerOn(gate))).code).toBe(Code.NotFound);

    await supply();
    clock.skip(HOUR);
    expect(await stateOf("gpu1")).toBe(Ingestion.WaitingForIngestion);
    const byAddress = nico.allowIngestionAndPowerOn({ ipAddress: await ip("gpu1") });
    expect((await failureOf(byAddress)).rawMessage).toBe("No MAC address suplied");

    await nico.allowIngestionAndPowerOn(gate);
    clock.skip(2 * MINUTE);
    expect(await stateOf("gpu1")).toBe(Ingestion.IngestionMachineNotCreated);
    clock.skip(2 * MINUTE);
    expect(await stateOf("gpu1")).toBe(Ingestion.IngestionMachineCreated);
    expect(truth("gpu1").nicoId).toMatch(/^fm100p/);
    expect((await nico.findMachineIds({})).machineIds).toEqual([]);

    clock.skip(HOUR);
    expect(truth("gpu1")).toMatchObject({ ingested: true, nicoState: "Ready", power: "on" });
    expect(truth("gpu1").nicoId).toMatch(/^fm100h/);
    expect(simulator.powerHistory().at(-1)?.cause).toBe("ingestion");
  });

  it("cannot pause trays that were seen before they were registered, and creates four a pass", async () => {
    const { clock, register, supply, ofType } = await open();
    await supply();
    for (let tray = 1; tray <= 18; tray++) await register(`gpu${tray}`);
    clock.skip(4 * MINUTE);
    expect(ofType("compute").filter(({ power }) => power === "on")).toHaveLength(18);
    expect(ofType("compute").filter(({ nicoId }) => nicoId)).toHaveLength(4);
  });

  it("refuses a duplicate with a different code for each kind, and keeps the first record", async () => {
    const { nico, register, truth } = await open();
    const codes = { gpu1: Code.FailedPrecondition, switch1: Code.Internal, shelf1: Code.Internal };
    for (const [name, code] of Object.entries(codes)) {
      await register(name);
      const error = await failureOf(register(name, { bmcUsername: "other" }));
      expect([error.code, error.rawMessage]).toEqual([code, expect.stringContaining("Duplicate MAC address")]);
    }
    const { mac } = truth("gpu1");
    const stored = await nico.getExpectedMachine({ bmcMacAddress: mac });
    expect(stored).toMatchObject({ bmcMacAddress: mac.toUpperCase(), bmcUsername: "root" });
  });

  it.each([
    ["gpu1", { chassisSerialNumber: "a b" }, Code.InvalidArgument],
    ["gpu1", { chassisSerialNumber: "x".repeat(33) }, Code.Internal],
    ["gpu1", { bmcMacAddress: "nonsense" }, Code.Internal],
    ["gpu1", { id: { value: "nonsense" } }, Code.InvalidArgument],
    ["switch1", { bmcMacAddress: "nonsense" }, Code.InvalidArgument],
    ["switch1", { bmcPassword: "x".repeat(17) }, Code.Internal],
    ["switch1", { nvosIpAddress: "10.9.9.9", nvosMacAddresses: [] }, Code.InvalidArgument],
  ])("refuses to register %s with %j", async (name, changes, code) => {
    const { register } = await open();
    expect((await failureOf(register(name, changes))).code).toBe(code);
  });

  it("creates one shelf a pass, links it by name, and never creates a second of one name", async () => {
    const { clock, nico, register } = await open();
    await register("shelf1");
    await register("shelf2", { metadata: { name: "left" } });
    await register("shelf3", { metadata: { name: "left" } });

    clock.skip(3 * MINUTE);
    expect((await nico.findPowerShelfIds({})).ids).toHaveLength(1);
    clock.skip(HOUR);
    expect((await nico.findPowerShelfIds({ rackId: { id: "r001" } })).ids).toHaveLength(2);
    const { expectedPowerShelves } = await nico.getAllExpectedPowerShelvesLinked({});
    expect(expectedPowerShelves.map((row) => row.powerShelfId !== undefined)).toEqual([true, false, false]);
  });

  it("locks out after a wrong password", async () => {
    const { clock, register, cached, power, truth } = await open();
    await register("shelf1", { bmcPassword: "wrong" });
    clock.skip(HOUR);
    expect((await cached("shelf1")).report?.lastExplorationError).toContain("AvoidLockout");
    expect((await failureOf(power("shelf1", Action.On))).code).toBe(Code.Internal);
    expect(truth("shelf1").ingested).toBe(false);
  });

  it("cannot power a switch without NVOS MACs, lists it first, and powers the others", async () => {
    const { clock, nico, register, supply, id, truth } = await open();
    await register("switch1");
    await register("switch2", { nvosMacAddresses: [] });
    await supply();

    const { results } = await nico.componentPowerControl({
      target: { case: "switchIds", value: { ids: [id("switch1"), id("switch2")] } },
      action: common.SystemPowerControl.ON,
    });
    clock.skip(MINUTE);
    expect(results.map(({ error }) => error)).toEqual(["NVOS MAC or IP not available", ""]);
    expect([truth("switch1").power, truth("switch2").power]).toEqual(["on", "off"]);
  });
});
