import type { Site } from "../site/site.ts";
import { checkCount } from "./arguments.ts";
import { EVERY_SERVICE, type Rpcs } from "./call.ts";
import { rackHealth } from "./health-views.ts";

function rackState(site: Site, rackId: string): string {
  const members = [...(site.nicoRacks.get(rackId) ?? [])];
  if (members.length === 0) return "Created";
  const waiting = site.racks.get(rackId)?.devices.some((device) => site.expectationOf(device) && !device.record);
  return waiting || members.some(({ host }) => host?.discovered === false) ? "Discovering" : "Ready";
}

export const rackRpcs: Rpcs = {
  findRackIds: {
    allow: EVERY_SERVICE,
    // No rack has labels in NICo.
    handle: ({ label }, { site }) => ({ rackIds: label ? [] : [...site.nicoRacks.keys()].map((id) => ({ id })) }),
  },

  findRacksByIds: {
    allow: EVERY_SERVICE,
    handle({ rackIds }, { site }) {
      checkCount(rackIds);
      const known = [...new Set(rackIds.map(({ id }) => id))].filter((id) => site.nicoRacks.has(id)).sort();
      const racks = known.map((id) => {
        // The sensors belong to the physical rack, whatever id its members were registered under.
        const [member] = site.nicoRacks.get(id) ?? [];
        const reports = (member?.rack ?? site.racks.get(id))?.reports.values() ?? [];
        return {
          id: { id },
          rackState: rackState(site, id),
          metadata: { name: id },
          status: { health: rackHealth(site, reports) },
        };
      });
      return { racks };
    },
  },
};
