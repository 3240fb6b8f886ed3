// What a publisher adds to the CloudWatch bill, at us-east-1's first-tier prices, for one GB200 NVL72 rack.
import { dcgmFields, trayFields } from "./build/dcgm-fields.ts";
import type { Built } from "./build/monitor.ts";
import type { Cost } from "./views.ts";

const [TRAYS, GPUS] = [18, 72];
const USD_A_METRIC = 0.3;
const USD_A_GB = 0.5;
const SECONDS_A_MONTH = 730 * 3600;
/** Estimates. Each scrape logs a GPU's labels and values, which is how metrics reach CloudWatch. */
const LOG_BYTES = { gpu: 1400, field: 50 };

/** An upper bound: a field that the GPUs do not have costs nothing. Null if no DCGM field is published. */
export function costOf({ spec: { dcgm, publisher }, exporters }: Built): Cost | null {
  if (!dcgm || !publisher || exporters.length === 0) return null;
  const fields = dcgmFields(dcgm).filter(({ type }) => type !== "label").length;
  const detailed = trayFields(dcgm, publisher)?.length;
  const eachDetailed = TRAYS + (publisher.perDevice ? GPUS : 0);
  const metricsPerRack = detailed === undefined ? fields * eachDetailed : fields + detailed * eachDetailed;
  const logGb = (GPUS * (LOG_BYTES.gpu + fields * LOG_BYTES.field) * SECONDS_A_MONTH) / publisher.intervalSeconds / 1e9;
  return { metricsPerRack, monthlyUsdPerRack: Math.ceil(metricsPerRack * USD_A_METRIC + logGb * USD_A_GB) };
}
