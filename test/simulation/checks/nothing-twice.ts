// Promise 3: nothing disruptive happens twice.
import type { MadeCall, OperationHistory } from "../ledger.ts";
import { askedTasks, commandsOf, describe, type Evidence, shouldHaveSeen, signalOf, when } from "./evidence.ts";

export function* nothingHappensTwice(evidence: Evidence): Generator<string> {
  const { ledger, asks } = evidence;
  const operations = [...ledger.operations.values()];
  for (const { reason } of asks.values()) {
    const made = operations.filter(({ latest }) => latest.reason === reason);
    // A restore that has succeeded may be asked for again.
    const isRepeatable = ({ latest, finalAt = 0 }: OperationHistory, next: OperationHistory): boolean =>
      latest.restoreOf !== undefined && latest.state === "succeeded" && finalAt <= next.latest.createdAt;
    if (made.slice(1).some((next, index) => !isRepeatable(made[index], next)))
      yield `"${reason}" became ${made.length} operations`;
  }

  const resets = new Set<string>();
  for (const [task, ask] of askedTasks(evidence)) {
    const cancelledAt = ledger.operations.get(task.latest.operationId)?.cancelledAt;
    const earlier: MadeCall[] = [];
    for (const call of commandsOf(evidence, task)) {
      const said = describe(evidence, call);
      const [mac = ""] = call.macs;
      const shownAt = Math.min(task.finalAt ?? call.endedAt, task.claims.get(mac)?.at ?? call.endedAt);
      if (call.endedAt > shownAt) yield `${said} ended after its outcome was shown, at ${when(shownAt)}`;
      if (cancelledAt !== undefined && shouldHaveSeen(cancelledAt, call.startedAt, call.by)) {
        yield `${said} came after the cancel at ${when(cancelledAt)}`;
      }
      if (!call.signals.some(({ accepted }) => accepted)) continue;

      const onlyOnce = signalOf(call) === "reset" || call.rpc === "UpdateComponentFirmware";
      const name = `${ask.reason} ${mac}`;
      if (onlyOnce && resets.has(name)) yield `${said} was the second to reach that BMC`;
      if (onlyOnce) resets.add(name);
      if (signalOf(call) === "off" && earlier.some((other) => other.macs[0] === mac && signalOf(other) === "on")) {
        yield `${said} came after the same task had powered it on again`;
      }
      earlier.push(call);
    }
  }
}
