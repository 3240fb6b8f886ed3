import { toTimestamp } from "../../platform/clock.ts";
import { derivedId } from "../../platform/ids.ts";
import { newEvent } from "../../platform/outbox.ts";
import type { Component } from "../shapes/component-record.ts";
import { judgeHost } from "./conditions.ts";
import { compareRecords, isHost, toNodeRecord } from "./record.ts";

const DETAIL_TYPES = { spec: "Component Updated", status: "Component Status Updated" } as const;

/** Each event holds the whole spec or status, so in a long outage of the bus the oldest can go, and the item stays writable. */
const WAITING_OF_EACH_TYPE = 20;

function withFlips(before: Component, after: Component, now: number): Component {
  const earlier = judgeHost(before);
  const flipped = judgeHost(after).filter(({ status }, index) => status !== earlier[index]?.status);
  if (flipped.length === 0) return after;
  return { ...after, flippedAt: { ...after.flippedAt, ...Object.fromEntries(flipped.map(({ type }) => [type, now])) } };
}

/** `changed` as it must be stored: with the times of the conditions that flipped, and an event for each part that differs. */
export function withNodeRecordEvents(before: Component, changed: Component, now: number): Component {
  if (!isHost(changed)) return changed;
  const after = withFlips(before, changed, now);
  const record = toNodeRecord(after);
  const differs = compareRecords(toNodeRecord(before), record);
  if (!differs.spec && !differs.status) return after;

  const resourceVersion = (before.resourceVersion ?? 0) + 1;
  const { id: component, rack, name } = after;
  const detail = { component, rack, name, resourceVersion, changedAt: toTimestamp(now) };
  let { outbox } = after;
  for (const part of ["spec", "status"] as const) {
    if (!differs[part]) continue;
    const eventId = derivedId(component, part, String(resourceVersion), detail.changedAt);
    const superseded = outbox.filter(({ detailType }) => detailType === DETAIL_TYPES[part]).at(-WAITING_OF_EACH_TYPE);
    outbox = [
      ...outbox.filter((event) => event !== superseded),
      newEvent(DETAIL_TYPES[part], eventId, { ...detail, [part]: record[part] }),
    ];
  }
  return { ...after, resourceVersion, outbox };
}
