// One word for a rack, from its conditions, latches and tasks.
import { Check, CircleHelp, Droplets, Hand, LoaderCircle, Minus, TriangleAlert } from "lucide-react";
import { actionText } from "../../client/operation-words.ts";
import { plural } from "../../client/words.ts";
import type { RackView } from "../../shared/api/racks/views.ts";
import type { Condition } from "../../shared/inventory/shapes/condition.ts";
import type { Appearance } from "../ui/badge.tsx";

/** The most urgent first. */
export const STANDINGS = {
  leak: { label: "Leak", tone: "alarm", Icon: Droplets },
  degraded: { label: "Degraded", tone: "bad", Icon: TriangleAlert },
  progressing: { label: "Progressing", tone: "busy", Icon: LoaderCircle },
  unavailable: { label: "Not available", tone: "warn", Icon: Minus },
  unknown: { label: "Unknown", tone: "idle", Icon: CircleHelp },
  held: { label: "Has holds", tone: "warn", Icon: Hand },
  available: { label: "Available", tone: "good", Icon: Check },
} satisfies Record<string, Appearance & { label: string }>;
export type Standing = keyof typeof STANDINGS;
export const standings = Object.keys(STANDINGS) as Standing[];

export function standingOf({ conditions, leaks, tasks, tallies, freshness }: RackView): {
  standing: Standing;
  why: string;
} {
  const find = (wanted: string): Condition | undefined => conditions.find(({ type }) => type === wanted);
  const [degraded, progressing, available] = ["Degraded", "Progressing", "Available"].map(find);
  // Latches and tasks are read with the rack, and so are newer than its conditions.
  if (leaks[0]) return { standing: "leak", why: leaks[0].message };
  if (degraded?.status === "True") return { standing: "degraded", why: degraded.message };
  if (progressing?.status === "True") return { standing: "progressing", why: progressing.message };
  if (tasks.running[0]) return { standing: "progressing", why: `Running: ${actionText(tasks.running[0].action)}` };
  if (!available) return { standing: "unknown", why: "Its conditions have not been worked out yet." };
  if (available.status === "True" && freshness?.stale) return { standing: "unknown", why: freshness.cause ?? "" };
  if (available.status === "True" && tallies?.held)
    return { standing: "held", why: `${plural(tallies.held, "component")} held` };
  const standing = ({ True: "available", False: "unavailable", Unknown: "unknown" } as const)[available.status];
  return { standing, why: available.message };
}

/** A rack with holds is also shown by that filter when something worse is its standing. */
export const stands = (rack: RackView, standing: string): boolean =>
  standing === "held" ? !!rack.tallies?.held : standingOf(rack).standing === standing;

/** Old good news is no news. What was wrong is still shown. */
export function doubted<Subject extends { conditions: Condition[] }>(subject: Subject, isOld: boolean): Subject {
  const doubt = (condition: Condition): Condition =>
    condition.type === "Degraded" && condition.status === "True"
      ? condition
      : { ...condition, status: "Unknown", message: "The console's data is old." };
  return isOld ? { ...subject, conditions: subject.conditions.map(doubt) } : subject;
}
