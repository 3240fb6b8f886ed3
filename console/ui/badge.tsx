import {
  Ban,
  Check,
  CircleDashed,
  CircleHelp,
  Equal,
  LoaderCircle,
  type LucideIcon,
  OctagonMinus,
  Pause,
  SkipForward,
  X,
} from "lucide-react";
import type { ReactNode } from "react";
import type { OperationState, Outcome, TaskState } from "../../shared/operations/outcomes.ts";

export type Tone = "good" | "busy" | "warn" | "bad" | "alarm" | "idle";

/** A colour never comes without its icon. */
export interface Appearance {
  tone: Tone;
  Icon: LucideIcon;
}

export type State = OperationState | TaskState | Outcome;

const STATE_APPEARANCES: Record<State, Appearance> = {
  succeeded: { tone: "good", Icon: Check },
  done: { tone: "good", Icon: Check },
  unchanged: { tone: "good", Icon: Equal },
  failed: { tone: "bad", Icon: X },
  refused: { tone: "bad", Icon: OctagonMinus },
  unconfirmed: { tone: "bad", Icon: CircleHelp },
  skipped: { tone: "warn", Icon: SkipForward },
  cancelled: { tone: "warn", Icon: Ban },
  paused: { tone: "warn", Icon: Pause },
  running: { tone: "busy", Icon: LoaderCircle },
  queued: { tone: "idle", Icon: CircleDashed },
  pending: { tone: "idle", Icon: CircleDashed },
};

export function Badge({ tone, Icon, children }: Appearance & { children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      <Icon />
      {children}
    </span>
  );
}

export function StateBadge({ state }: { state: State }): ReactNode {
  return <Badge {...STATE_APPEARANCES[state]}>{state}</Badge>;
}

/** Counts by state, as a bar and in words. */
export function Tally({ counts }: { counts: Partial<Record<State, number>> }): ReactNode {
  const present = (Object.keys(STATE_APPEARANCES) as State[]).filter((state) => counts[state]);
  return (
    <div className="tally">
      <div className="tally-bar" aria-hidden>
        {present.map((state) => (
          <span key={state} data-tone={STATE_APPEARANCES[state].tone} style={{ flexGrow: counts[state] }} />
        ))}
      </div>
      {present.map((state) => `${counts[state]?.toLocaleString("en-US")} ${state}`).join(", ")}
    </div>
  );
}
