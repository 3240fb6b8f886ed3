// Which queue a command goes to, and what it waits behind there.
import { isPaced } from "../../hardware/types.ts";
import type { Ports, QueueMessage } from "../../platform/ports.ts";
import { takesLane } from "../actions/index.ts";
import type { Command, CommandMessage } from "../state/command.ts";
import type { Member, Task } from "../state/task.ts";

const QUEUES = ["commandQueue", "readQueue"] as const;
type Routed = QueueMessage & { queue: (typeof QUEUES)[number] };

function route(task: Task, member: Member, { send, order }: Command): Routed {
  const { operationId, id: taskId, rack } = task;
  const body: CommandMessage = { operationId, taskId, rack, component: member.id, send };
  const group = takesLane(order) && isPaced(member) ? task.lane : member.id;
  const queue = order.kind === "read" && order.fresh ? "readQueue" : "commandQueue";
  return { queue, body, group, deduplicationId: `${taskId}/${member.id}/${send}` };
}

export async function sendCommands(ports: Ports, task: Task, members: readonly Member[]): Promise<void> {
  const routed = members.flatMap((member) => (member.command ? route(task, member, member.command) : []));
  await Promise.all(
    QUEUES.map((name) => {
      const messages = routed.flatMap(({ queue, ...message }) => (queue === name ? message : []));
      return messages.length > 0 && ports[name].send(messages);
    }),
  );
}
