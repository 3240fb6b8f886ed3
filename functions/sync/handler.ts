import { syncWithFeeds } from "../../shared/operations/feeds/correct.ts";
import { SYNC_METRICS } from "../../shared/platform/aws/metric-names.ts";
import { lambdaHandler } from "../runtime.ts";
import { connectSite } from "../site.ts";

const site = connectSite();

export const handler = lambdaHandler(async (_tick, context) => {
  const summary = await syncWithFeeds(site, () => context.getRemainingTimeInMillis());
  site.log.info(summary.racksLeft === undefined ? "The inventory is synced" : "The next pass goes on", { ...summary });
  site.log.metric(SYNC_METRICS.staleSources, summary.stale.length);
});
