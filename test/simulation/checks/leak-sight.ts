// Leak response does not go blind in silence, and blames what is at fault.
import { type Evidence, inRack, powerAt, when } from "./evidence.ts";

const WATCH_GAP_MS = 15_000;
/** The time that a reading is trusted for, and the slowest that the index and the sweeper come round. */
const SILENCE_ALLOWED_MS = 5 * 60_000;

/** After a crash of the watch, NICo is asked again in time, unless more goes wrong. */
function* watchGoesOn({ setbacks, ledger, periods, cloud }: Evidence): Generator<string> {
  for (const crash of setbacks.filter(({ how, by }) => by?.name === "leakWatch" && how.startsWith("crash"))) {
    const [from, to] = [crash.at, crash.at + WATCH_GAP_MS];
    const isExcused =
      to > cloud.clock.now() ||
      periods.overlaps("nico_down site", from, to) ||
      setbacks.some(
        ({ how, by, at, taskId }) =>
          at >= from && at <= to && (by ? by.name === "leakStandby" : how === "late_message" && !taskId),
      );
    const wasAsked = ledger.calls.some(
      ({ rpc, by, startedAt }) =>
        rpc === "FindRackIds" &&
        /^leak(Watch|Standby)/.test(by.name) &&
        by !== crash.by &&
        startedAt >= from &&
        startedAt <= to,
    );
    if (!wasAsked && !isExcused) yield `The watch crashed at ${when(from)}, and NICo was not asked for 15 s`;
  }
}

function* silenceAlarms(evidence: Evidence): Generator<string> {
  const { before, periods, ledger, cloud } = evidence;
  if (cloud.memory.log.metrics.some(({ name }) => name === "LeakShutdownsOverdue")) return;
  for (const { mac, name, rack } of before.values()) {
    for (const silence of periods.of(`bmc_down ${mac}`)) {
      for (const latch of ledger.latches.of(mac)) {
        const from = Math.max(silence.from, latch.from);
        const to = Math.min(silence.to, latch.to, cloud.clock.now());
        const isSupplied = inRack(evidence, rack).some(
          (each) => each.type === "powershelf" && powerAt(evidence, each.mac, to) === "on",
        );
        if (to - from > SILENCE_ALLOWED_MS && isSupplied)
          yield `${name} was latched and silent from ${when(from)}, with no alarm`;
      }
    }
  }
}

function* blameIsFair({ answers, periods, setbacks }: Evidence): Generator<string> {
  if (periods.of("nico_down site").length > 0 || setbacks.length > 0) return;
  for (const { operation, results } of answers.values()) {
    for (const { component, name, error } of operation.requestedBy === "leak" ? results : []) {
      if (error?.code === "nico_unreachable" && periods.of(`reply_lost ${component}`).length === 0)
        yield `The shutdown of ${name} blamed NICo, which answered throughout`;
    }
  }
}

export function* leaksStayInSight(evidence: Evidence): Generator<string> {
  yield* watchGoesOn(evidence);
  yield* silenceAlarms(evidence);
  yield* blameIsFair(evidence);
}
