// What the suites in virtual time share: a site in a known state, and an operation run to its end.
import pMap from "p-map";
import type { NicoSimulator, Truth } from "../../local/nico/index.ts";
import { syncInventory } from "../../shared/inventory/sync/sync.ts";
import { createRegistry } from "../../shared/managers/registry.ts";
import { asIds, createNicoClient, type NicoClient, type RequestOf } from "../../shared/nico/client.ts";
import { common } from "../../shared/nico/wire.ts";
import type { AdminRequest } from "../../shared/operations/request.ts";
import { Cloud, type CloudOptions } from "../simulation/cloud/cloud.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const FLEET = 500;
const IMPORTS_AT_ONCE = 20;

export type Type = Truth["type"];

export const clientOf = (simulator: NicoSimulator): NicoClient =>
  createNicoClient({ transport: simulator.transport() });

export const idsOf = (simulator: NicoSimulator, type: Type): string[] =>
  simulator.truth().flatMap((each) => (each.type === type && each.nicoId ? each.nicoId : []));

export function targetOf(type: Type, names: string[]): NonNullable<RequestOf<"componentPowerControl">["target"]> {
  const ids = asIds(names);
  if (type === "compute") return { case: "machineIds", value: { machineIds: ids } };
  return { case: type === "nvswitch" ? "switchIds" : "powerShelfIds", value: { ids } };
}

/** Through NICo, as any tool would. The rest lets NICo's caches catch up, and ends at a random point of its passes. */
export async function switchOff({ simulator, clock }: Cloud, types: readonly Type[]): Promise<void> {
  const action = common.SystemPowerControl.FORCE_OFF;
  const nico = clientOf(simulator);
  for (const type of types) {
    await clock.run(nico.call("componentPowerControl", { action, target: targetOf(type, idsOf(simulator, type)) }));
    await clock.advance(simulator.timings.powerTransition);
  }
  await clock.advance(Math.round((10 + 10 * clock.random()) * MINUTE));
}

/** Where a hall's power-on starts: the trays and switches are off, and each of the explorer's reports says so. */
export async function switchOffHall(cloud: Cloud): Promise<void> {
  const { simulator, clock } = cloud;
  const loads = simulator.truth().filter(({ type }) => type !== "powershelf");
  const { explorerRead, explorerPass } = simulator.timings;
  const readingAll = Math.ceil(loads.length / simulator.explorerConcurrency) * explorerRead + explorerPass;
  await cloud.setUp(async () => {
    // A report that caught a transition would stand for a whole rotation, of hours. Another command has it read again.
    for (let round = 1; loads.some(({ mac }) => simulator.reportedPower(mac) !== "Off"); round++) {
      if (round > 3) throw new Error("The explorer does not report every tray and switch as off");
      await switchOff(cloud, ["compute", "nvswitch"]);
      await clock.advance(readingAll);
    }
  });
}

/** When the last component came on, which is before anyone has confirmed it. */
export const lastOnAt = ({ simulator }: Cloud): number =>
  simulator.powerHistory().findLast(({ to }) => to === "on")?.at ?? Number.NaN;

export function requireAllOn({ simulator }: Cloud): void {
  const off = simulator.truth().filter(({ power }) => power !== "on");
  if (off.length > 0) throw new Error(`${off.length} components are still off, such as ${off[0].name}`);
}

/** Imported and synced once, at no charge. From then on AWS's quotas hold, unless the options say otherwise. */
export async function importedSite(options: CloudOptions): Promise<Cloud> {
  const cloud = new Cloud({
    quotas: true,
    ...options,
    site: { keepsCalls: (options.site?.racks ?? 1) <= FLEET, ...options.site },
  });
  const { clock, memory, simulator } = cloud;
  const nico = clientOf(simulator);
  const managers = createRegistry({ nico, clock });
  await cloud.setUp(async () => {
    await clock.run(cloud.importRacks(undefined, IMPORTS_AT_ONCE));
    await clock.run(syncInventory({ ...memory, nico, managers }));
  });
  return cloud;
}

/** Call inside `clock.run`. */
export async function submit(cloud: Cloud, request: AdminRequest): Promise<string> {
  const { status, body } = await cloud.request("POST", "/v1/operations", request);
  if (status !== 202) throw new Error(`${request.action} was answered with ${status}: ${JSON.stringify(body)}`);
  return body.id;
}

export const submitEach = (cloud: Cloud, requests: AdminRequest[]): Promise<string[]> =>
  cloud.clock.run(pMap(requests, (request) => submit(cloud, request), { concurrency: 50 }));

/**
 * Returns the time from the request until its success is announced on the bus, once all of its work has ended.
 * It does not poll the API, which would add to the bill. `onResult` is told of each component that ends.
 */
export async function runOperation(cloud: Cloud, request: AdminRequest, onResult?: () => void): Promise<number> {
  const { clock, memory, machine, queues } = cloud;
  const startedAt = clock.now();
  const ended = new Promise<number>((resolve, reject) => {
    memory.bus.publish = async (events) => {
      for (const { detailType, detail } of events) {
        if (detailType === "Component Result") onResult?.();
        if (detailType !== "Operation State Changed" || !("counts" in detail && detail.counts)) continue;
        if ("state" in detail && detail.state === "succeeded") resolve(clock.now() - startedAt);
        else reject(new Error(`${request.action} did not succeed: ${JSON.stringify(detail)}`));
      }
    };
  });
  const [took] = await clock.run(Promise.all([ended, submit(cloud, request)]), { within: 24 * 60 * MINUTE });
  const workers = [queues.command, queues.read, queues.urgent];
  while (machine.running.size > 0 || workers.some(({ pending }) => pending > 0)) await clock.advance(SECOND);
  return took;
}
