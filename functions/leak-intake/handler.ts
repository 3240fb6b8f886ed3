import { takeLeakEvent } from "../../shared/leaks/intake.ts";
import { queueHandler } from "../queue-handler.ts";
import { connectSite } from "../site.ts";

// The timeout is short, because a report whose invocation dies stays hidden for that long.
const site = connectSite({ longestCall: 4_000 });

export const handler = queueHandler((event) => takeLeakEvent(event, site));
