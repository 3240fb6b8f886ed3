// What the weather did, and to whose work.
import type { Invocation } from "./cloud/hooks.ts";

export interface Setback {
  /** A mishap's kind, `timed_out`, `late_message`, or an execution's end: `killed` or `caught`. */
  how: string;
  at: number;
  /** For a late message: by how much. */
  lateMs?: number;
  /** The call that was struck, and its invocation. */
  call?: string;
  by?: Invocation;
  /** The ids in the message or state that was being handled, if it had any. */
  taskId?: string;
  mac?: string;
  eventId?: string;
}

export function setbackOf(
  how: string,
  at: number,
  input: unknown,
  more?: Pick<Setback, "call" | "by" | "lateMs">,
): Setback {
  const { taskId, component, id } = (input ?? {}) as { taskId?: string; component?: string; id?: string };
  return { how, at, taskId, mac: component, eventId: id, ...more };
}
