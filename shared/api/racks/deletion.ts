// What deleting a rack would leave without a guard. It draws on NICo and the schedules, which the inventory cannot.
import { carriesTenants, drawsPower, typesThat } from "../../hardware/types.ts";
import { type Component, isManaged, listComponents, refsOf } from "../../inventory/components/components.ts";
import { foldRef } from "../../inventory/components/refs.ts";
import { type ReadTasks, refuseIfInUse } from "../../inventory/import/delete-rack.ts";
import { normaliseMac } from "../../inventory/names.ts";
import { type Rack, requireRack } from "../../inventory/racks/racks.ts";
import { ComponentError } from "../../managers/errors.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { listSome } from "../../operations/outcomes.ts";
import type { Target } from "../../operations/request.ts";
import { readTurn } from "../../operations/turn.ts";
import { RequestError } from "../../platform/errors.ts";
import { SCHEDULE_PARTITION, schedules } from "../../schedules/schedule.ts";
import type { DeletionPreview } from "./views.ts";

type Tenancy = Pick<DeletionPreview, "tenants" | "tenantsUnknown">;

export const tasksIn =
  ({ store }: SitePorts): ReadTasks =>
  async (rack) => {
    const { running, waiting } = await readTurn(store, rack);
    return [...running, ...waiting];
  };

/** Asks NICo. If it gives no answer, a tenant that was last seen still counts, and the rest are unknown. */
async function readTenancy({ managers }: SitePorts, components: readonly Component[]): Promise<Tenancy> {
  const trays = components.filter(isManaged).filter(carriesTenants);
  const locate = async (type: (typeof trays)[number]["type"]): Promise<Pick<Component, "id" | "tenant">[]> => {
    const ofType = trays.filter((tray) => tray.type === type);
    if (ofType.length === 0) return [];
    return managers
      .get(type)
      .locateAll(ofType)
      .catch((error) => {
        if (!(error instanceof ComponentError)) throw error;
        return ofType.map(({ id, tenant }) => ({ id, tenant: tenant === "assigned" ? tenant : "unknown" }));
      });
  };
  const found = (await Promise.all(typesThat(carriesTenants).map(locate))).flat();
  const having = (wanted: Component["tenant"]): Tenancy["tenants"] =>
    trays.flatMap(({ id, name }) =>
      found.some((each) => each.id === id && each.tenant === wanted) ? { id, name } : [],
    );
  return { tenants: having("assigned"), tenantsUnknown: having("unknown") };
}

function refuseTenants(rack: string, { tenants, tenantsUnknown }: Tenancy): void {
  const names = (trays: Tenancy["tenants"]): string => listSome(trays.map(({ name }) => name));
  const advice = `Once rack ${rack} is deleted, no leak shuts it down. To delete it anyway, add --force (in the API, force=true).`;
  if (tenants.length > 0) throw new RequestError(409, "tenant_assigned", `A tenant has ${names(tenants)}. ${advice}`);
  if (tenantsUnknown.length === 0) return;
  throw new RequestError(
    409,
    "tenant_unknown",
    `NICo does not show whether a tenant has ${names(tenantsUnknown)}. ${advice}`,
  );
}

export async function refuseIfTenanted(ports: SitePorts, rack: string): Promise<void> {
  refuseTenants(rack, await readTenancy(ports, await listComponents(ports.store, rack)));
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
    .then(() => (force ? undefined : refuseTenants(name, tenancy)))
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
