import type { Clock } from "../../shared/platform/clock.ts";
import type { Ports } from "../../shared/platform/ports.ts";
import { type SettingsInput, settingsSchema } from "../../shared/platform/settings.ts";
import { MemoryLog } from "./log.ts";
import { MemoryBus, MemoryExecutions, MemoryQueue } from "./messaging.ts";
import { MemorySecrets } from "./secrets.ts";
import { MemoryStore } from "./store.ts";

export type { LogLine } from "./log.ts";
export type { StartedExecution } from "./messaging.ts";
export { VirtualClock } from "./virtual-clock.ts";
export { MemoryBus, MemoryExecutions, MemoryLog, MemoryQueue, MemorySecrets, MemoryStore };

export interface MemoryPorts extends Ports {
  log: MemoryLog;
  store: MemoryStore;
  bus: MemoryBus;
  secrets: MemorySecrets;
  executions: MemoryExecutions;
  commandQueue: MemoryQueue;
  readQueue: MemoryQueue;
  urgentQueue: MemoryQueue;
  emergencyQueue: MemoryQueue;
}

export interface MemoryOptions {
  clock: Clock;
  /** `leakResponse` is `shutdown` unless given. */
  settings?: Partial<SettingsInput>;
  /** How long a write takes to show in the indexes, in milliseconds. */
  indexLag?: number;
}

/** Every port in memory, with the limits of the AWS service behind it and its state open to inspection. */
export function createMemoryPorts({ clock, settings, indexLag }: MemoryOptions): MemoryPorts {
  return {
    settings: settingsSchema.parse({ leakResponse: "shutdown", ...settings }),
    clock,
    log: new MemoryLog(),
    store: new MemoryStore(clock, indexLag),
    bus: new MemoryBus(),
    secrets: new MemorySecrets(),
    executions: new MemoryExecutions(),
    commandQueue: new MemoryQueue(clock),
    readQueue: new MemoryQueue(clock),
    urgentQueue: new MemoryQueue(clock),
    emergencyQueue: new MemoryQueue(clock),
  };
}
