import { newEvent } from "../../platform/outbox.ts";
import type { OutgoingEvent } from "../../platform/ports.ts";
import type { Member, Task } from "../state/task.ts";
import type { ResultView } from "../views.ts";

export function resultOf({ rack }: Task, member: Member): ResultView {
  const { id, name, type, slot = null, outcome, error = null, note = null, activity = null } = member;
  return { component: id, name, rack, type, slot, outcome, error, note: outcome === "done" ? note : null, activity };
}

/** The task's outbox. The events are made from the stored outcomes, which keeps the item small. */
export function unreportedResults(task: Task): OutgoingEvent[] {
  return task.members
    .filter(({ unreported, witness }) => unreported && !witness)
    .map((member) => {
      const { activity: _, ...result } = resultOf(task, member);
      const detail = { ...result, operationId: task.operationId, action: task.action };
      return newEvent("Component Result", `${task.id}.${member.id}`, detail);
    });
}
