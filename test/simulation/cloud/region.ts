import type { MemoryPorts, VirtualClock } from "../../../local/memory/index.ts";
import type { NicoSimulator } from "../../../local/nico/index.ts";
import type { Recorder, Weather } from "./hooks.ts";
import type { Meter } from "./meter.ts";
import type { Quotas } from "./quotas.ts";

/** What every part of the model shares. */
export interface Region {
  readonly clock: VirtualClock;
  readonly simulator: NicoSimulator;
  /** The services themselves, with no latency, faults or metering. */
  readonly memory: MemoryPorts;
  readonly meter: Meter;
  /** Without them nothing is throttled, and a cold start takes no time. */
  readonly quotas: Quotas | undefined;
  weather: Weather;
  readonly recorder: Recorder;
  /** The time of one hop between AWS services, in milliseconds. */
  hop(): number;
}
