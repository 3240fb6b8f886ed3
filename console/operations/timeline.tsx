import { memo, type ReactNode } from "react";
import { Header, ListBox, ListBoxItem, ListBoxSection } from "react-aria-components";
import { leftSummary, stageText, waitText } from "../../client/operation-words.ts";
import { plural, span } from "../../client/words.ts";
import { isFinal } from "../../shared/operations/outcomes.ts";
import type { TaskView } from "../../shared/operations/views.ts";
import { StateBadge } from "../ui/badge.tsx";
import { timedStages } from "./stages.ts";

interface TimelineProps {
  tasks: readonly TaskView[];
  isRollout: boolean;
  /** When the tasks were read. A bar grows only as far as is known. */
  now: number;
  selected?: string;
  onSelect(rack: string): void;
}

const percent = (share: number): string => `${share * 100}%`;

function statusOf(task: TaskView): string {
  if (task.waitingOn) return waitText(task.waitingOn);
  const status = task.error?.message ?? (isFinal(task.state) ? "" : stageText(task));
  return [leftSummary(task), status].filter(Boolean).join(". ");
}

/** Each rack's stages on one time axis, wave by wave. */
export const Timeline = memo(function Timeline({
  tasks,
  isRollout,
  now,
  selected,
  onSelect,
}: TimelineProps): ReactNode {
  const spans = tasks.flatMap((task) => timedStages(task, now).flatMap((stage) => stage.span ?? []));
  const start = spans.reduce((least, { from }) => Math.min(least, from), Number.POSITIVE_INFINITY);
  const length = spans.reduce((most, { to }) => Math.max(most, to - start), 1);
  const last = Number.MAX_SAFE_INTEGER;
  const waves = [...Map.groupBy(tasks, ({ wave }) => wave)].sort(([a], [b]) => (a ?? last) - (b ?? last));

  const taskRow = (task: TaskView): ReactNode => (
    <ListBoxItem
      key={task.rack}
      id={task.rack}
      textValue={task.rack}
      className="task-row"
      onFocus={() => onSelect(task.rack)}
    >
      <b>{task.rack}</b>
      <span>
        <StateBadge state={task.state} />
      </span>
      <span className="track" aria-hidden>
        {timedStages(task, now).map(
          ({ name, number, state, span: time }) =>
            time && (
              <span
                key={number}
                data-stage={state}
                title={`${number}. ${name}: ${span(time.to - time.from)}`}
                style={{ left: percent((time.from - start) / length), width: percent((time.to - time.from) / length) }}
              >
                <i>{number}</i>
                <span>{name}</span>
              </span>
            ),
        )}
      </span>
      <span className="muted" title={statusOf(task)}>
        {statusOf(task)}
      </span>
    </ListBoxItem>
  );

  return (
    <>
      {spans.length > 0 && (
        <div className="task-row axis" aria-hidden>
          <span className="spread">
            <span>{new Date(start).toLocaleTimeString()}</span>
            <span>+{span(length / 2)}</span>
            <span>+{span(length)}</span>
          </span>
        </div>
      )}
      <ListBox
        aria-label="Timeline"
        className="timeline"
        selectionMode="single"
        selectionBehavior="replace"
        disallowEmptySelection
        selectedKeys={selected ? [selected] : []}
        onSelectionChange={([rack = ""]) => onSelect(String(rack))}
      >
        {isRollout
          ? waves.map(([wave, members]) => (
              <ListBoxSection key={wave} id={`wave:${wave}`}>
                <Header>
                  {wave === null ? "Not released" : `Wave ${wave}`} · {plural(members.length, "rack")}
                </Header>
                {members.map(taskRow)}
              </ListBoxSection>
            ))
          : tasks.map(taskRow)}
      </ListBox>
    </>
  );
});
