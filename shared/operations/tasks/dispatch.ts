// Which queue a command goes to, and what it waits behind there.
import { isPaced } from "../../hardware/types.ts";
import type { Ports, QueueMessage } from "../../platform/ports.ts";
import { takesLane } from "../actions/index.ts";
import { URGENT_WORKERS } from "../commands/limits.ts";
import type { Operation } from "../operation.ts";
import type { Command, CommandMessage } from "../state/command.ts";
import type { Member, Task } from "../state/task.ts";

const QUEUES = ["urgentQueue", "commandQueue", "readQueue"] as const;
type Route = { queue: (typeof QUEUES)[number]; group: string };

/** An urgent operation on more racks must leave urgent workers for the next, and its live reads would fill them all. */
const FEW_RACKS = 2;
const GROUPS_FOR_MANY_RACKS = (URGENT_WORKERS * 3) / 4;

function routeOf({ id, rackCount }: Operation, task: Task, member: Member, { order }: Command): Route {
  const isLiveRead = order.kind === "read" && order.fresh;
  const isInLane = takesLane(order) && isPaced(member);
  const group = isInLane ? task.lane : member.id;
  if (task.options.urgent && rackCount <= FEW_RACKS) return { queue: "urgentQueue", group };
  if (isLiveRead) return { queue: "readQueue", group };
  if (!task.options.urgent) return { queue: "commandQueue", group };
  // A group has one message out at a time, so the number of groups bounds the workers. A lane stays in one.
  const number = isInLane ? task.index : task.index * task.members.length + task.members.indexOf(member);
  return { queue: "urgentQueue", group: `${id}/${number % GROUPS_FOR_MANY_RACKS}` };
}

export async function sendCommands(
  ports: Ports,
  operation: Operation,
  task: Task,
  members: readonly Member[],
): Promise<void> {
  const { operationId, id: taskId, rack } = task;
  const messagesFor = (name: Route["queue"]): QueueMessage[] =>
    members.flatMap((member) => {
      const { command, id: component } = member;
      const route = command && routeOf(operation, task, member, command);
      if (!command || route?.queue !== name) return [];
      const body: CommandMessage = { operationId, taskId, rack, component, send: command.send };
      return { body, group: route.group, deduplicationId: `${taskId}/${component}/${command.send}` };
    });
  const send = async (name: Route["queue"]): Promise<void> => {
    const messages = messagesFor(name);
    if (messages.length > 0) await ports[name].send(messages);
  };
  await Promise.all(QUEUES.map(send));
}
