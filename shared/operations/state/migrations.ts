// Version 1 kept every action's fields side by side. Version 2 files them under the action.

import { z } from "zod";
import type { ManagedType } from "../../hardware/types.ts";
import { actionsFor, planSchema } from "./plan.ts";

const fields = z.record(z.string(), z.unknown());
type Fields = z.infer<typeof fields>;
const time = z.number().optional();

const runV1 = z.looseObject({ slotsFullAt: time, flashingSince: time });
const orderV1 = z.looseObject({ kind: z.string() });
const memberV1 = z.looseObject({ run: runV1.optional(), command: z.looseObject({ order: orderV1 }).optional() });

function migrateRun({ kind, startedAt, sentAt, answeredAt, ...state }: z.infer<typeof runV1>): Fields {
  const progressAt = Math.max(state.slotsFullAt ?? 0, state.flashingSince ?? 0) || undefined;
  return { kind, startedAt, sentAt, answeredAt, progressAt, state };
}

function migrateOrder({ kind, keepDesired, ...detail }: z.infer<typeof orderV1>): Fields {
  if (kind === "clean_up") return { kind, keeps: { power: keepDesired }, ...detail };
  return kind === "read" || kind === "mark" ? { kind, ...detail } : { kind: "act", name: kind, detail };
}

export function migrateTask(stored: unknown): Fields {
  const task = z.looseObject({ members: z.array(memberV1), plan: planSchema }).parse(stored);
  // Version 1 did not note a reset as such.
  const wasReset = ({ changed, type }: Fields): boolean =>
    !!changed && actionsFor(task.plan, type as ManagedType).some(({ signal }) => String(signal).endsWith("_reset"));
  const members = task.members.map(({ run, command, keepDesired, ...member }) => ({
    ...member,
    run: run && migrateRun(run),
    command: command && { ...command, order: migrateOrder(command.order) },
    onceOnly: wasReset(member) ? { done: "reset", isCertain: true } : undefined,
    keeps: keepDesired && { power: keepDesired },
  }));
  return { ...task, members };
}

export function migrateCommandRecord(stored: unknown): Fields {
  const { undo, ...record } = z.looseObject({ undo: fields }).parse(stored);
  const { mark, desiredPower, window, autoUpdate } = undo;
  const firmware = window || autoUpdate ? { window, autoUpdate } : undefined;
  return { ...record, changes: { mark: mark && { mark }, power: desiredPower && { desiredPower }, firmware } };
}
