// Switches and power shelves, and the component manager behind them.

import assert from "node:assert/strict";
import { Code } from "@connectrpc/connect";
import { isActive, readUpdates } from "../../shared/managers/devices/updates.ts";
import { asIds, type RequestOf } from "../../shared/nico/client.ts";
import { common, forge } from "../../shared/nico/wire.ts";
import { type Check, changing, errorOf, NOWHERE, reading, refused } from "../check.ts";
import { requireIdleRack } from "../idle-rack.ts";
import { needed, type Site, withManager } from "../site.ts";
import { freshReport } from "./exploration.ts";
import { reaches } from "./power.ts";

const Status = forge.ComponentManagerStatusCode;
const { ON, FORCE_OFF } = common.SystemPowerControl;
const KINDS = ["switch", "shelf"] as const;
type Kind = (typeof KINDS)[number];

function target(kind: Kind, ...ids: string[]): NonNullable<RequestOf<"componentPowerControl">["target"]> {
  return { case: kind === "switch" ? "switchIds" : "powerShelfIds", value: { ids: asIds(ids) } };
}

async function power({ flow }: Site, kind: Kind, id: string, action: number): Promise<forge.ComponentResult[]> {
  const request = { target: target(kind, id), action, bypassStateController: true };
  return (await withManager(flow.call("componentPowerControl", request))).results;
}

const outcomes = (results: forge.ComponentResult[]): [string, string, string][] =>
  results.map(({ componentId, status, error }) => [componentId, Status[status], error]);

function update({ flow }: Site, kind: Kind, ids: string[]): Promise<forge.UpdateComponentFirmwareResponse> {
  const list = { ids: asIds(ids) };
  const target: RequestOf<"updateComponentFirmware">["target"] =
    kind === "switch"
      ? { case: "switches", value: { switchIds: list } }
      : { case: "powerShelves", value: { powerShelfIds: list, components: [forge.PowerShelfComponent.PMC] } };
  // An empty JSON object passes every backend's test of form, and names no firmware.
  return withManager(
    flow.call("updateComponentFirmware", { target, targetVersion: "{}", bypassStateController: true }),
  );
}

