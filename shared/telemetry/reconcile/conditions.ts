// A monitor's conditions. Pure.
import type { Verdict } from "../../inventory/shapes/condition.ts";
import { toTimestamp } from "../../platform/clock.ts";
import type { Built } from "../build/monitor.ts";
import { HOST_KEY } from "../labels.ts";
import type { Rollouts } from "../records.ts";
import type { Workload } from "../views.ts";
import type { NodeReport } from "./nodes.ts";
import type { Applied } from "./objects.ts";
import { type Rollout, rolloutOf } from "./rollout.ts";

export interface Finding {
  verdicts: Verdict[];
  workloads: Workload[];
  /** Undefined keeps the stored clocks. */
  rollouts?: Rollouts;
}

const SHOWN = 10;

const verdict = (type: string, status: Verdict["status"], reason: string, message = ""): Verdict => ({
  type,
  status,
  reason,
  message,
});

export function listed(lines: string[], separator = "; "): string {
  const more = lines.length > SHOWN ? [`and ${lines.length - SHOWN} more`] : [];
  return [...lines.slice(0, SHOWN), ...more].join(separator);
}

/** When the workloads were not looked at, what was last known of them no longer stands. */
export function unobserved(degraded: Verdict["status"], reason: string, message: string): Finding {
  const unknown = ["Available", "Progressing", "Located"].map((type) => verdict(type, "Unknown", reason));
  return { verdicts: [verdict("Degraded", degraded, reason, message), ...unknown], workloads: [] };
}

function located({ exporters }: Built, { nodes, errors }: NodeReport): Verdict {
  if (exporters.length === 0) return verdict("Located", "Unknown", "NoExporters");
  if (errors.length > 0) return verdict("Located", "Unknown", "NodesNotLabelled", listed(errors));
  const watched = nodes.filter((node) => exporters.some(({ accelerator }) => node.accelerators.includes(accelerator)));
  if (watched.length === 0) return verdict("Located", "Unknown", "NoMatchingNodes");
  const lost = watched.filter(({ isLocated }) => !isLocated).map(({ name }) => name);
  if (lost.length === 0) return verdict("Located", "True", "AllNodesLocated");
  const message = `No rack and slot are known for ${listed(lost.sort(), ", ")}. Annotate each with ${HOST_KEY}=SERIAL.`;
  return verdict("Located", "False", "UnknownHosts", message);
}

const nameOf = ({ workload }: Rollout): string => `${workload.kind} ${workload.name}`;

export interface Observation {
  built: Built;
  applied: Applied;
  nodes: NodeReport;
  earlier: Rollouts;
  now: number;
  hungAfter: number;
}

export function judge({ built, applied, nodes, earlier, now, hungAfter }: Observation): Finding {
  const all = applied.live.map(rolloutOf).filter((rollout) => rollout !== undefined);
  const moving = all.filter(({ waitingOn }) => waitingOn);
  const rollouts: Rollouts = {};
  const hung: string[] = [];
  for (const rollout of moving) {
    const before = earlier[nameOf(rollout)];
    const since = before?.mark === rollout.mark ? before.since : now;
    rollouts[nameOf(rollout)] = { mark: rollout.mark, since };
    if (now - since > hungAfter) hung.push(`${nameOf(rollout)}: ${rollout.waitingOn}, as at ${toTimestamp(since)}`);
  }

  // One exporter may well have no node, in a cluster with only the other accelerator. If none has, nothing is watched.
  const isIdle = (name: string): boolean =>
    all.some(({ workload, waitingOn }) => workload.name === name && workload.desired === 0 && !waitingOn);
  const watchesNothing = built.exporters.length > 0 && built.exporters.every(({ name }) => isIdle(name));
  const down = all.filter(({ workload, waitingOn }) => waitingOn && workload.available === 0);
  const noNodes = "No node has the accelerator, or none that the spec's selectors allow.";

  function available(): Verdict {
    if (down.length > 0) return verdict("Available", "False", "NoPodsAvailable", listed(down.map(nameOf), ", "));
    if (watchesNothing) return verdict("Available", "False", "NoMatchingNodes", noNodes);
    if (applied.errors.length > 0) return verdict("Available", "Unknown", "ApplyFailed");
    return verdict("Available", "True", "AsExpected");
  }

  function progressing(): Verdict {
    const waits = moving.map((rollout) => `${nameOf(rollout)}: ${rollout.waitingOn}`);
    if (waits.length > 0) return verdict("Progressing", "True", "Deploying", listed(waits));
    if (applied.errors.length > 0) return verdict("Progressing", "Unknown", "ApplyFailed");
    return verdict("Progressing", "False", "AsExpected");
  }

  function degraded(): Verdict {
    if (applied.errors.length > 0) return verdict("Degraded", "True", "ApplyFailed", listed(applied.errors));
    if (hung.length > 0) return verdict("Degraded", "True", "RolloutHung", listed(hung));
    if (watchesNothing) return verdict("Degraded", "True", "NoMatchingNodes", noNodes);
    return verdict("Degraded", "False", "AsExpected");
  }

  const verdicts = [degraded(), available(), progressing(), located(built, nodes)];
  return { verdicts, workloads: all.map(({ workload }) => workload), rollouts };
}
