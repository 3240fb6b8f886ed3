// An operation says what it left, and keeps tenants off whatever it left at work.
import type { ResultView } from "../../../shared/operations/views.ts";
import type { TaskHistory } from "../ledger.ts";
import { askedTasks, commandsOf, describe, type Evidence, mayHaveSent, powerAt, signalOf, when } from "./evidence.ts";

/** The changes of a component's power that followed a signal of this task, with no other signal in between. */
function changesBy(evidence: Evidence, task: TaskHistory, mac: string) {
  const accepted = evidence.ledger.calls.flatMap((call) =>
    call.signals.flatMap((signal) =>
      signal.mac === mac && signal.accepted && signalOf(call) ? { ...signal, call } : [],
    ),
  );
  const own = commandsOf(evidence, task, mac);
  return evidence.powerHistory.filter((change) => {
    const last = accepted.findLast(({ at }) => at <= change.at);
    return change.mac === mac && change.cause === "command" && last && own.includes(last.call);
  });
}

function misstatement(evidence: Evidence, task: TaskHistory, { component: mac, left }: ResultView): string | undefined {
  const commands = commandsOf(evidence, task, mac).filter(signalOf);
  if (!left) return changesBy(evidence, task, mac).length > 0 ? "nothing, though it changed its power" : undefined;
  if (commands.length === 0 && !mayHaveSent(evidence, task, mac)) return `${left}, though it sent it no command`;
  const from = commands.at(-1)?.startedAt ?? 0;
  const to = task.freed?.at ?? Number.POSITIVE_INFINITY;
  const moments = [from, ...evidence.powerHistory.map(({ at }) => at).filter((at) => from < at && at <= to)];
  const wasSo = left === "unknown" || moments.some((at) => powerAt(evidence, mac, at) === left);
  return wasSo ? undefined : `${left}, which it has not been since ${when(from)}`;
}

function* earlyRemovals(evidence: Evidence, task: TaskHistory): Generator<string> {
  const { ledger, cloud } = evidence;
  const { flash, gracefulShutdown } = cloud.memory.settings.timeouts;
  for (const removal of task.calls.filter(({ flashingAround, outcome }) => flashingAround && outcome === "ok")) {
    const { macs, startedAt, flashingAround = [], by } = removal;
    const [tray = ""] = macs;
    // Putting a desired Off back needs a mark of its own for a moment.
    if (task.calls.some((call) => call.by === by && call.rpc === "InsertMachineHealthReport")) continue;
    const shutdown = commandsOf(evidence, task, tray).findLast((call) => signalOf(call) === "off");
    const isStillGoing = ({ at, to }: { at: number; to: string }): boolean =>
      to === "off" && at > removal.endedAt && at < (shutdown?.startedAt ?? 0) + gracefulShutdown;
    if (shutdown && shutdown.startedAt < startedAt && changesBy(evidence, task, tray).some(isStillGoing))
      yield `${describe(evidence, removal)} came while the task's shutdown ran on`;

    for (const mac of flashingAround) {
      const update = ledger.calls.findLast(
        (call) => call.rpc === "UpdateComponentFirmware" && call.macs.includes(mac) && call.startedAt < startedAt,
      );
      if (update?.task === task && startedAt < update.startedAt + flash)
        yield `${describe(evidence, removal)} came while the task's update of ${evidence.before.get(mac)?.name} ran on`;
    }
  }
}

export function* whatIsLeftIsSaid(evidence: Evidence): Generator<string> {
  for (const [task] of askedTasks(evidence)) {
    const { operationId, rack, id } = task.latest;
    for (const result of evidence.answers.get(operationId)?.results.filter((each) => each.rack === rack) ?? []) {
      const said = misstatement(evidence, task, result);
      if (said) yield `${id} says that it left ${result.name} ${said}`;
    }
    yield* earlyRemovals(evidence, task);
  }
}
