import { describe, expect, it } from "vitest";
import { judge } from "../../shared/telemetry/reconcile/conditions.ts";

const MINUTE = 60_000;
const settled = { observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 };

function look(status: object, now = 0, earlier = {}) {
  const { verdicts, rollouts } = judge({
    built: { exporters: [{ name: "a", accelerator: "nvidia" }] },
    applied: { live: [{ kind: "DaemonSet", metadata: { name: "a", generation: 2 }, spec: {}, status }], errors: [] },
    nodes: { nodes: [], errors: [] },
    earlier,
    now,
    hungAfter: 10 * MINUTE,
  });
  return { rollouts, holding: verdicts.filter((verdict) => verdict.status === "True").map(({ type }) => type) };
}

describe("a monitor's conditions", () => {
  it.each([
    [settled, ["Available"]],
    [{ ...settled, observedGeneration: 1 }, ["Available", "Progressing"]],
    [{ ...settled, updatedNumberScheduled: 2 }, ["Available", "Progressing"]],
    [{ ...settled, numberAvailable: undefined }, ["Progressing"]],
    [{}, ["Progressing"]],
    [{ observedGeneration: 2 }, ["Degraded"]],
  ])("follow the status %j", (status, holding) => {
    expect(look(status).holding).toEqual(holding);
  });

  it("call a rollout hung only while it stands still", () => {
    const stuck = { ...settled, numberAvailable: 1 };
    const { rollouts } = look(stuck);
    expect(look(stuck, 10 * MINUTE, rollouts).holding).not.toContain("Degraded");
    expect(look(stuck, 11 * MINUTE, rollouts).holding).toContain("Degraded");
    expect(look({ ...stuck, numberAvailable: 2 }, 11 * MINUTE, rollouts).holding).not.toContain("Degraded");
  });
});
