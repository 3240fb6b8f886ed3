// How hosts are listed and described, and what a health report does.

import assert from "node:assert/strict";
import { Code } from "@connectrpc/connect";
import { tenantIn } from "../../shared/managers/compute/machine-state.ts";
import { asIds } from "../../shared/nico/client.ts";
import { unlessNotFound } from "../../shared/nico/errors.ts";
import type { Machine } from "../../shared/nico/records.ts";
import { forge } from "../../shared/nico/wire.ts";
import { type Check, changing, NOWHERE, reading, refused } from "../check.ts";
import type { Site } from "../site.ts";
import { needed } from "../site.ts";

export const SOURCE = "rackwright-conformance";
const { Merge, Replace } = forge.HealthReportApplyMode;

interface Report {
  source?: string;
  mode?: forge.HealthReportApplyMode;
  alerts?: { id: string; classifications?: string[] }[];
}

/** Runs `use` while a host holds a report of ours. */
export async function withReport(site: Site, id: string, report: Report, use: () => Promise<void>): Promise<void> {
  try {
    await insert(site, id, report);
    await use();
  } finally {
    const source = report.source ?? SOURCE;
    await unlessNotFound(site.flow.call("removeMachineHealthReport", { machineId: { id }, source }));
  }
}

function insert({ flow }: Site, id: string, { source = SOURCE, mode = Merge, alerts = [] }: Report): Promise<unknown> {
  return flow.call("insertMachineHealthReport", {
    machineId: { id },
    healthReportEntry: { mode, report: { source, alerts } },
  });
}

export async function readHost({ flow }: Site, id: string): Promise<Machine> {
  const [machine] = await flow.machines([id]);
  assert.ok(machine, `NICo no longer has ${id}`);
  return machine;
}

const alertIds = async (site: Site, id: string): Promise<string[]> =>
  (await readHost(site, id)).health?.alerts.map((alert) => alert.id) ?? [];

