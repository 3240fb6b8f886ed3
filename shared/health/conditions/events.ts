import type { ConditionChange } from "../../inventory/shapes/condition.ts";
import { derivedId } from "../../platform/ids.ts";
import { newEvent } from "../../platform/outbox.ts";
import type { OutgoingEvent } from "../../platform/ports.ts";
import { CONDITION_CHANGED } from "./views.ts";

interface Announcing {
  sequence?: number;
  outbox: OutgoingEvent[];
}

/** A status record's outbox and sequence, once `changes` have been added. `rack` is null for the site. */
export function announce(
  record: Announcing | undefined,
  rack: string | null,
  changes: readonly ConditionChange[],
  now: number,
): Required<Announcing> {
  const { sequence: before = 0, outbox = [] } = record ?? {};
  const events = changes.map(({ condition, previous }, index) => {
    const sequence = before + index + 1;
    // The time tells a rack from an earlier one of its name.
    return newEvent(CONDITION_CHANGED, derivedId("condition", rack ?? "", String(sequence), String(now)), {
      ...condition,
      scope: rack === null ? "site" : "rack",
      rack,
      previousStatus: previous?.status ?? null,
      previousReason: previous?.reason ?? null,
      sequence,
    });
  });
  return { sequence: before + events.length, outbox: [...outbox, ...events] };
}
