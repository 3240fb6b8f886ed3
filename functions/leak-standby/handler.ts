import { standIn } from "../../shared/leaks/watch.ts";
import { queueHandler } from "../queue-handler.ts";
import { connectSite } from "../site.ts";

const site = connectSite({ longestCall: 10_000 });

// A message is Lambda's record of a failed watch. Only its arrival matters.
export const handler = queueHandler(() => standIn(site));
