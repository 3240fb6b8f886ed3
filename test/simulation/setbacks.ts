// What the weather did, and to whose work.
import type { Invocation } from "./cloud/hooks.ts";

export interface Setback {
  /** A mishap's kind, `timed_out`, `late_message`, or an execution's end: `killed` or `caught`. */
  how: string;
  at: number;
  /** The call that was struck, and its invocation. */
  call?: string;
  by?: Invocation;
  /** The ids in the message or state that was being handled, if it had any. */
  taskId?: string;
  mac?: string;
}

export function setbackOf(how: string, at: number, input: unknown, more?: Pick<Setback, "call" | "by">): Setback {
  const { taskId, component } = (input ?? {}) as { taskId?: string; component?: string };
  return { how, at, taskId, mac: component, ...more };
}
