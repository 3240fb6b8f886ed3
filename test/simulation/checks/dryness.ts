import { leakEventSchemas } from "../../../shared/leaks/views.ts";
import { type Evidence, when } from "./evidence.ts";

/** A leak that comes back may cross a clear. One that has lasted from the latch to the clear may not. */
export function* dryMeansDry({ cloud, periods }: Evidence): Generator<string> {
  for (const { detailType, detail } of cloud.memory.bus.events) {
    if (detailType !== "Leak Cleared") continue;
    const { origin, basis, latchedAt, clearedAt } = leakEventSchemas["Leak Cleared"].parse(detail);
    const leak = periods.at(`leak ${origin?.id}`, Date.parse(clearedAt));
    if (basis === "dry" && leak && leak.from <= Date.parse(latchedAt))
      yield `${origin?.name} was cleared as dry at ${when(Date.parse(clearedAt))}, and had never dried`;
  }
}
