// `npm run soak`: many runs on several processes, or one run with its trace.
import { fork } from "node:child_process";
import { once } from "node:events";
import { Command, InvalidArgumentError, Option } from "commander";
import { z } from "zod";
import { when } from "./checks/evidence.ts";
import { allStrikes, FAULTS, runStrike, type Strike } from "./every-call.ts";
import { PLAY_NAMES } from "./plays.ts";
import { addTally, type RunResult, report, type Tally } from "./run-result.ts";
import { runSeed } from "./run-seed.ts";
import type { TrialOptions } from "./trial.ts";

/** Nearly all that a run allocates dies young, so this saves a twentieth of its time. */
const ROOMY_NURSERY = ["--min-semi-space-size=64", "--max-semi-space-size=64"];

/** A number is a seed. */
type Run = number | Strike;

interface Options {
  seeds: number;
  from: number;
  everyCall?: true;
  workers: number;
  tally?: true;
  seed?: number;
  strike?: Strike;
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1 to 999999999.");
  return Number(text);
}

function strikeNamed(text: string): Strike {
  const parts = z.tuple([z.enum(PLAY_NAMES), z.enum(FAULTS), z.string()]).safeParse(text.split("/"));
  if (!parts.success) {
    const choices = `The plays are ${PLAY_NAMES.join(", ")}. The faults are ${FAULTS.join(", ")}.`;
    throw new InvalidArgumentError(`It must be PLAY/FAULT/CALL. ${choices}`);
  }
  const [play, fault, call] = parts.data;
  return { play, fault, call: wholeNumber(call) };
}

async function carryOut(run: Run, options?: TrialOptions): Promise<RunResult> {
  const { replayWith, violations, tally } = await (typeof run === "number"
    ? runSeed(run, options)
    : runStrike(run, options));
  return { replayWith, violations, tally };
}

async function replay(run: Run): Promise<boolean> {
  const lines: { time: number; line: string }[] = [];
  const result = await carryOut(run, { trace: (time, line) => lines.push({ time, line }) });
  for (const { time, line } of lines.sort((a, b) => a.time - b.time))
    console.log(`${when(time).padStart(11)}  ${line}`);
  console.log(result.violations.length > 0 ? report(result) : "This run keeps every promise.");
  return result.violations.length === 0;
}

async function soak({ seeds, from, everyCall, workers, tally }: Options): Promise<boolean> {
  const startedAt = Date.now();
  const strikes = everyCall && (await allStrikes(FAULTS));
  const [runs, unit] = strikes ? [strikes.length, "strikes"] : [seeds, "seeds"];
  const total: Tally = {};
  const counts = { given: 0, judged: 0, failed: 0 };
  const work = async (): Promise<void> => {
    const child = fork(import.meta.filename, { execArgv: [...process.execArgv, ...ROOMY_NURSERY] });
    let run: Run = 0;
    child.on("exit", (status) => {
      if (status !== 0) throw new Error(`The process that ran ${JSON.stringify(run)} ended with status ${status}`);
    });
    while (counts.given < runs) {
      const index = counts.given++;
      run = strikes?.[index] ?? from + index;
      child.send(run);
      const [result] = (await once(child, "message")) as [RunResult];
      addTally(total, result.tally);
      if (result.violations.length > 0) console.log(report(result));
      counts.failed += Number(result.violations.length > 0);
      if (++counts.judged % 100 === 0) console.error(`${counts.judged} of ${runs} ${unit}, ${counts.failed} failed`);
    }
    child.disconnect();
  };
  await Promise.all(Array.from({ length: workers }, work));
  if (tally) for (const name of Object.keys(total).sort()) console.log(`${String(total[name]).padStart(9)}  ${name}`);
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  const start = strikes ? "" : `from seed ${from}, `;
  console.log(`${counts.failed} of ${runs} ${unit} broke a promise (${start}${seconds} s).`);
  return counts.failed === 0;
}

if (process.send) {
  process.on("message", async (run: Run) => process.send?.(await carryOut(run)));
} else {
  const everyCall = new Option("--every-call", "strike each call of the main jobs with each fault, in place of seeds");
  const options = new Command("npm run soak --")
    .option("--seeds <count>", "how many seeds to run", wholeNumber, 1000)
    .option("--from <seed>", "the first of them", wholeNumber, 1)
    .addOption(everyCall.conflicts(["seeds", "from"]))
    .option("--workers <count>", "how many processes run them", wholeNumber, 2)
    .option("--tally", "print how often each fault and each outcome came up")
    .option("--seed <seed>", "run this seed alone, and print its trace", wholeNumber)
    .option("--strike <play/fault/call>", "run this strike alone, and print its trace", strikeNamed)
    .parse()
    .opts<Options>();
  const single = options.seed ?? options.strike;
  process.exitCode = (await (single === undefined ? soak(options) : replay(single))) ? 0 : 1;
}
