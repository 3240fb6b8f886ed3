/** The event that wakes the reconciler. Its detail names a cluster. */
export const TELEMETRY_CHANGED = "Telemetry Changed";

/** The folder of Secrets Manager that holds kubeconfigs. */
export const KUBECONFIG_FOLDER = "clusters";

/** How long the reconciler keeps starting calls in one run. */
export const RUN_MS = 50_000;
/** Outlasts a run and the calls that it has begun. The function's timeout is the same, so no holder outlives it. */
export const LEASE_MS = 80_000;

/** Monitors that are degraded or cannot be read, counted at each scheduled run. */
export const MONITORS_DEGRADED = "MonitorsDegraded";

/** The least that is left on the client certificate of any registered cluster. */
export const KUBECONFIG_DAYS_LEFT = "KubeconfigDaysLeft";

/** All are served side by side, so that one that hangs delays no other. */
export const MOST_CLUSTERS = 50;
export const MOST_MONITORS_A_CLUSTER = 20;
