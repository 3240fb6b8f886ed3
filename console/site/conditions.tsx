import { Check, CircleHelp, LoaderCircle, Minus, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Condition } from "../../shared/inventory/shapes/condition.ts";
import { type Appearance, Badge } from "../ui/badge.tsx";
import { Ago } from "../ui/time.tsx";

/** "RolloutHung" as "Rollout hung". */
export const spaced = (name: string): string => name.replace(/\B[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);

function appearanceOf({ type, status }: Condition): Appearance {
  if (status === "Unknown") return { tone: "idle", Icon: CircleHelp };
  const holds = status === "True";
  if (type === "Degraded") return holds ? { tone: "bad", Icon: TriangleAlert } : { tone: "good", Icon: Check };
  if (type === "Progressing") return holds ? { tone: "busy", Icon: LoaderCircle } : { tone: "idle", Icon: Minus };
  return holds ? { tone: "good", Icon: Check } : { tone: "warn", Icon: Minus };
}

function wordsFor({ type, status }: Condition): string {
  return { True: type, False: `Not ${type.toLowerCase()}`, Unknown: `${type}: unknown` }[status];
}

export function Conditions({ label, conditions }: { label: string; conditions: readonly Condition[] }): ReactNode {
  if (conditions.length === 0) return <p className="muted">{label} have not been worked out yet.</p>;
  const isRepeat = ({ message }: Condition, index: number): boolean =>
    message !== "" && conditions.findIndex((other) => other.message === message) < index;
  return (
    <ul className="conditions" aria-label={label}>
      {conditions.map((condition, index) => (
        <li key={condition.type}>
          <div>
            <Badge {...appearanceOf(condition)}>{wordsFor(condition)}</Badge>
            <span className="muted">
              changed <Ago time={condition.lastTransitionTime} />
            </span>
          </div>
          <p title={condition.message}>
            {isRepeat(condition, index) ? "For the same reason" : condition.message || spaced(condition.reason)}
          </p>
        </li>
      ))}
    </ul>
  );
}
