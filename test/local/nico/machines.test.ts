import { Code } from "@connectrpc/connect";
import { describe, expect, it } from "vitest";
import { forge } from "../../../shared/nico/wire.ts";
import { FRONT_ENDS, failureOf, openSite } from "./fixture.ts";

const LEAKS = { onlyWithHealthAlert: "hardware-health.tray-leak-detection" };
const { Replace } = forge.HealthReportApplyMode;
const DETECTORS = { onlyWithHealthAlert: "hardware-health.bmc-leak-detectors" };

describe.each(FRONT_ENDS)("machines and their health, %s", (frontEnd) => {
  it("fills either the flat fields or the nested ones", async () => {
    const flat = await (await openSite(frontEnd)).machine("gpu1");
    const nested = await (await openSite(frontEnd, { core: "nested" })).machine("gpu1");

    expect(flat.discoveryInfo?.gpus).toHaveLength(4);
    expect([flat.status, nested.health, nested.discoveryInfo]).toEqual([undefined, undefined, undefined]);
    expect(nested.status?.discoveryInfo).toEqual(flat.discoveryInfo);
    expect(nested.status?.health?.source).toBe("aggregate-host-health");
  });

  it("fuses Merge alerts, and lets a Replace report hide them and evict another", async () => {
    const { nico, id, report, machine, truth } = await openSite(frontEnd);
    const alerts = async () => (await machine("gpu1")).health?.alerts;
    await report("gpu1", "a", [{ id: "Maintenance", classifications: ["One"] }]);
    await report("gpu1", "b", [{ id: "Maintenance", classifications: ["Two"] }]);
    expect(await alerts()).toMatchObject([{ classifications: ["One", "Two"] }]);

    await report("gpu1", "c", [], Replace);
    await report("gpu1", "d", [], Replace);
    expect(await alerts()).toEqual([]);
    expect(truth("gpu1").healthSources).toEqual(["a", "b", "d"]);
    const removal = nico.removeMachineHealthReport({ machineId: id("gpu1"), source: "c" });
    expect((await failureOf(removal)).rawMessage).toContain("machine with source not found");
    expect((await failureOf(report("gpu1", "", []))).code).toBe(Code.Internal);
  });

  it("finds leaks by source even where health hides them, and keeps the report when dry", async () => {
    const { nico, id, fault, machine, truth } = await openSite(frontEnd, { hardwareHealthReports: "disabled" });
    fault("leak", "gpu1");
    fault("leak", "switch2");
    expect((await nico.findMachineIds(LEAKS)).machineIds).toMatchObject([id("gpu1")]);
    expect((await nico.findSwitchIds(LEAKS)).ids).toEqual([]);
    expect((await nico.findSwitchIds(DETECTORS)).ids).toMatchObject([id("switch2")]);
    expect((await machine("gpu1")).health?.alerts).toEqual([]);

    fault("leak", "gpu1", false);
    expect((await nico.findMachineIds(LEAKS)).machineIds).toEqual([]);
    expect(truth("gpu1").healthSources).toEqual([DETECTORS.onlyWithHealthAlert, LEAKS.onlyWithHealthAlert]);
  });

  it("says nothing of an unreadable detector, and clears the summary", async () => {
    const { nico, fault, machine } = await openSite(frontEnd);
    const dry = async () => (await machine("gpu1")).health?.successes.flatMap(({ target }) => target ?? []);
    expect(await dry()).toEqual(["LeakDetector_ColdPlate", "LeakDetector_Manifold"]);
    fault("leak", "gpu1");
    fault("leak_detector_unreadable", "gpu1");
    expect(await dry()).toEqual(["LeakDetector_Manifold"]);
    for (const filter of [LEAKS, DETECTORS]) expect((await nico.findMachineIds(filter)).machineIds).toEqual([]);
  });

  it.each([
    ["flat", 0],
    ["nested", 1],
  ] as const)("summarises a switch's NVUE sensors only on a nested Core: %s", async (core, found) => {
    const { nico, fault } = await openSite(frontEnd, { core, nvueCollector: true });
    fault("leak", "switch2");
    expect((await nico.findSwitchIds(LEAKS)).ids).toHaveLength(found);
  });

  it("shows rack alerts on the rack and its hosts, and not to the filter", async () => {
    const { nico, fault, machine, truth } = await openSite(frontEnd);
    const rackAlerts = async () =>
      (await nico.findRacksByIds({ rackIds: [{ id: "r001" }] })).racks[0]?.status?.health?.alerts.map(({ id }) => id);
    fault("leak_sensor_fault", "shelf1");
    fault("leak", "gpu1");
    expect(await rackAlerts()).toEqual(["BmsLeakSensorFaultRack"]);
    expect(truth("gpu9").leaking).toBe(false);

    fault("leak", "gpu2");
    fault("rack_leak", "gpu5");
    expect(await rackAlerts()).toEqual(["BmsLeakSensorFaultRack", "BmsLeakDetectRack", "BmcLeakDetection"]);
    expect((await machine("gpu9")).health?.alerts).toHaveLength(3);
    expect((await nico.findMachineIds({ onlyWithHealthAlert: "dsx-exchange-consumer" })).machineIds).toEqual([]);
  });

  it("forgets a machine's old id", async () => {
    const { nico, id, fault } = await openSite(frontEnd);
    const old = id("gpu1");
    fault("new_id", "gpu1");
    expect((await failureOf(nico.adminPowerControl({ machineId: old.id }))).code).toBe(Code.NotFound);
    await expect(nico.adminPowerControl({ machineId: id("gpu1").id })).resolves.toBeDefined();
  });

  it("reports moved, removed and unexpected trays, and leaves the manifest as it was", async () => {
    const { nico, id, fault, truth, simulator } = await openSite(frontEnd);
    const manifest = simulator.manifest("r001");
    const removed = id("gpu2");
    fault("tray_moved", "gpu1");
    fault("tray_removed", "gpu2");
    fault("unexpected_hardware", "gpu1");

    const { machinePositionInfo } = await nico.getMachinePositionInfo({ machineIds: [id("gpu1"), removed] });
    expect(machinePositionInfo).toMatchObject([{ physicalSlotNumber: 43 }]);
    expect(truth("gpu19")).toMatchObject({ slot: 44, ingested: true });
    expect((await nico.findMachineIds({ rackId: { id: "r001" } })).machineIds).toHaveLength(18);
    expect(simulator.manifest("r001")).toEqual(manifest);
  });
});
