import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { EventBus } from "./event-bus.ts";
import type { Monitoring } from "./monitoring.ts";
import type { NicoLink } from "./nico-link.ts";
import type { SecretStore } from "./secret-store.ts";
import type { StackSettings } from "./settings.ts";
import type { Storage } from "./storage.ts";
import type { Usable } from "./usable.ts";

/** What every capability is built on. */
export interface Deployment {
  /** Unique in the account and region. It names what must have a name, and is the dimension of every metric. */
  name: string;
  settings: StackSettings;
  logRetention: RetentionDays;
  monitoring: Monitoring;
  // What a function can list under `uses`.
  store: Storage;
  bus: EventBus;
  secrets: SecretStore;
  executions: Usable & { stateMachineName: string };
  nico: NicoLink;
}
