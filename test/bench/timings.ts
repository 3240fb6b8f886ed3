// One rack's power-on on hardware that is quicker or slower than the settings expect.
import { floorOf, LOADS } from "./power-on.ts";
import { atMost, type Figure, figure, mean } from "./report.ts";
import { importedSite, requireAllOn, runOperation, SECOND, switchOff, sync } from "./site.ts";

const KINDS = [1, 2, 5, 6, 11, 15].flatMap((transition) => [1, 2, 5, 10, 30].map((read) => ({ transition, read })));
const RUNS = 6;
const TARGET = 1.15;

/** Each run's time against the floor, on one site. */
async function ratiosOf({ transition, read }: (typeof KINDS)[number], clashes: boolean): Promise<number[]> {
  const timings = {
    powerTransition: transition * SECOND,
    freshRead: read * SECOND,
    ...(!clashes && { explorerRead: 0 }),
  };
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

function figuresOf(name: string, ratios: number[]): Figure[] {
  const worst = Math.max(...ratios);
  const { transition, read } = KINDS[ratios.indexOf(worst)];
  return [
    atMost(TARGET, `${name}, worst of ${KINDS.length} kinds of hardware: × the floor`, worst),
    figure("· its transition, s", transition),
    figure("· its read, s", read),
    figure("· the mean of all kinds", mean(ratios)),
    figure("· kinds that miss", ratios.filter((ratio) => ratio > TARGET).length),
  ];
}

/** The explorer of a one-rack site is reading all of it for a part of each pass, which the floor leaves out. */
export async function measure(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const clashes of [false, true]) {
    const sites: number[][] = [];
    for (const kind of KINDS) sites.push(await ratiosOf(kind, clashes));
    const explorer = clashes ? "with the explorer in the way" : "with no clash with the explorer";
    figures.push(
      ...figuresOf(
        `A site's first power-on, ${explorer}`,
        sites.map((ratios) => ratios[0]),
      ),
      ...figuresOf(
        `Its sixth, ${explorer}`,
        sites.map((ratios) => ratios[RUNS - 1]),
      ),
    );
  }
  return figures;
}
