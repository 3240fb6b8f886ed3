// Reads what a look decides from, and settles the commands that no worker will answer.
import { listComponents } from "../../inventory/components/components.ts";
import { getLatches } from "../../inventory/latches/latches.ts";
import { getRack } from "../../inventory/racks/racks.ts";
import { queryAll, type Stored } from "../../platform/collection.ts";
import type { Ports } from "../../platform/ports.ts";
import { getOperation, type Operation } from "../operation.ts";
import { cause } from "../outcomes.ts";
import { type Answer, type CommandRecord, commandRecords, recordFor, taskPartition } from "../state/command.ts";
import { CANCELLED, hasUnwantedCommand, type Member, type Task } from "../state/task.ts";
import { blockersOf, joinTurn, readTurn, type Turn } from "../turn.ts";
import type { TaskCursor } from "./cursor.ts";
import type { Surroundings } from "./decide.ts";
import { clearIfEnded } from "./start-task.ts";
import { tasks, turnEntryOf } from "./store.ts";

export interface Loaded {
  stored: Stored<Task>;
  operation: Operation;
  records: Map<string, CommandRecord>;
  around: Surroundings;
  holdsReadAt?: number;
}

function answerInPlaceOfWorker(member: Member, record: CommandRecord | undefined, now: number): Answer | undefined {
  if (record?.send !== member.command?.send) {
    return hasUnwantedCommand(member)
      ? { result: "stopped", outcome: "cancelled", cause: CANCELLED, at: now }
      : undefined;
  }
  if (!record || record.answer || now <= (record.leaseUntil ?? 0)) return undefined;
  const why = cause("worker_lost", "The worker stopped before it recorded NICo's answer.");
  const errorClass = record.sendingAt === undefined ? "passing" : "unknown";
  // Not now: the time for which no execution looked is no outage of NICo's.
  return { result: "error", errorClass, cause: why, at: record.leaseUntil ?? now, sentAt: record.sendingAt };
}

/** If a worker writes first, the command is still its own, and the next look sees what came of it. */
async function settleOrphans(
  ports: Ports,
  task: Task,
  found: Stored<CommandRecord>[],
): Promise<Map<string, CommandRecord>> {
  const stored = new Map(found.map((each) => [each.value.component, each]));
  const settle = async (member: Member): Promise<void> => {
    const previous = stored.get(member.id);
    const answer = member.command && answerInPlaceOfWorker(member, previous?.value, ports.clock.now());
    if (!member.command || !answer) return;
    const record = recordFor({ taskId: task.id, component: member.id, send: member.command.send }, previous?.value);
    const written = await commandRecords.write(ports.store, { ...record, answer, leaseUntil: undefined }, previous);
    if (written) stored.set(member.id, written);
  };
  await Promise.all(task.members.map(settle));
  return new Map([...stored].map(([id, { value }]) => [id, value]));
}

/** Asks for the turn, and clears away a task that ended without leaving it. */
async function askForTurn(ports: Ports, task: Task): Promise<Turn> {
  const entry = turnEntryOf(task);
  const turn = await joinTurn(ports, task.rack, entry, task.options.mayWait);
  const [blocker] = blockersOf(turn, entry);
  return blocker && (await clearIfEnded(ports, task.rack, blocker.taskId)) ? readTurn(ports.store, task.rack) : turn;
}

/** Undefined when this execution has no business with the task any more. */
export async function loadTask(ports: Ports, cursor: TaskCursor): Promise<Loaded | undefined> {
  const { store, clock } = ports;
  const [items, operation, latches] = await Promise.all([
    queryAll(store, taskPartition(cursor.taskId)),
    getOperation(store, cursor.operationId),
    getLatches(store, cursor.rack),
  ]);
  const [stored] = tasks.pick(items);
  if (!stored || !operation || stored.value.generation !== cursor.generation || stored.value.phase === "closed")
    return undefined;

  const task = stored.value;
  const cancelled = operation.cancelled === true;
  const wantsTurn = task.phase === "turn" && !cancelled && (task.options.window?.start ?? 0) <= clock.now();
  // A hold also wakes the task, and a new execution has never read them.
  const now = clock.now();
  const areHoldsOld = now >= (cursor.holdsReadAt ?? 0) + ports.settings.intervals.statusPoll;
  const wantsHolds = wantsTurn || (task.phase === "stage" && areHoldsOld);
  const [records, turn, rack, components] = await Promise.all([
    settleOrphans(ports, task, commandRecords.pick(items)),
    wantsTurn ? askForTurn(ports, task) : undefined,
    wantsTurn || task.phase === "preflight" ? getRack(store, task.rack) : undefined,
    wantsHolds ? listComponents(store, task.rack) : [],
  ]);
  const paused = operation.state === "paused";
  return {
    stored,
    operation,
    records,
    holdsReadAt: wantsHolds ? now : cursor.holdsReadAt,
    around: { cancelled, paused, broken: cursor.broken !== undefined, latches, turn, rack, components },
  };
}
