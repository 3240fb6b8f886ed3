// One rack's power-on on hardware that is quicker or slower than the settings expect.
import { floorOf, LOADS } from "./power-on.ts";
import { atMost, type Figure, figure } from "./report.ts";
import { importedSite, requireAllOn, runOperation, SECOND, switchOff, sync } from "./site.ts";

const TRANSITIONS = [1, 2, 3, 5, 6, 8, 11, 15];
const READS = [1, 2, 3, 5, 10, 20, 30];
const RUNS = 6;

/** Each run's time against the floor, on one site. */
async function ratiosOf(transition: number, read: number): Promise<number[]> {
  const timings = { powerTransition: transition * SECOND, freshRead: read * SECOND };
  const cloud = await importedSite({ seed: 100 * transition + read, site: { timings } });
  const ratios: number[] = [];
  while (ratios.length < RUNS) {
    await switchOff(cloud, LOADS);
    await sync(cloud);
    ratios.push((await runOperation(cloud, { action: "power_on", target: { all: true } })) / floorOf(cloud, LOADS));
    requireAllOn(cloud);
  }
  return ratios;
}

export async function measure(): Promise<Figure[]> {
  const cases = [];
  for (const transition of TRANSITIONS)
    for (const read of READS) cases.push({ transition, read, ratios: await ratiosOf(transition, read) });
  if (process.env.GRID)
    for (const { transition, read, ratios } of cases)
      console.log(transition, read, ratios.map((r) => r.toFixed(2)).join(" "));
  return Object.entries({ first: 0, sixth: RUNS - 1 }).flatMap(([name, run]) => {
    const [worst] = cases.toSorted((a, b) => b.ratios[run] - a.ratios[run]);
    return [
      atMost(
        1.15,
        `A site's ${name} power-on, worst of ${cases.length} kinds of hardware: × the floor`,
        worst.ratios[run],
      ),
      figure("· its transition, s", worst.transition),
      figure("· its read, s", worst.read),
      figure("· kinds that miss", cases.filter(({ ratios }) => ratios[run] > 1.15).length),
    ];
  });
}