const checksOf = (kind: Kind): Check[] => [
  reading(`A ${kind} has its state as JSON, its BMC, and a well-formed id`, async (site) => {
    const { id, state } = await site[kind]();
    assert.match(id, /^(sw100n|ps100[rh])[ts][0-9a-v]{51}[0g]$/);
    assert.match(state, /^[a-z]+$/);
  }),

  reading(
    `GetComponentInventory answers for each ${kind} in order, with NOT_FOUND for an unknown one`,
    async (site) => {
      const { id } = await site[kind]();
      const { entries } = await site.flow.call("getComponentInventory", { target: target(kind, NOWHERE[kind], id) });
      assert.deepEqual(
        entries.map(({ result, report }) => [result?.componentId, result?.status, Boolean(report?.systems[0])]),
        [
          [NOWHERE[kind], Status.NOT_FOUND, false],
          [id, Status.SUCCESS, true],
        ],
      );
    },
  ),

  reading(`The firmware status of an unknown ${kind} is a row with an error`, async ({ flow }) => {
    const request = { target: target(kind, NOWHERE[kind]) };
    const { statuses } = await withManager(flow.call("getComponentFirmwareStatus", request));
    assert.deepEqual(
      statuses.map(({ state, result }) => [state, result?.status]),
      [[forge.FirmwareUpdateState.FW_STATE_UNKNOWN, Status.INTERNAL_ERROR]],
    );
    assert.match(statuses[0]?.result?.error ?? "", /not found/i);
  }),

  reading(`A ${kind} that was never updated has no status row, or one that says there is no job`, async (site) => {
    const { id } = await site[kind]();
    const { statuses } = await withManager(site.flow.call("getComponentFirmwareStatus", { target: target(kind, id) }));
    needed(
      statuses.every(({ state }) => state === forge.FirmwareUpdateState.FW_STATE_UNKNOWN),
      `This ${kind} has been updated`,
    );
    for (const { result } of statuses) {
      assert.deepEqual([result?.componentId, result?.status], [id, Status.INTERNAL_ERROR]);
      assert.match(result?.error ?? "", /firmware update not found|no firmware job tracked/i);
    }
  }),

  reading(`ListComponentFirmwareVersions answers for a ${kind} under its id`, async (site) => {
    const { id } = await site[kind]();
    const reply = await withManager(site.flow.call("listComponentFirmwareVersions", { target: target(kind, id) }));
    assert.deepEqual(
      reply.devices.map(({ result }) => result?.componentId),
      [id],
    );
  }),

  changing(`Power for an unknown ${kind} is an OK call with an error inside`, async (site) => {
    const [result, ...others] = await power(site, kind, NOWHERE[kind], ON);
    assert.deepEqual([result?.componentId, result?.status, others], [NOWHERE[kind], Status.INTERNAL_ERROR, []]);
    assert.match(result?.error ?? "", /not found in database/i);
  }),

  changing(`FORCE_OFF and ON reach a ${kind} at once, and show in a fresh report`, async (site) => {
    const { id, bmcIp } = await site[kind]();
    // The rack was idle when the run began, which can be an hour ago.
    await requireIdleRack(site);
    const { rows, blind } = (await readUpdates(site.flow, kind === "switch" ? "nvswitch" : "powershelf", [id]))(id);
    needed(!blind && !rows.some(isActive), blind ?? `The ${kind} is being updated`);
    needed((await freshReport(site, bmcIp)).power === "on", `The ${kind} is not on`);
    if (kind === "shelf") {
      const other = (await site.shelves()).find((shelf) => shelf.id !== id)?.bmcIp;
      needed(
        other !== undefined && (await freshReport(site, other)).power === "on",
        "No other shelf is known to be on",
      );
    }
    try {
      assert.deepEqual(outcomes(await power(site, kind, id, FORCE_OFF)), [[id, "SUCCESS", ""]]);
      await reaches(site, bmcIp, "off");
    } finally {
      await errorOf(power(site, kind, id, ON));
      await reaches(site, bmcIp, "on");
    }
  }),

  changing(`A firmware update needs a ${kind}, and fails for an unknown one`, async (site) => {
    await refused(update(site, kind, []), Code.InvalidArgument, /must not be empty/);
    const unknown = update(site, kind, [NOWHERE[kind]]);
    // Core passes on only the devices that it knows, and PSM refuses an empty list.
    if (kind === "shelf" && (await errorOf(unknown))) return refused(unknown, Code.InvalidArgument, /must populate/);
    assert.deepEqual(
      (await unknown).results.map(({ componentId, status }) => [componentId, status]),
      [[NOWHERE[kind], Status.INTERNAL_ERROR]],
    );
  }),
];

export const deviceChecks: Check[] = [
  ...KINDS.flatMap(checksOf),

  reading("FindPowerShelfIds finds a shelf by its BMC's MAC", async (site) => {
    const { id, bmcMac } = await site.shelf();
    assert.deepEqual(await site.flow.shelfIds({ bmcMac }), [id]);
    assert.deepEqual(await site.flow.shelfIds({ bmcMac: NOWHERE.mac }), []);
  }),

  reading("FindSwitchIds by MAC gives that switch or nothing, and the linked list always has it", async (site) => {
    const { id, bmcMac } = await site.switch();
    assert.ok((await site.flow.switchIds({ bmcMac })).every((found) => found === id));
    assert.equal((await site.flow.linkedSwitches()).find((row) => row.bmcMac === bmcMac)?.nicoId, id);
  }),

  reading("FindSwitchIds narrows by the source of an alert", async (site) => {
    await site.switch();
    assert.deepEqual(await site.flow.switchIds({ onlyWithHealthAlert: "rackwright-conformance" }), []);
  }),

  reading("A Component call needs a target", async ({ flow }) => {
    await refused(flow.call("getComponentInventory", {}), Code.InvalidArgument, /target is required/);
    await refused(withManager(flow.call("getComponentFirmwareStatus", {})), Code.InvalidArgument, /target is required/);
  }),

  changing("ComponentPowerControl refuses the zero action", (site) =>
    refused(power(site, "switch", NOWHERE.switch, 0), Code.InvalidArgument, /unknown power action/),
  ),
];
