// A component that a task may have switched on must not stay recorded as off: a feed would count it as no load.
import { drawsPower } from "../../hardware/types.ts";
import { type Component, listComponents, updateComponent } from "../../inventory/components/components.ts";
import type { Ports } from "../../platform/ports.ts";
import type { CommandRecord } from "../state/command.ts";
import type { Task } from "../state/task.ts";

/** Repeatable. The next reading, which is the sync's at the latest, settles it. */
export async function doubtOff(ports: Ports, task: Task, records: ReadonlyMap<string, CommandRecord>): Promise<void> {
  const { rack, members, finishedAt = 0 } = task;
  const mayBeOn = members.filter((member) => drawsPower(member) && (member.left === "on" || member.left === "unknown"));
  if (mayBeOn.length === 0) return;
  const doubted = (component: Component): Component => {
    const { id, power } = component;
    const left = mayBeOn.find((member) => member.id === id)?.left;
    const observedAt = left === "on" ? (records.get(id)?.reading?.begunAt ?? finishedAt) : finishedAt;
    if (!left || power.observed !== "off" || (power.observedAt ?? 0) >= observedAt) return component;
    return { ...component, power: { ...power, observed: "unknown", observedAt } };
  };
  const outdated = (await listComponents(ports.store, rack)).filter((component) => doubted(component) !== component);
  await Promise.all(outdated.map(({ id }) => updateComponent(ports, rack, id, doubted)));
}
