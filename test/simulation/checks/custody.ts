// A change to the inventory takes no guard away from hardware that is still there.
import { leakEventSchemas } from "../../../shared/leaks/views.ts";
import { type Evidence, inRack } from "./evidence.ts";

function* holdsStayWithSlots({ before, after, ledger, cloud }: Evidence): Generator<string> {
  for (const old of before.values()) {
    if (!ledger.holds.at(old.mac, cloud.clock.now())) continue;
    for (const { mac, name, rack, slot, nicoId, healthSources } of after.values()) {
      const isSuccessor = mac !== old.mac && rack === old.rack && slot === old.slot && !before.has(mac);
      const wasReleased = ledger.holds.of(mac).length > 0 && !ledger.holds.at(mac, cloud.clock.now());
      if (isSuccessor && nicoId && !wasReleased && !healthSources.includes("rackwright-hold"))
        yield `${name} took a held slot, and NICo may give it to a tenant`;
    }
  }
}

function* removedMeansSilent({ cloud, periods, after }: Evidence): Generator<string> {
  for (const { detailType, detail } of cloud.memory.bus.events) {
    if (detailType !== "Leak Cleared") continue;
    const { origin, removed, latchedAt, clearedAt } = leakEventSchemas["Leak Cleared"].parse(detail);
    if (!removed || !origin || !after.has(origin.id)) continue;
    if (!periods.overlaps(`bmc_down ${origin.id}`, Date.parse(latchedAt), Date.parse(clearedAt)))
      yield `${origin.name} was recorded as removed, and its BMC had always answered`;
  }
}

function* tenantsKeepTheirRack(evidence: Evidence): Generator<string> {
  for (const { name, path, from, reply } of evidence.exchanges) {
    const rack = /^\/v1\/racks\/([\w.-]+)$/.exec(path)?.[1];
    if (name !== "delete" || !rack || reply.status !== 204) continue;
    const rented = inRack(evidence, rack).find(({ mac }) => evidence.periods.at(`tenant ${mac}`, from));
    if (rented) yield `${rack} was deleted without force, though a tenant had ${rented.name}`;
  }
}

export function* guardsStayWithHardware(evidence: Evidence): Generator<string> {
  yield* holdsStayWithSlots(evidence);
  yield* removedMeansSilent(evidence);
  yield* tenantsKeepTheirRack(evidence);
}
