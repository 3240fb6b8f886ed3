import { trayPresence } from "../shared/managers/compute/machine-state.ts";
import { invalid } from "../shared/platform/errors.ts";
import type { Site } from "./site.ts";

/** Throws a `RequestError`, with nothing changed, unless the test rack exists and nobody is using it. */
export async function requireIdleRack(site: Site): Promise<void> {
  const hosts = await site.hosts();
  if (hosts.length === 0) throw invalid(`rack: NICo has no host in a rack with the id ${site.testRack}`);
  const busy = hosts.find((record) => {
    const { tenant, flashing } = trayPresence({ mac: "", record });
    return tenant !== "none" || flashing;
  });
  if (busy) throw invalid(`rack: ${site.testRack} is in use. Its host ${busy.id} is ${busy.state}`);
  // A host that has just been allocated still reads Ready. Flow's identity alone cannot see that.
  for (const { id } of site.hasPrivilege ? hosts : []) {
    if (await site.privileged.hasInstance(id))
      throw invalid(`rack: ${site.testRack} is in use. Its host ${id} is allocated`);
  }
}
