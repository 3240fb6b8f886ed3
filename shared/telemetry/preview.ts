import { buildMonitor } from "./build/monitor.ts";
import { costOf } from "./cost.ts";
import { policyOf } from "./policy.ts";
import type { MonitorSpec } from "./spec/monitor.ts";
import type { MonitorChange } from "./views.ts";
import { warningsOf } from "./warnings.ts";

/** What to know of a monitor before applying it. */
export function previewOf(spec: MonitorSpec): Pick<MonitorChange, "cost" | "policy" | "warnings"> {
  const policy = policyOf([spec]);
  return {
    cost: costOf(buildMonitor(spec)),
    policy: policy.Statement.length > 0 ? policy : null,
    warnings: warningsOf(spec),
  };
}
