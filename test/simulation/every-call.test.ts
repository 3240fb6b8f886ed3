import { expect, it } from "vitest";
import { allStrikes, runStrike } from "./every-call.ts";
import { report } from "./run-result.ts";

// The soak strikes every call with every fault. This strikes each place in the code once, with the two crashes.
it.each(["crash_before", "crash_after"] as const)(
  "keeps every promise with a %s at each place that calls AWS or NICo",
  { timeout: 30 * 60_000 },
  async (fault) => {
    // The shed's play would add half a minute, and is left to the soak.
    const strikes = (await allStrikes([fault])).filter(({ play }) => play !== "shed-and-restore");
    const firsts = new Map(strikes.toReversed().map((strike) => [strike.place, strike]));
    const failures: string[] = [];
    for (const [place, strike] of firsts) {
      const result = await runStrike(strike);
      expect(result.places.at(-1)).toBe(place);
      if (result.violations.length > 0) failures.push(report(result));
    }

    expect(failures.join("\n")).toBe("");
    const struck = [...firsts.keys()].join("\n");
    for (const name of ["api", "intake", "task", "worker", "leakWatch", "leakIntake", "leakWorker"])
      expect(struck).toContain(`${name}: store.put`);
    for (const service of ["queue", "bus", "executions", "secrets", "nico"]) expect(struck).toContain(`: ${service}.`);
  },
);
