/** Apart from `passes`, each is recorded only while it is above zero. */
export const LEAK_METRICS = {
  /** Passes in which NICo answered every question. */
  passes: "LeakWatchPasses",
  latched: "LeaksLatched",
  /** Leaks on unknown hardware, and reports that could not be understood. */
  unplaced: "LeaksUnplaced",
  sensorFaults: "LeakSensorFaults",
  /** Latched components that should have been seen off by now, or seen off again. */
  notOff: "LeakShutdownsOverdue",
} as const;

/** With no more than this left of its time, the watch begins no pass after its first. */
export const WATCH_MARGIN_MS = 30_000;

/** Long enough for a standby to watch until the next tick has taken over. */
export const STANDBY_TIMEOUT_MS = 120_000;
