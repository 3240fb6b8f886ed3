// Models of the default power-on of Flow, NICo's own rack orchestrator: its calls and waits, and none of its code.
// The model of 1.6 was compared with the real one, call for call. docs/nico.md has that run.
//
// A site has one workflow for each rack, all at once. Three assumptions favour Flow: Temporal and its workers have no
// limit, a stage goes on past its timeout, and on a site the polls that would find nothing new put no load on NICo.
import type { NicoClient } from "../../shared/nico/client.ts";
import { common, explorer, forge } from "../../shared/nico/wire.ts";
import { Cloud } from "../simulation/cloud/cloud.ts";
import { clientOf, lastOnAt, MINUTE, requireAllOn, SECOND, switchOffHall, type Type, targetOf } from "./site.ts";

const POLL_MS = 10 * SECOND;
const TRAY_STAGGER_MS = 2 * SECOND;
/** What Temporal and PostgreSQL took before each stage's first call, in that run. */
const STAGE_START_MS = 170;

/** The later Flow's default rule tries a stage three times, each with 5 minutes to verify. Assumed of 1.6 too. */
const STAGE_TIMEOUT_MS = 3 * 5 * MINUTE + 15 * SECOND;

/** One stage of one rack's workflow. */
interface Stage {
  cloud: Cloud;
  nico: NicoClient;
  type: Type;
  ids: string[];
  /** False while a poll of the explorer's reports is sure to find something off. */
  isWorthPolling(): boolean;
}

async function pollUntil({ clock }: Cloud, isDone: () => Promise<boolean>): Promise<void> {
  while (!(await isDone())) await clock.sleep(POLL_MS);
}

/** One command for the whole type, then the explorer's cached reports until all of them say on. */
async function powerTogether({ cloud, nico, type, ids, isWorthPolling }: Stage): Promise<void> {
  await cloud.clock.sleep(STAGE_START_MS);
  const target = targetOf(type, ids);
  await nico.call("componentPowerControl", { target, action: common.SystemPowerControl.ON });
  await pollUntil(cloud, async () => {
    while (!isWorthPolling()) await cloud.clock.sleep(cloud.simulator.timings.databaseCall + POLL_MS);
    const { entries } = await nico.call("getComponentInventory", { target });
    return entries.every(({ report }) => report?.systems[0]?.powerState === explorer.PowerState.On);
  });
}

async function powerTraysInTurn({ cloud, nico, ids }: Stage): Promise<void> {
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

/** Returns how many racks had a stage that outlasted its timeout. */
async function powerOnEveryRack(cloud: Cloud, powerTrays: (stage: Stage) => Promise<void>): Promise<number> {
  const { simulator, clock } = cloud;
  const nico = clientOf(simulator);
  const racks = simulator.rackNames();
  const workflow = async (rack: string): Promise<boolean> => {
    let timedOut = false;
    for (const type of ["powershelf", "nvswitch", "compute"] as const) {
      const members = simulator.truth(rack).filter((each) => each.type === type);
      const ids = members.flatMap(({ nicoId }) => nicoId ?? []);
      // A hall's workflows would otherwise make millions of polls.
      const isWorthPolling = () =>
        racks.length === 1 || members.every(({ mac }) => simulator.reportedPower(mac) === "On");
      const startedAt = clock.now();
      await (type === "compute" ? powerTrays : powerTogether)({ cloud, nico, type, ids, isWorthPolling });
      timedOut ||= clock.now() - startedAt > STAGE_TIMEOUT_MS;
    }
    return timedOut;
  };
  return (await Promise.all(racks.map(workflow))).filter(Boolean).length;
}

/** It needs NICo's power manager, whose polls are all that it learns a tray's power from. */
export async function flow16PowerOn(cloud: Cloud): Promise<void> {
  await powerOnEveryRack(cloud, powerTraysInTurn);
}

export async function laterFlowPowerOn(cloud: Cloud): Promise<void> {
  await powerOnEveryRack(cloud, powerTogether);
}

/** The times are in milliseconds, and are those that Flow would need if no stage timed out. */
export interface FlowRun {
  untilOn: number;
  untilConfirmed: number;
  /** Racks whose task the real Flow would fail. */
  racksTimedOut: number;
}

/** A power-on of a whole site by each model, from the state that `switchOffHall` leaves. */
export async function flowsAt(racks: number, capacity?: number): Promise<Record<"flow16" | "laterFlow", FlowRun>> {
  async function run(powerTrays: (stage: Stage) => Promise<void>, powerManager: boolean): Promise<FlowRun> {
    const cloud = new Cloud({ site: { racks, capacity, keepsCalls: false }, jobs: [] });
    const { clock, simulator } = cloud;
    simulator.setFault({ fault: "power_manager", active: powerManager });
    await switchOffHall(cloud);
    const startedAt = clock.now();
    const racksTimedOut = await clock.run(powerOnEveryRack(cloud, powerTrays), { within: 48 * 60 * MINUTE });
    requireAllOn(cloud);
    return { untilOn: lastOnAt(cloud) - startedAt, untilConfirmed: clock.now() - startedAt, racksTimedOut };
  }
  return { flow16: await run(powerTraysInTurn, true), laterFlow: await run(powerTogether, false) };
}
