// Asks NICo whether one place is wet. The absence of an alert is not enough: the sensor must be heard.
import { TRAY_LEAK_SOURCE } from "../../inventory/adopt/read-site.ts";
import { listComponents } from "../../inventory/components.ts";
import { type Latch, type Place, replaces } from "../../inventory/latches.ts";
import type { ComponentTarget } from "../../managers/component.ts";
import { present } from "../../managers/locator.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { asIds, type NicoClient } from "../../nico/client.ts";
import type { Rack } from "../../nico/records.ts";
import { RequestError } from "../../platform/errors.ts";
import { leakAlerts, SENSOR_TYPES, type SensorType, sensorFault, TRAY_ALERT, wetIds } from "./sensors.ts";
import type { Basis } from "./views.ts";

type Member = Place & ComponentTarget;

interface Sensor {
  place: Place;
  /** `silent`: NICo knows the hardware and has no report from its sensor. `gone`: it knows nothing of it. */
  state: "wet" | "dry" | "silent" | "gone";
  nicoRack?: string;
}

async function readRecords(
  nico: NicoClient,
  type: SensorType,
  ids: string[],
): Promise<{ id?: string; rackId?: string; healthSources?: { source: string }[] }[]> {
  if (type === "compute") return nico.machines(ids);
  return nico.inBatches(ids, async (batch) => {
    const { switches } = await nico.call("findSwitchesByIds", { switchIds: asIds(batch) });
    return switches.map(({ id, rackId, status }) => ({ ...status, id: id?.id, rackId: rackId?.id }));
  });
}

async function readSensors({ nico, managers }: SitePorts, places: readonly Member[]): Promise<Sensor[]> {
  const readType = async (type: SensorType): Promise<Sensor[]> => {
    const targets = places.filter((place) => place.type === type);
    if (targets.length === 0) return [];
    const found = await managers.get(type).locateAll(targets);
    // The filter is asked first, so that an id which changes meanwhile is silent and not dry.
    const wet = await wetIds(nico, type);
    const records = await readRecords(nico, type, present(found.map(({ nicoId }) => nicoId)));
    return targets.map((place, index) => {
      const { nicoId, bringUp } = found[index] ?? {};
      if (!nicoId) return { place, state: bringUp === "not_discovered" ? "gone" : "silent" };
      const record = records.find(({ id }) => id === nicoId);
      const heard = record?.healthSources?.some(({ source }) => source === TRAY_LEAK_SOURCE);
      return { place, state: wet.includes(nicoId) ? "wet" : heard ? "dry" : "silent", nicoRack: record?.rackId };
    });
  };
  return (await Promise.all(SENSOR_TYPES.map(readType))).flat();
}

function readRacks({ nico }: SitePorts, sensors: Sensor[], ...also: (string | undefined)[]): Promise<Rack[]> {
  return nico.racks([...sensors.map(({ nicoRack }) => nicoRack), ...also].flatMap((id) => id || []));
}

/** What NICo reports of a leak at `origin`, or in the whole rack. */
export async function confirmLeak(ports: SitePorts, rack: string, origin?: Member): Promise<Latch["sensed"]> {
  const sensors = await readSensors(ports, origin ? [origin] : await listComponents(ports.store, rack));
  if (origin) return sensors[0]?.state === "wet" ? { alerts: [TRAY_ALERT] } : undefined;
  const wet = (await readRacks(ports, sensors)).find((each) => leakAlerts(each).length > 0);
  return wet && { alerts: leakAlerts(wet).map(({ id }) => id), nicoRack: wet.id };
}

const stillWet = (where: string): RequestError =>
  new RequestError(409, "still_leaking", `NICo still reports a leak in ${where}. Nothing was cleared.`);

const unheard = (where: string, advice: string): RequestError =>
  new RequestError(409, "sensor_silent", `The leak sensor of ${where} does not say that it is dry. ${advice}`);

function requireNoneWet(sensors: Sensor[]): void {
  const wet = sensors.filter(({ state }) => state === "wet");
  if (wet.length > 0) throw stillWet(wet.map(({ place }) => place.name).join(", "));
}

/** A mistyped MAC in a manifest looks just like a replacement. */
async function requireGoneIfWet(ports: SitePorts, origin: Place): Promise<void> {
  const [sensor] = await readSensors(ports, [origin]);
  const type = SENSOR_TYPES.find((each) => each === origin.type);
  if (!type || sensor?.state !== "wet") return;
  const manager = ports.managers.get(type);
  const asked = await manager.observe(origin, { fresh: true });
  // A Core that cannot read a BMC on request has now been asked to explore it. Until then its last report stands.
  const { power } = asked.power.state === "pending" ? await manager.observe(origin, { fresh: false }) : asked;
  if (power.state === "unknown") return;
  throw stillWet(`${origin.name} (${origin.id}), and its BMC still answers, so it has not been replaced`);
}

async function judgeComponent(ports: SitePorts, origin: Place, latch: Latch, members: Member[]): Promise<Basis> {
  const itself = members.find(({ id }) => id === origin.id);
  const successors = itself ? [] : members.filter((member) => replaces(member, origin));
  // NICo can keep the last report of a tray that was taken out, so after a swap only the new one is asked about.
  const sensors = await readSensors(ports, successors.length > 0 ? successors : [itself ?? origin]);
  requireNoneWet(sensors);
  if (successors.length > 0) {
    await requireGoneIfWet(ports, origin);
    return "replaced";
  }
  const state = sensors[0]?.state;
  if (state === "dry") return "dry";
  if (!latch.sensed) return "no_sensor";
  if (state === "gone") return "gone";
  throw unheard(origin.name, "Restore its reports in NICo, or replace the hardware and import the rack again.");
}

async function judgeRack(ports: SitePorts, name: string, { sensed }: Latch, members: Member[]): Promise<Basis> {
  const sensors = await readSensors(ports, members);
  requireNoneWet(sensors);
  const racks = await readRacks(ports, sensors, sensed?.nicoRack);
  if (racks.some((rack) => leakAlerts(rack).length > 0)) throw stillWet(`rack ${name}`);
  // A leak that only the trays sensed does not wait for the building's sensor to be mended.
  const onlyTrays = sensed?.alerts.every((id) => id === TRAY_ALERT);
  if (!onlyTrays && racks.some(sensorFault)) throw unheard(`rack ${name}`, "NICo reports it broken. Mend it first.");
  if (!sensed) return "no_sensor";
  if (racks.length > 0 && racks.every(({ health }) => health)) return "dry";
  if (racks.length === 0 && sensors.every(({ state }) => state === "gone")) return "gone";
  throw unheard(`rack ${name}`, "NICo has no health report for the rack.");
}

/** Why the latch may be cleared. Throws a 409 if it may not. */
export async function judgeLatch(ports: SitePorts, rack: string, latch: Latch, members: Member[]): Promise<Basis> {
  return latch.origin ? judgeComponent(ports, latch.origin, latch, members) : judgeRack(ports, rack, latch, members);
}
