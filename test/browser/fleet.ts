// A made-up fleet, larger than a local site can hold.
import type { RackView } from "../../shared/api/racks/views.ts";
import type { StatusView } from "../../shared/health/conditions/views.ts";
import type { Condition } from "../../shared/inventory/shapes/condition.ts";
import { type Answer, anOperation, aResult, aTask, page, problem, type Seen } from "../cli/scripted-api.ts";

const AT = new Date(Date.now() - 3_600_000).toISOString();

const aCondition = (type: string, status: Condition["status"], message = "As expected"): Condition => ({
  ...{ type, status, message },
  reason: "Scripted",
  lastTransitionTime: AT,
});

export const aRack = (name: string, fields: Partial<RackView> = {}): RackView => ({
  name,
  labels: {},
  location: {},
  powerDomain: null,
  managementPower: "rack",
  counts: { compute: 18, nvswitch: 9, powershelf: 8 },
  conditions: [aCondition("Available", "True", "All 35 components are on")],
  tasks: { running: [], waiting: [] },
  leaks: [],
  createdAt: AT,
  updatedAt: AT,
  ...fields,
});

function troubleOf(number: number): Partial<RackView> {
  const leak = { latchId: "latch1", origin: null, message: "Coolant under slot 14", latchedAt: AT };
  if (number === 137) return { leaks: [leak] };
  if (number % 61 === 0) return { conditions: [aCondition("Degraded", "True", "The BMC of one tray is silent")] };
  if (number > 200 && number <= 220) return { conditions: [aCondition("Progressing", "True", "Updating firmware")] };
  if (number > 495) return { conditions: [] };
  if (number > 480) return { conditions: [aCondition("Available", "False", "27 components are off")] };
  return {};
}

/** 20 rows of 25: 1 leaks, 8 are degraded, 20 progressing, 14 not available and 5 unknown. */
export const fiveHundredRacks = Array.from({ length: 500 }, (_, index) =>
  aRack(`r${String(index + 1).padStart(3, "0")}`, {
    labels: { row: String(Math.floor(index / 25) + 1) },
    location: { room: index < 250 ? "hall-a" : "hall-b" },
    ...troubleOf(index + 1),
  }),
);

function statusOf(racks: RackView[]): StatusView {
  const having = (wanted: string) =>
    racks.filter(({ conditions }) => conditions.some(({ type, status }) => type === wanted && status === "True"));
  const degraded = having("Degraded").map(({ name }) => name);
  const [available, progressing] = [having("Available").length, having("Progressing").length];
  const silent = { reason: "BmcSilent", message: "The BMC of one tray is silent", remedy: "Check its cable." };
  return {
    conditions: [
      aCondition("Available", "True", "NICo answers"),
      aCondition("Progressing", progressing > 0 ? "True" : "False", `${progressing} racks have work under way`),
      aCondition("Degraded", degraded.length > 0 ? "True" : "False", `${degraded.length} racks are degraded`),
      aCondition("Upgradeable", "True"),
    ],
    racks: { total: racks.length, available, progressing, degraded: degraded.length, upgradeable: available },
    problems: degraded.length > 0 ? [{ level: "ComponentUnhealthy", ...silent, racks: degraded }] : [],
    operations: [],
    relatedObjects: [],
  };
}

/** Answers the fleet page's reads, in pages of 200. */
export function answerFleet(racks: RackView[], { path, query }: Seen): Answer {
  if (path === "/v1/leaks") return { body: { items: [], next: null, alerts: [] } };
  if (path === "/v1/search") return page([]);
  if (path === "/v1/status") return { body: statusOf(racks) };
  if (path !== "/v1/racks") return problem(404, `No script for ${path}`);
  const from = Number(query.get("next"));
  return page(racks.slice(from, from + 200), from + 200 < racks.length ? String(from + 200) : null);
}

const minutesAgo = (minutes: number) => (minutes > 0 ? new Date(Date.now() - minutes * 60_000).toISOString() : null);

function taskOf({ name: rack }: RackView, index: number) {
  const begun = index === 0 ? 60 : index < 10 ? 30 - index * 2 : 0;
  const stages = ["shelves", "switches", "trays"].map((type, stage) => ({
    name: `update firmware of ${type}`,
    startedAt: minutesAgo(begun - stage * 8),
    endedAt: minutesAgo(begun - stage * 8 - 8),
  }));
  const state = begun > 24 ? "succeeded" : begun > 0 ? "running" : "queued";
  return aTask({ id: rack, rack, stages, state, wave: begun > 0 ? Math.min(index + 1, 2) : null });
}

/** Answers for op1, a rollout over the 500 racks that is in its second wave. */
export function answerRollout(request: Seen): Answer {
  const operation = anOperation({ action: "firmware_update", targetSummary: "all racks", rollout: { wave: 2 } });
  if (request.path === "/v1/operations/op1") return { body: operation };
  if (request.path.endsWith("/tasks")) return page(fiveHundredRacks.map(taskOf));
  return request.path.endsWith("/results") ? page([aResult()]) : answerFleet(fiveHundredRacks, request);
}
