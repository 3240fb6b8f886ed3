// What NICo needs in order to power and update switches and shelves. It shows none of these settings, only their effects.
import { findBackend, listVersions } from "../../managers/devices/backend.ts";
import type { DeviceType } from "../../managers/devices/kind.ts";
import { readUpdates } from "../../managers/devices/updates.ts";
import { present } from "../../managers/locator.ts";
import type { NicoClient } from "../../nico/client.ts";
import type { Linked } from "../../nico/records.ts";
import { count } from "../conditions/problem.ts";
import { type Check, type CheckId, check } from "./views.ts";

interface Kind {
  id: CheckId;
  plural: string;
  creation: string;
  access: string;
  ids(nico: NicoClient): Promise<string[]>;
  linked(nico: NicoClient): Promise<Linked[]>;
}

const SAMPLE_SIZE = 16;

const KINDS: Record<DeviceType, Kind> = {
  nvswitch: {
    id: "switch_backend",
    plural: "switches",
    creation: "create_switches",
    access: "A switch needs its NVOS MACs and login in its expected record, and a lease on one of those MACs.",
    ids: (nico) => nico.switchIds(),
    linked: (nico) => nico.linkedSwitches(),
  },
  powershelf: {
    id: "shelf_backend",
    plural: "shelves",
    creation: "create_power_shelves",
    access: "A shelf needs its BMC's login in Core's vault and, with RMS, a rack that NICo has a record of.",
    ids: (nico) => nico.shelfIds(),
    linked: (nico) => nico.linkedShelves(),
  },
};

export async function checkBackend(nico: NicoClient, type: DeviceType): Promise<Check> {
  const { id, plural, access, ids } = KINDS[type];
  const sample = (await ids(nico)).slice(0, SAMPLE_SIZE);
  const { backend, message = "", incapable } = await findBackend(nico, type, sample);
  const stopped = `${plural} cannot be powered or updated`;
  if (backend === "not_configured") {
    const remedy = "Configure component_manager, and restart Core while its backends are up.";
    return check(id, "warning", `There is none, so ${stopped}: ${message}`, remedy);
  }
  if (backend === "down") return check(id, "failed", `It is down, so ${stopped}: ${message}`, "Start the backend.");
  if (sample.length === 0) return check(id, "skipped", `NICo has no ${plural} yet to tell it by`);

  const name = backend === "unknown" ? "Not known" : backend.toUpperCase();
  if (incapable) return check(id, "warning", `${name}. It can power ${plural}, but not update them`, `${incapable}.`);
  const unresolved = present(sample.map(await readUpdates(nico, type, sample)).map((each) => each.unresolved));
  if (unresolved.length > 0) {
    return check(
      id,
      "warning",
      `${name}. ${unresolved.length} of ${sample.length} sampled ${stopped}: ${unresolved[0]}`,
      access,
    );
  }
  if (!(await listVersions(nico, type, sample))) {
    return check(id, "ok", `${name}, behind Core's state controller, so versions cannot be checked before an update`);
  }
  if (backend === "unknown") return check(id, "skipped", message);
  return check(id, "ok", backend === "rms" ? "RMS. An update needs a firmware manifest beside its version" : name);
}

/** A site that creates none of a kind still reads their BMCs. */
export async function checkCreation(nico: NicoClient): Promise<Check> {
  const id = "device_creation";
  const unmade: Kind[] = [];
  let made = 0;
  for (const kind of Object.values(KINDS)) {
    const records = (await kind.ids(nico)).length;
    made += records;
    const found = records > 0 ? [] : present((await kind.linked(nico)).map(({ bmcIp }) => bmcIp));
    if ((await nico.endpoints(found.slice(0, SAMPLE_SIZE))).some(({ explored }) => explored)) unmade.push(kind);
  }
  if (unmade.length > 0) {
    const settings = unmade.map(({ creation }) => `site_explorer.${creation}`).join(" and ");
    const message = `NICo has read ${unmade.map(({ plural }) => plural).join(" and ")}, and made a record of none`;
    return check(
      id,
      "warning",
      message,
      `Unless they were registered minutes ago, turn on ${settings} in Core's configuration.`,
    );
  }
  if (made === 0) return check(id, "skipped", "NICo has read no switch or shelf yet");
  return check(id, "ok", `NICo has made ${count(made, "record")}`);
}
