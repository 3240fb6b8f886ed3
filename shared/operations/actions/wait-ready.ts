// Waits for NICo to ingest a component, and checks that it has made the rack too.
import { asComponentStep } from "../../managers/driver.ts";
import { requireRackMade } from "../../managers/rack-registration.ts";
import { formatDuration } from "../../platform/duration.ts";
import { defineOrder, orderOf } from "../commands/definitions.ts";
import { readThen, sendThen } from "../looks/context.ts";
import { FINISHED, failed, waiting } from "../looks/look.ts";
import { ingestionFailed } from "../looks/reach.ts";
import { nextReadingAt, readingOf } from "../looks/readings.ts";
import { cause } from "../outcomes.ts";
import { defineAction, HARMLESS, NOTHING, plainRule } from "./definition.ts";

const CONFIRM_RACK = defineOrder({
  name: "confirm_rack",
  detail: NOTHING,
  async carryOut({ ports, task }) {
    await asComponentStep(() => requireRackMade(ports.nico, task.rack));
    return { changed: false };
  },
});

export const waitReady = defineAction({
  ...HARMLESS,
  parameters: NOTHING,
  rule: plainRule("WaitBringUp"),
  verb: () => "wait for",
  orders: [CONFIRM_RACK],
  needsPower: () => true,
  foresee: (_action, { presence }) => presence?.bringUp !== "ready",
  estimate: (_action, { settings }) => ({ time: settings.expected.ingestion }),
  decide(context, action) {
    const { look, member, run, answer } = context;
    const wait = waiting("ingestion", "being ingested by NICo");
    if (answer?.result === "ok") return FINISHED;
    const last = readingOf(look, member, run.startedAt);
    if (!last) return readThen(context, { fresh: false, since: run.startedAt }, wait);

    const { bringUp, state = bringUp } = last.seen;
    if (bringUp === "ready") return sendThen(context, orderOf(CONFIRM_RACK, {}), wait);
    if (bringUp === "failed") return ingestionFailed(member, last.seen);
    const limit = action.timeout ?? look.settings.timeouts.ingestion;
    if (last.begunAt >= run.startedAt + limit) {
      return failed(
        cause("not_ready", `${member.name} was not Ready after ${formatDuration(limit)}. NICo shows: ${state}`),
      );
    }
    const at = Math.min(nextReadingAt(look, last, run.startedAt, action.interval), run.startedAt + limit);
    return readThen(context, { fresh: false, at }, wait);
  },
});