export const machineChecks: Check[] = [
  reading("FindMachineIds lists real hosts only, unless asked for DPUs too", async (site) => {
    const { dpuIds } = await site.host();
    for (const id of await site.flow.machineIds()) assert.match(id, /^fm100h[ts][0-9a-v]{51}[0g]$/);
    const all = await site.flow.machineIds({ includeDpus: true });
    assert.ok(all.includes(needed(dpuIds[0], "The host has no DPU")));
  }),

  reading("FindMachineIds narrows by rack, and an unknown rack is an empty list", async (site) => {
    const { id, rackId } = await site.host();
    assert.deepEqual(await site.flow.machineIds({ rackId: { id: NOWHERE.rack } }), []);
    assert.ok((await site.flow.machineIds({ rackId: { id: needed(rackId, "The host has no rack") } })).includes(id));
  }),

  reading("A machine has its BMC's MAC in upper case, its address, and an aggregate health", async (site) => {
    const { id, health } = await site.host();
    const [machine] = (await site.flow.call("findMachinesByIds", { machineIds: [{ id }] })).machines;
    assert.match((machine?.bmc ?? machine?.bmcInfo)?.mac ?? "", /^([0-9A-F]{2}:){5}[0-9A-F]{2}$/);
    assert.match(machine?.stateVersion ?? "", /^V\d+-T\d{16}$/);
    assert.equal(health?.source, "aggregate-host-health");
  }),

  reading("Rackwright can tell from each host's state whether it has a tenant", async (site) => {
    await site.host();
    const unclassified = (await site.hosts()).filter(
      ({ state }) => tenantIn(state) === "unknown" && !state.startsWith("ForceDeletion"),
    );
    assert.deepEqual(new Set(unclassified.map(({ state }) => state)), new Set());
  }),

  reading("A discovered host describes its processors, memory and GPUs", async (site) => {
    const host = (await site.hosts()).find(({ discoveryInfo }) => discoveryInfo?.gpus.length);
    const { discoveryInfo, capabilities } = needed(host, "No host has reported a GPU");
    assert.ok(discoveryInfo?.cpuInfo[0]?.cores);
    assert.ok(discoveryInfo.memoryDevices.some(({ sizeMb }) => sizeMb));
    assert.match(discoveryInfo.gpus[0]?.totalMemory ?? "", /^\d+ MiB$/);
    assert.equal(
      capabilities?.gpu.reduce((sum, { count }) => sum + count, 0),
      discoveryInfo.gpus.length,
    );
  }),

  reading("GetMachinePositionInfo refuses an empty list, and leaves out unknown ids", async (site) => {
    await refused(site.flow.call("getMachinePositionInfo", {}), Code.InvalidArgument, /at least one machine ID/);
    const { id } = await site.host();
    const reply = await site.flow.call("getMachinePositionInfo", { machineIds: asIds([id, NOWHERE.host]) });
    assert.deepEqual(
      reply.machinePositionInfo.map(({ machineId }) => machineId?.id),
      [id],
    );
  }),

  reading("FindInterfaces ties a BMC's address to its MAC and its host", async (site) => {
    const { id, bmcIp, bmcMac } = await site.host();
    const port = await site.flow.interfaceAt(bmcIp);
    assert.deepEqual([port?.mac, port?.isBmc, port?.machineId], [bmcMac, true, id]);
    assert.ok((await site.flow.interfaces()).some(({ mac }) => mac === bmcMac));
  }),

  reading("FindInterfaces calls an unknown or malformed address INTERNAL", async ({ flow }) => {
    await refused(flow.call("findInterfaces", { ip: NOWHERE.ip }), Code.Internal, /no machine interface with ip/);
    await refused(flow.call("findInterfaces", { ip: "nope" }), Code.Internal, /could not marshall/);
  }),

  reading("A dry tray names each leak detector that it could read", async (site) => {
    const watched = (await site.hosts()).find(
      ({ health, healthSources }) =>
        healthSources.some(({ source }) => source === "hardware-health.bmc-leak-detectors") && health?.successes.length,
    );
    const successes = needed(watched, "No host shows a leak detector").health?.successes ?? [];
    assert.ok(successes.some(({ id, target }) => id === "BmcLeakDetection" && target));
  }),

  changing("A Merge report shows in the aggregate, and a repeat replaces it", async (site) => {
    const { id } = await site.host();
    await withReport(site, id, { alerts: [{ id: "First" }] }, async () => {
      assert.ok((await alertIds(site, id)).includes("First"));
      await insert(site, id, { alerts: [{ id: "Second" }] });
      const alerts = await alertIds(site, id);
      assert.deepEqual([alerts.includes("First"), alerts.includes("Second")], [false, true]);
    });
    assert.ok(!(await alertIds(site, id)).includes("Second"));
  }),

  changing("The alert filter goes by a report's source, and passes over a report with no alert", async (site) => {
    const { id } = await site.host();
    const find = (onlyWithHealthAlert: string): Promise<string[]> => site.flow.machineIds({ onlyWithHealthAlert });
    await withReport(site, id, { alerts: [{ id: "Probe" }] }, async () => {
      assert.deepEqual([await find(SOURCE), await find("Probe")], [[id], []]);
      await insert(site, id, {});
      assert.deepEqual(await find(SOURCE), []);
    });
  }),

  changing("A Replace report hides other alerts from the aggregate, but not from the filter", async (site) => {
    const { id, healthSources } = await site.host();
    needed(!healthSources.some(({ mode }) => mode === "replace"), "It would overwrite the host's Replace report");
    const cover = { source: `${SOURCE}-cover`, mode: Replace };
    await withReport(site, id, { alerts: [{ id: "Probe" }] }, () =>
      withReport(site, id, cover, async () => {
        assert.deepEqual(await alertIds(site, id), []);
        assert.deepEqual(await site.flow.machineIds({ onlyWithHealthAlert: SOURCE }), [id]);
        const stored = (await readHost(site, id)).healthSources.find(({ source }) => source === cover.source);
        assert.equal(stored?.mode, "replace");
      }),
    );
  }),

  changing("A report for an unknown host is NOT_FOUND, and one with no source INTERNAL", async (site) => {
    await refused(insert(site, NOWHERE.host, {}), Code.NotFound, /machine not found/);
    await refused(insert(site, (await site.host()).id, { source: "" }), Code.Internal, /missing source field/);
  }),

  changing("Removing a report that is not there is NOT_FOUND, as for an unknown host", async (site) => {
    const remove = (id: string): Promise<unknown> =>
      site.flow.call("removeMachineHealthReport", { machineId: { id }, source: SOURCE });
    await refused(remove((await site.host()).id), Code.NotFound, /machine with source not found/);
    await refused(remove(NOWHERE.host), Code.NotFound, /machine not found/);
  }),
];
