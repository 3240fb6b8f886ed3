// One fault at a time, at every call that a play makes. The seeds mix faults but pick their calls by chance.
import { FAIR_WEATHER, type Invocation, type Mishap } from "./cloud/hooks.ts";
import { PLAY_NAMES, PLAYS, type Play, type PlayName } from "./plays.ts";
import type { RunResult } from "./run-result.ts";
import { runScript } from "./script.ts";
import type { TrialOptions } from "./trial.ts";

/** Outlasts a worker's lease, but not its function's timeout. */
const STALL_MS = 45_000;
/** A stalled worker holds its message group, so only a second copy of a message can get past it. */
const REPEAT_AFTER_MS = 2000;

const STRIKES = {
  crash_before: { kind: "crash_before" },
  crash_after: { kind: "crash_after" },
  throttled: { kind: "throttled" },
  reply_lost: { kind: "reply_lost" },
  slow_request: { kind: "slow_request", ms: STALL_MS },
  slow_reply: { kind: "slow_reply", ms: STALL_MS },
} satisfies Record<string, Mishap>;
export type Fault = keyof typeof STRIKES;
export const FAULTS = Object.keys(STRIKES) as Fault[];

export interface Strike {
  play: PlayName;
  fault: Fault;
  /** Counts the play's calls from 1. None is struck at 0. */
  call: number;
}

interface Struck extends RunResult {
  /** Where in the code each call up to the struck one was made, as far as that shows from outside. */
  places: string[];
}

export async function runStrike({ play, fault, call }: Strike, options: TrialOptions = {}): Promise<Struck> {
  const mishap: Mishap = STRIKES[fault];
  const { scenario, mustSucceed, play: act }: Play = PLAYS[play];
  const places: string[] = [];
  const lastCalls = new WeakMap<Invocation, string>();
  const { violations, answers } = await runScript(
    (script) => {
      script.cloud.weather = {
        ...FAIR_WEATHER,
        repeatAfter: () => ("ms" in mishap ? REPEAT_AFTER_MS : undefined),
        mishap(service, invocation, name) {
          if (call > 0 && places.length >= call) return undefined;
          const kind = `${service}.${name.replace(/#\S+| r\d+| \w*\d\S*/g, "")}`;
          places.push(`${invocation.name}: ${kind}, after ${lastCalls.get(invocation) ?? "its start"}`);
          lastCalls.set(invocation, kind);
          return places.length === call ? mishap : undefined;
        },
      };
      return act(script);
    },
    { ...options, scenario },
  );
  const states = [...answers.values()].map(({ operation }) => operation.state).sort();
  if (mustSucceed && states.join() !== "succeeded") {
    const error = [...answers.values()]
      .flatMap(({ results }) => results)
      .find(({ outcome }) => outcome === "failed")?.error;
    violations.push({
      check: "recovery",
      message: `One fault left it ${states.join() || "undone"}: ${error?.message}`,
    });
  }
  const tally = { [`${play} after ${fault}: ${states.join(", ")}`]: 1 };
  return { replayWith: `--strike ${play}/${fault}/${call}`, places, violations, tally };
}

/** Each of the faults at each call of each play. */
export async function allStrikes(faults: readonly Fault[]): Promise<(Strike & { place: string })[]> {
  const strikes: (Strike & { place: string })[] = [];
  for (const play of PLAY_NAMES) {
    for (const fault of faults) {
      const { places } = await runStrike({ play, fault, call: 0 });
      strikes.push(...places.map((place, index) => ({ play, fault, call: index + 1, place })));
    }
  }
  return strikes;
}
