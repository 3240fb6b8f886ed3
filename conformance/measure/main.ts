import { z } from "zod";
import { present } from "../../shared/managers/locator.ts";
import { parseInput } from "../../shared/platform/errors.ts";
import { requireIdleRack } from "../idle-rack.ts";
import type { Site } from "../site.ts";
import { runProgram, type TargetOptions, targetCommand, withSite } from "../target.ts";
import { type Call, databaseReads, hardwareCalls, liveRead, powerOn, runningHosts } from "./calls.ts";
import { type Row, time } from "./timing.ts";

const ROUNDS_ALONE = 20;
const ROUNDS_TOGETHER = 3;

const levelsSchema = z.object({
  atOnce: z
    .string()
    .transform((text) => text.split(",").map(Number))
    .pipe(z.array(z.int("expected whole numbers, as in 1,8,64").min(1).max(4096))),
});

async function* measureAlone(calls: Record<string, Call>): AsyncGenerator<Row> {
  for (const [name, call] of Object.entries(calls)) yield await time(name, [call], ROUNDS_ALONE);
}

async function* measure(site: Site, levels: number[], wholeSite = false): AsyncGenerator<Row> {
  yield* measureAlone(await databaseReads(site));
  if (!site.testRack) return;
  await requireIdleRack(site);
  yield* measureAlone(await hardwareCalls(site));

  const hosts = await runningHosts(site);
  for (const level of levels) {
    const callers = Array.from({ length: level }, (_, index) => powerOn(site, hosts[index % hosts.length] ?? hosts[0]));
    yield await time("Power commands to trays", callers, ROUNDS_TOGETHER);
  }
  // These come last, since too many of them can leave BMCs locked for a minute.
  // Core reads one BMC only once at a time, so each caller needs its own.
  const trays = wholeSite ? await site.flow.linkedMachines() : await site.hosts();
  const addresses = [...new Set(present(trays.map(({ bmcIp }) => bmcIp)))];
  for (const level of levels.filter((level) => level <= addresses.length)) {
    const callers = addresses.slice(0, level).map((address) => liveRead(site, address));
    yield await time("Live reads of trays", callers, ROUNDS_TOGETHER);
  }
}

function print({ measure, atOnce, calls, failed, medianMs, p95Ms, perSecond, error }: Row): void {
  const load = atOnce > 1 ? `, ${atOnce} at once` : "";
  const failures = error ? `, ${failed} of ${calls} failed: ${error}` : "";
  console.log(`${measure}${load}: median ${medianMs} ms, p95 ${p95Ms} ms, ${perSecond} a second${failures}`);
}

await runProgram(async () => {
  const { json, atOnce, wholeSite, ...target } = targetCommand(
    "bench:nico",
    "Time NICo's calls, alone and many at once",
  )
    .option("--at-once <counts>", "the numbers of callers to try", "1,4,16")
    .option("--whole-site", "read trays of other racks too, for more live reads at once than one rack has trays")
    .parse()
    .opts<TargetOptions & { json?: boolean; atOnce: string; wholeSite?: boolean }>();
  const levels = parseInput(levelsSchema, { atOnce }).atOnce;
  const items: Row[] = [];
  await withSite(target, async (site) => {
    for await (const row of measure(site, levels, wholeSite)) {
      items.push(row);
      if (!json) print(row);
    }
  });
  if (json) console.log(JSON.stringify({ items }));
});
