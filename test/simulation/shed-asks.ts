// Nobody asks for a shed's operations by name, so what each stands for is worked out from the request for the shed.
import type { AdminRequest } from "../../shared/operations/request.ts";
import type { Evidence } from "./checks/evidence.ts";
import { isOnFeed } from "./checks/load.ts";
import type { Ask } from "./workload.ts";

/** By operation id. */
export function* asksOfSheds(
  evidence: Pick<Evidence, "ledger" | "shedAsks" | "scenario" | "before">,
): Generator<[string, Ask]> {
  const { ledger, shedAsks, scenario, before } = evidence;
  for (const [id, { latest }] of ledger.operations) {
    const [, shedId = "", round] = /^shed:(\w+):(\w+)$/.exec(latest.idempotencyKey ?? "") ?? [];
    const reason = ledger.feeds.sheds.get(shedId)?.latest.reason;
    const ask = shedAsks.find(({ request }) => request.reason === reason);
    if (!ask) continue;
    const terms = ledger.feeds.during(ask.request.feed, ask.askedAt, latest.createdAt);
    const racks = Object.keys(scenario.racks).filter((rack) =>
      terms.some(({ feed }) => isOnFeed(scenario, feed, rack)),
    );
    const picked = [...ledger.tasks.values()]
      .flatMap((task) => (task.latest.operationId === id ? task.latest.members : []))
      .flatMap((member) => (member.witness ? [] : (before.get(member.id) ?? [])));
    const targets = picked.filter(({ rack, type }) => racks.includes(rack) && type !== "powershelf");
    const override = latest.override && ask.request.override;
    const request: AdminRequest =
      round === "restore"
        ? { action: "power_on", target: { racks } }
        : { action: "force_power_off", target: { racks }, priority: "urgent", override };
    const roundOf = round === "restore" ? undefined : shedId;
    yield [
      id,
      { reason: id, request, targets, askedAt: ask.askedAt, isRetry: true, roundOf, acceptedAs: [], eventIds: [] },
    ];
  }
}
