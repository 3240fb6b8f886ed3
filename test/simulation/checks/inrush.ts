// Promise 4: inrush is bounded. The times are NICo's own, with no tolerance.
import type { MadeCall } from "../ledger.ts";
import { askOf, describe, type Evidence, isLeakShutdown, signalOf } from "./evidence.ts";

export function* inrushIsBounded(evidence: Evidence): Generator<string> {
  const { ledger, before, scenario, cloud } = evidence;
  const lastIn = new Map<string, MadeCall>();
  for (const call of ledger.calls) {
    const tray = before.get(call.macs[0] ?? "");
    if (tray?.type !== "compute" || !signalOf(call) || !call.task || isLeakShutdown(evidence, call)) continue;
    // It neither waits for the others nor makes them wait.
    if (call.action === "ForceOff" && askOf(evidence, call.task)?.request.priority === "urgent") continue;
    const domain = scenario.racks[tray.rack]?.powerDomain ?? tray.rack;
    const last = lastIn.get(domain);
    if (last && call.startedAt - last.endedAt < cloud.memory.settings.powerDelay) {
      yield `${describe(evidence, call)} came ${call.startedAt - last.endedAt} ms after ${describe(evidence, last)} ended`;
    }
    lastIn.set(domain, call);
  }
}
