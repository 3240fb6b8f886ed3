import { watchLeaks } from "../../shared/leaks/watch.ts";
import { lambdaHandler } from "../runtime.ts";
import { connectSite } from "../site.ts";

// A later pass has asked again by then, and the last pass must end before the function's time does.
const site = connectSite({ longestCall: 10_000 });

export const handler = lambdaHandler((_tick, context) => watchLeaks(site, () => context.getRemainingTimeInMillis()));
