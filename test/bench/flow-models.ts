// Models of the default power-on of Flow, NICo's own rack orchestrator: its calls and waits, and none of its code.
// The model of 1.6 was compared with the real one, call for call. docs/nico.md has that run.
import { common, explorer, forge } from "../../shared/nico/wire.ts";
import type { Cloud } from "../simulation/cloud/cloud.ts";
import { clientOf, idsOf, SECOND, type Type, targetOf } from "./site.ts";

const POLL_MS = 10 * SECOND;
const TRAY_STAGGER_MS = 2 * SECOND;
/** What Temporal and PostgreSQL took before each stage's first call, in that run. */
const STAGE_START_MS = 170;

async function pollUntil({ clock }: Cloud, isDone: () => Promise<boolean>): Promise<void> {
  while (!(await isDone())) await clock.sleep(POLL_MS);
}

/** One command for the whole type, then the explorer's cached reports until all of them say on. */
async function powerTogether(cloud: Cloud, type: Type): Promise<void> {
  const nico = clientOf(cloud.simulator);
  await cloud.clock.sleep(STAGE_START_MS);
  const target = targetOf(type, idsOf(cloud.simulator, type));
  await nico.call("componentPowerControl", { target, action: common.SystemPowerControl.ON });
  await pollUntil(cloud, async () => {
    const { entries } = await nico.call("getComponentInventory", { target });
    return entries.every(({ report }) => report?.systems[0]?.powerState === explorer.PowerState.On);
  });
}

async function powerTraysInTurn(cloud: Cloud): Promise<void> {
  const nico = clientOf(cloud.simulator);
  const ids = idsOf(cloud.simulator, "compute");
  await cloud.clock.sleep(STAGE_START_MS);
  const source = "flow-model";
  const report = { source, alerts: [{ id: "Maintenance", classifications: ["SuppressExternalAlerting"] }] };
  for (const id of ids) {
    await nico.call("insertMachineHealthReport", { machineId: { id }, healthReportEntry: { report } });
    await nico.call("updatePowerOption", { machineId: { id }, powerState: forge.PowerState.On });
    await nico.call("adminPowerControl", {
      machineId: id,
      action: forge.AdminPowerControlRequest_SystemPowerControl.On,
    });
    if (id !== ids.at(-1)) await cloud.clock.sleep(TRAY_STAGGER_MS);
  }
  for (const id of ids) await nico.call("removeMachineHealthReport", { machineId: { id }, source });
  await pollUntil(cloud, async () => {
    const { response } = await nico.call("getPowerOptions", { machineId: ids.map((id) => ({ id })) });
    return response.every(({ actualState }) => actualState === forge.PowerState.On);
  });
}

/** It needs NICo's power manager, whose polls are all that it learns a tray's power from. */
export async function flow16PowerOn(cloud: Cloud): Promise<void> {
  await powerTogether(cloud, "powershelf");
  await powerTogether(cloud, "nvswitch");
  await powerTraysInTurn(cloud);
}

export async function laterFlowPowerOn(cloud: Cloud): Promise<void> {
  for (const type of ["powershelf", "nvswitch", "compute"] as const) await powerTogether(cloud, type);
}
