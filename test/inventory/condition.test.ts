import { describe, expect, it } from "vitest";
import { mergeConditions } from "../../shared/inventory/shapes/condition.ts";

const at = (seconds: number) => new Date(seconds * 1000).toISOString();
const degraded = { type: "Degraded", status: "True", reason: "A", message: "a" } as const;
const current = [
  { ...degraded, lastTransitionTime: at(10) },
  { ...degraded, type: "Other", lastTransitionTime: at(5) },
];

describe("mergeConditions", () => {
  it("reports no change for the same conditions", () => {
    expect(mergeConditions(current, [degraded], 99_000)).toEqual({ conditions: current, changes: [] });
  });

  it.each([
    ["a reason", { reason: "B" }, 10],
    ["a message", { message: "b" }, 10],
    ["a status", { status: "False" }, 99],
    ["a status whose start is known", { status: "False", since: 50_000 }, 50],
    ["a status that claims to predate the last flip", { status: "False", since: 1000 }, 99],
  ] as const)("changes %s, and keeps the types that are not mentioned", (_, change, time) => {
    const { conditions, changes } = mergeConditions(current, [{ ...degraded, ...change }], 99_000);

    expect(conditions).toEqual([
      { ...degraded, ...change, since: undefined, lastTransitionTime: at(time) },
      current[1],
    ]);
    expect(changes).toEqual([{ condition: conditions[0], previous: current[0] }]);
  });

  it("appends a new type", () => {
    const { conditions, changes } = mergeConditions(current, [{ ...degraded, type: "New" }], 99_000);

    expect(conditions).toMatchObject([...current, { type: "New", lastTransitionTime: at(99) }]);
    expect(changes).toMatchObject([{ previous: undefined }]);
  });
});
