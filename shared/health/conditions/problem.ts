// Degraded is one condition over many problems. Each is worked out from its own facts, so each clears by itself.
import type { Verdict } from "../../inventory/shapes/condition.ts";
import { type Level, levelSchema } from "./views.ts";

export interface Problem {
  level: Level;
  reason: string;
  /** Holds no age, so that it stays the same for as long as the problem does. */
  message: string;
  remedy: string;
  since?: number;
}

export function byLevel<T extends Pick<Problem, "level">>(problems: readonly T[]): T[] {
  const rank = ({ level }: T): number => levelSchema.options.indexOf(level);
  return problems.toSorted((one, other) => rank(one) - rank(other));
}

export function verdict(
  type: string,
  status: Verdict["status"],
  reason: string,
  message = "",
  since?: number,
): Verdict {
  return { type, status, reason, message, since };
}

/** The first problem gives the reason. A leak hides nothing: the most basic other problem follows it. */
export function degradedBy(problems: readonly Omit<Problem, "remedy">[]): Verdict {
  const [first, ...rest] = byLevel(problems);
  if (!first) return verdict("Degraded", "False", "AsExpected");
  const behindLeak = first.level === "Leak" ? rest.find(({ level }) => level !== "Leak") : undefined;
  const message = behindLeak ? `${first.message} Also: ${behindLeak.message}` : first.message;
  return verdict("Degraded", "True", first.reason, message, first.since);
}

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

/** Ends outside text as a sentence. */
export const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`);
