// What deleting a rack would leave without a guard. It draws on NICo and the schedules, which the inventory cannot.
import { drawsPower } from "../../hardware/types.ts";
import { type Component, isManaged, listComponents, refsOf } from "../../inventory/components/components.ts";
import { foldRef } from "../../inventory/components/refs.ts";
import { type ReadTasks, refuseIfInUse } from "../../inventory/import/delete-rack.ts";
import { normaliseMac } from "../../inventory/names.ts";
import { type Rack, requireRack } from "../../inventory/racks/racks.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import type { Target } from "../../operations/request.ts";
import { readTurn } from "../../operations/turn.ts";
import { RequestError } from "../../platform/errors.ts";
import { SCHEDULE_PARTITION, schedules } from "../../schedules/schedule.ts";
import { readTenancy, refuseTenants } from "./tenancy.ts";
import type { DeletionPreview } from "./views.ts";

export const tasksIn =
  ({ store }: SitePorts): ReadTasks =>
  async (rack) => {
    const { running, waiting } = await readTurn(store, rack);
    return [...running, ...waiting];
  };

const adviceFor = (rack: string): string =>
  `Once rack ${rack} is deleted, no leak shuts it down. To delete it anyway, add --force (in the API, force=true).`;

export async function refuseIfTenanted(ports: SitePorts, rack: string): Promise<void> {
  refuseTenants(await readTenancy(ports, await listComponents(ports.store, rack)), adviceFor(rack));
}

function isNamedBy(
  { racks, components: refs = [], exclude = [] }: Target,
  rack: Rack,
  components: readonly Component[],
): boolean {
  const known = new Set(components.flatMap((component) => [component.id, ...refsOf(component)]));
  const isOurs = (ref: string): boolean => known.has(normaliseMac(ref) ?? "") || known.has(foldRef(ref));
  return [...(racks ?? []), ...exclude].includes(rack.name) || [...refs, ...exclude].some(isOurs);
}

const isMatchedBy = ({ all, labels }: Target, rack: Rack): boolean =>
  all ?? (labels !== undefined && Object.entries(labels).every(([key, value]) => rack.labels[key] === value));

export async function previewDeletion(ports: SitePorts, name: string, force: boolean): Promise<DeletionPreview> {
  const { store } = ports;
  const rack = await requireRack(store, name);
  const [components, all] = await Promise.all([listComponents(store, name), schedules.all(store, SCHEDULE_PARTITION)]);
  const tenancy = await readTenancy(ports, components);
  const refusal = await refuseIfInUse(ports, name, tasksIn(ports))
    .then(() => (force ? undefined : refuseTenants(tenancy, adviceFor(name))))
    .catch((error) =>
      error instanceof RequestError ? { code: error.code, message: error.message } : Promise.reject(error),
    );
  const mayBeOn = ({ power }: Component): boolean =>
    power.observed !== "off" || (!!power.silent && power.source !== "no_supply");
  return {
    ...{ name, dryRun: true, components: components.length, ...tenancy, refusal: refusal ?? null },
    powered: components.filter(isManaged).filter(drawsPower).filter(mayBeOn).length,
    holds: components.flatMap(({ id, name, hold }) => (hold ? { id, name, reason: hold.reason } : [])),
    schedules: all.flatMap(({ name, request: { target } }) => {
      const namesIt = isNamedBy(target, rack, components);
      return namesIt || isMatchedBy(target, rack) ? { name, namesIt } : [];
    }),
  };
}
