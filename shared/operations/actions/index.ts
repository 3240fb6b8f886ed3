// What the table of actions is asked.
import type { z } from "zod";
import { changeIn, type OrderDefinition, type UndoDefinition } from "../commands/definitions.ts";
import { MARK_UNDO } from "../commands/nico-undo.ts";
import type { Effect } from "../guards.ts";
import type { CommandRecord, Order, OrderOf } from "../state/command.ts";
import type { PlanAction } from "../state/plan.ts";
import type { ActionDefinition } from "./definition.ts";
import { ACTIONS } from "./table.ts";

type Table = typeof ACTIONS;
export type ActionKind = keyof Table;
export type ActionOf<Kind extends ActionKind> = PlanAction & z.infer<Table[Kind]["parameters"]>;
export type WrittenAction = NonNullable<Table[ActionKind]["rule"]>["written"];

export const DEFINITIONS: ReadonlyMap<string, ActionDefinition> = new Map(Object.entries<ActionDefinition>(ACTIONS));

function named<T>(table: ReadonlyMap<string, T>, name: string): T {
  const found = table.get(name);
  if (!found) throw new Error(`No action of this release has "${name}". Upgrade the stack.`);
  return found;
}

/** Two of one name would each be handed what the other stored. */
function byName<T extends { name: string }>(all: readonly T[]): ReadonlyMap<string, T> {
  const table = new Map(all.map((each) => [each.name, each]));
  const twin = all.find((each) => table.get(each.name) !== each);
  if (twin) throw new Error(`Two actions define "${twin.name}"`);
  return table;
}

const ORDERS = byName([...DEFINITIONS.values()].flatMap(({ orders }) => orders));
/** The mark goes last, so that no tenant comes to a tray that is still being put back. */
const UNDOS = byName<UndoDefinition>([...[...DEFINITIONS.values()].flatMap(({ undo }) => undo ?? []), MARK_UNDO]);

export const definitionOf = ({ kind }: { kind: string }): ActionDefinition => named(DEFINITIONS, kind);
export const orderDefinitionOf = ({ name }: { name: string }): OrderDefinition => named(ORDERS, name);

export const isKind = <Kind extends ActionKind>(action: PlanAction | undefined, kind: Kind): action is ActionOf<Kind> =>
  action?.kind === kind;

export const effectOf = (action: PlanAction): Effect | undefined => definitionOf(action).effect(action);
export const sendsCommand = (action: PlanAction): boolean => definitionOf(action).role === "commands";
export const readsHardware = (action: PlanAction): boolean => definitionOf(action).readsHardware;
export const takesLane = (order: Order): boolean => order.kind === "act" && !!orderDefinitionOf(order).takesLane;

/** What a clean-up has to put back, in order. */
export function undosDue(
  record: CommandRecord | undefined,
  { keeps, keepMark }: OrderOf<"clean_up">,
  isLatched = false,
): { undo: UndoDefinition; change: unknown }[] {
  return [...UNDOS.values()].flatMap((undo) => {
    const change = changeIn(record, undo);
    if (change === undefined || (undo === MARK_UNDO && keepMark)) return [];
    return undo.stays?.(change, (isLatched && undo.keptUnderLeak) || keeps?.[undo.name]) ? [] : { undo, change };
  });
}
