// Who a leak has taken down, for the people who must tell them.
import { carriesTenants } from "../hardware/types.ts";
import { type Component, isManaged } from "../inventory/components/components.ts";
import type { Place, Tenant } from "../inventory/latches/latches.ts";
import { groupBy } from "../managers/locator.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import { messageOf } from "../platform/errors.ts";

const among = (members: readonly Component[], covers: readonly Place[]): Component[] =>
  members.filter((member) => carriesTenants(member) && covers.some(({ id }) => id === member.id));

/** As of the last sync, which needs no answer from NICo. */
export function storedTenants(members: readonly Component[], covers: readonly Place[]): Tenant[] {
  return among(members, covers).flatMap(({ id, name, tenant }) => (tenant === "assigned" ? { id, name } : []));
}

/** As NICo has them now. Undefined if it cannot be asked. */
export async function askTenants(
  { managers, nico, log }: SitePorts,
  members: readonly Component[],
  covers: readonly Place[],
): Promise<Tenant[] | undefined> {
  const trays = among(members, covers).filter(isManaged);
  try {
    const byType = [...groupBy(trays, ({ type }) => type)];
    const found = (await Promise.all(byType.map(([type, each]) => managers.get(type).locateAll(each)))).flat();
    const tenantOf = async ({ id, name }: Component): Promise<Tenant[]> => {
      const { nicoId, tenant } = found.find((presence) => presence.id === id) ?? {};
      if (!nicoId || tenant !== "assigned") return [];
      const who = nico.hasSecondIdentity ? await nico.instanceOn(nicoId).catch(() => undefined) : undefined;
      return [{ id, name, ...who }];
    };
    return (await Promise.all(trays.map(tenantOf))).flat();
  } catch (error) {
    log.warn("A leak's tenants are given as of the last sync", { error: messageOf(error) });
    return undefined;
  }
}
