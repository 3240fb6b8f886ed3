import { z } from "zod";

/** The whole state of an execution: the input and the output of each of its Task states. */
export const taskCursorSchema = z.object({
  operationId: z.string(),
  taskId: z.string(),
  rack: z.string(),
  generation: z.number(),
  /** How many Task states this execution has run. */
  rounds: z.number().optional(),
  /** The write of the task whose commands, events and summary are known to have gone out. */
  flushed: z.number().optional(),
  /** A Wait state counts whole seconds. The function sleeps the rest. */
  wakeAt: z.number().optional(),
  /** When this execution last read the rack's holds. */
  holdsReadAt: z.number().optional(),
  next: z.enum(["takeTurn", "preflight", "startStage", "poll", "finish", "stop"]).optional(),
  waitSeconds: z.number().optional(),
  /** Set by the machine when a state has failed through all its retries. */
  broken: z.unknown().optional(),
});
export type TaskCursor = z.infer<typeof taskCursorSchema>;

export type TaskStep = TaskCursor & Required<Pick<TaskCursor, "next" | "waitSeconds">>;
