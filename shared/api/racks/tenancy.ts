// Keeps a tenant's tray in its rack. Once it is gone from there, nothing guards the switches and shelves under it.
import { carriesTenants, typesThat } from "../../hardware/types.ts";
import { type Component, isManaged } from "../../inventory/components/components.ts";
import type { ImportRequest } from "../../inventory/import/import-rack.ts";
import { ComponentError } from "../../managers/errors.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { listSome } from "../../operations/outcomes.ts";
import { RequestError } from "../../platform/errors.ts";
import type { DeletionPreview } from "./views.ts";

type Tenancy = Pick<DeletionPreview, "tenants" | "tenantsUnknown">;

/** Asks NICo. If it gives no answer, a tenant that was last seen still counts, and the rest are unknown. */
export async function readTenancy({ managers }: SitePorts, components: readonly Component[]): Promise<Tenancy> {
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

export function refuseTenants({ tenants, tenantsUnknown }: Tenancy, advice: string): void {
  const names = (trays: Tenancy["tenants"]): string => listSome(trays.map(({ name }) => name));
  if (tenants.length > 0) throw new RequestError(409, "tenant_assigned", `A tenant has ${names(tenants)}. ${advice}`);
  if (tenantsUnknown.length === 0) return;
  throw new RequestError(
    409,
    "tenant_unknown",
    `NICo does not show whether a tenant has ${names(tenantsUnknown)}. ${advice}`,
  );
}

export function importGuard(
  ports: SitePorts,
  { force, dryRun }: { force?: boolean; dryRun?: boolean },
): ImportRequest["guardTenants"] {
  return async (displaced) => {
    // A forced import must not wait for a NICo that is down.
    if (force && !dryRun) return undefined;
    const tenancy = await readTenancy(ports, displaced);
    const held = displaced.filter(({ hold }) => hold).map(({ name }) => name);
    const advice =
      "The import would remove, move or retype it, and the rack's switches and shelves could then be cut under a " +
      `tenant. ${held.length > 0 ? `Held: ${listSome(held)}. ` : ""}` +
      "Check the MACs and types. To import anyway, add --force (in the API, force=true).";
    if (!force) refuseTenants(tenancy, advice);
    return tenancy;
  };
}
