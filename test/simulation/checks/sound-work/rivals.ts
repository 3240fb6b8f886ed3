import type { Truth } from "../../../../local/nico/index.ts";
import type { Ask } from "../../workload.ts";
import { askedTasks, type Evidence } from "../evidence.ts";

const hasShelves = (targets: Truth[]): boolean => targets.some(({ type }) => type === "powershelf");

/** The other requests that, within the span, had or awaited hardware that `targets` need. */
function rivalsOf(evidence: Evidence, ask: Ask, targets: Truth[], from: number, to: number): Ask[] {
  const rivals = [...askedTasks(evidence)].filter(([{ latest, freed }, other]) => {
    if (other === ask || other.askedAt > to || (freed && freed.at < from)) return false;
    const [ours, theirs] = [targets, other.targets].map((all) => all.filter(({ rack }) => rack === latest.rack));
    const isShared = ours.some(({ mac }) => theirs.some((each) => each.mac === mac));
    return ours.length > 0 && (isShared || hasShelves(ours) || hasShelves(theirs));
  });
  return rivals.map(([, other]) => other);
}

export const hasRival = (...span: Parameters<typeof rivalsOf>): boolean => rivalsOf(...span).length > 0;

const isUrgentForceOff = ({ request }: Ask): boolean =>
  request.action === "force_power_off" && request.priority === "urgent";

export const mayBePreempted = (...span: Parameters<typeof rivalsOf>): boolean =>
  !isUrgentForceOff(span[1]) && rivalsOf(...span).some((other) => isUrgentForceOff(other) && other.request.override);
