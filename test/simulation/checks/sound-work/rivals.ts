import type { Truth } from "../../../../local/nico/index.ts";
import type { Ask } from "../../workload.ts";
import { askedTasks, type Evidence } from "../evidence.ts";

const hasShelves = (targets: Truth[]): boolean => targets.some(({ type }) => type === "powershelf");

/** Whether, within the span, another request had or awaited hardware that `targets` need. */
export function hasRival(evidence: Evidence, ask: Ask, targets: Truth[], from: number, to: number): boolean {
  return [...askedTasks(evidence)].some(([{ latest, freed }, other]) => {
    if (other === ask || other.askedAt > to || (freed && freed.at < from)) return false;
    const [ours, theirs] = [targets, other.targets].map((all) => all.filter(({ rack }) => rack === latest.rack));
    const isShared = ours.some(({ mac }) => theirs.some((each) => each.mac === mac));
    return ours.length > 0 && (isShared || hasShelves(ours) || hasShelves(theirs));
  });
}
