import { expect, it } from "vitest";
import { isHeld, timeLeft } from "../../shared/platform/lease.ts";

it("keeps everyone but its holder out, until the moment that it ends", () => {
  const lease = { holder: "a", until: 100 };

  expect([undefined, "a", "b"].map((taker) => isHeld(lease, 99, taker))).toEqual([true, false, true]);
  expect(isHeld(lease, 100, "b")).toBe(false);
  expect([99, 100, 101].map((now) => timeLeft(lease, now))).toEqual([1, 0, 0]);
});

it("is honoured with no holder's name, and is free when absent", () => {
  expect([undefined, "a"].map((taker) => isHeld({ until: 100 }, 99, taker))).toEqual([true, true]);
  expect(isHeld(undefined, 0)).toBe(false);
});
