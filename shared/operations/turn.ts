// Who may work on a rack now, and who is next. Among tasks that conflict, the urgent go first, then the earliest.
import { z } from "zod";
import { rackPartition } from "../inventory/keys.ts";
import { Collection } from "../platform/collection.ts";
import type { Key, Ports, Store } from "../platform/ports.ts";
import { actionSchema } from "./request.ts";

export const MOST_WAITING_TASKS = 50;
/** Longer than most tasks, so that few lines are ever checked. */
const CHECK_LINE_EVERY_MS = 10 * 60_000;

const entrySchema = z.object({
  taskId: z.string(),
  operationId: z.string(),
  action: actionSchema,
  components: z.array(z.string()),
  /** It commands the shelves, which everything in the rack hangs on. */
  exclusive: z.boolean(),
  urgent: z.literal(true).optional(),
  /** As on the task, so that a late leaving for a pause cannot take away a later place. */
  stoodAside: z.number().optional(),
});
export type TurnEntry = z.infer<typeof entrySchema>;

const turnSchema = z.object({
  rack: z.string(),
  running: z.array(entrySchema),
  waiting: z.array(entrySchema),
  /** When the sweeper looks for tasks that have ended and are still in line. A stalled caller can join that late. */
  checkAt: z.number().optional(),
});
export type Turn = z.infer<typeof turnSchema>;

export const turnKey = (rack: string): Key => ({ pk: rackPartition(rack), sk: "TURN" });

export const turns = new Collection<Turn>({
  kind: "turn",
  schemaVersion: 1,
  schema: turnSchema,
  key: ({ rack }) => turnKey(rack),
  dueAt: (turn) => (lineOf(turn).length > 0 ? turn.checkAt : undefined),
});

export const lineOf = ({ running, waiting }: Turn): TurnEntry[] => [...running, ...waiting];

const emptyTurn = (rack: string): Turn => ({ rack, running: [], waiting: [] });

function conflicts(a: TurnEntry, b: TurnEntry): boolean {
  return a.exclusive || b.exclusive || a.components.some((id) => b.components.includes(id));
}

/** The waiting tasks that a newcomer goes behind. */
const aheadOf = ({ waiting }: Turn, { urgent }: TurnEntry): TurnEntry[] =>
  waiting.filter((other) => other.urgent || !urgent);

export const isFullFor = (turn: Turn, entry: TurnEntry): boolean => aheadOf(turn, entry).length >= MOST_WAITING_TASKS;

/** The tasks that `entry` must wait for: those that conflict with it and are ahead of it. */
export function blockersOf(turn: Turn, entry: TurnEntry): TurnEntry[] {
  const line = lineOf(turn);
  const place = line.findIndex(({ taskId }) => taskId === entry.taskId);
  const ahead = place < 0 ? [...turn.running, ...aheadOf(turn, entry)] : line.slice(0, place);
  return ahead.filter((other) => conflicts(other, entry));
}

export function standingOf(turn: Turn, taskId: string): "running" | "waiting" | "absent" {
  if (turn.running.some((entry) => entry.taskId === taskId)) return "running";
  return turn.waiting.some((entry) => entry.taskId === taskId) ? "waiting" : "absent";
}

/** Leaves the turn as it is when the task would have to wait and may not, or when the line is full. */
function withEntry(turn: Turn, entry: TurnEntry, mayWait: boolean): Turn {
  const present = lineOf(turn).find(({ taskId }) => taskId === entry.taskId);
  if (present && (present.stoodAside ?? 0) >= (entry.stoodAside ?? 0)) return turn;
  if (present) {
    const renew = (each: TurnEntry): TurnEntry => (each === present ? entry : each);
    return { ...turn, running: turn.running.map(renew), waiting: turn.waiting.map(renew) };
  }
  return blockersOf(turn, entry).length > 0 && (!mayWait || isFullFor(turn, entry)) ? turn : placed(turn, entry);
}

function placed(turn: Turn, entry: TurnEntry): Turn {
  if (blockersOf(turn, entry).length === 0) return { ...turn, running: [...turn.running, entry] };
  return { ...turn, waiting: turn.waiting.toSpliced(aheadOf(turn, entry).length, 0, entry) };
}

function withoutTask(turn: Turn, taskId: string, olderThan: number): Turn {
  const stays = (entry: TurnEntry): boolean => entry.taskId !== taskId || (entry.stoodAside ?? 0) >= olderThan;
  if (lineOf(turn).every(stays)) return turn;
  return turn.waiting.filter(stays).reduce(placed, { ...turn, running: turn.running.filter(stays), waiting: [] });
}

export async function readTurn(store: Store, rack: string): Promise<Turn> {
  return (await turns.get(store, turnKey(rack))) ?? emptyTurn(rack);
}

export const withNextCheck = (turn: Turn, now: number): Turn => ({ ...turn, checkAt: now + CHECK_LINE_EVERY_MS });

export async function joinTurn(
  { store, clock }: Pick<Ports, "store" | "clock">,
  rack: string,
  entry: TurnEntry,
  mayWait: boolean,
): Promise<Turn> {
  const stored = await turns.update(store, turnKey(rack), (turn = emptyTurn(rack)) =>
    withEntry(lineOf(turn).length > 0 ? turn : withNextCheck(turn, clock.now()), entry, mayWait),
  );
  return stored?.value ?? emptyTurn(rack);
}

/** With `stoodAside`, only a place from before that count is given up. Returns the tasks whose turn has come by it. */
export async function leaveTurn(
  store: Store,
  rack: string,
  taskId: string,
  stoodAside = Number.POSITIVE_INFINITY,
): Promise<TurnEntry[]> {
  let promoted: TurnEntry[] = [];
  await turns.update(store, turnKey(rack), (turn) => {
    const next = turn && withoutTask(turn, taskId, stoodAside);
    promoted = next?.running.filter((entry) => turn?.waiting.includes(entry)) ?? [];
    return next;
  });
  return promoted;
}
