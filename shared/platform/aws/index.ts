import { systemClock } from "../clock.ts";
import type { Ports, Queue } from "../ports.ts";
import type { Settings } from "../settings.ts";
import type { PortAddresses } from "./addresses.ts";
import { PowertoolsLog } from "./log.ts";
import { DynamoStore } from "./store.ts";

export interface AwsPorts extends Ports {
  log: PowertoolsLog;
}

/** Every invocation uses the table. The other clients are loaded on first use, which keeps cold starts short. */
export function createAwsPorts(deployment: string, settings: Settings, addresses: PortAddresses): AwsPorts {
  function onFirstUse<T>(port: keyof PortAddresses, open: (address: string) => Promise<T>): () => Promise<T> {
    let opened: Promise<T> | undefined;
    return async () => {
      const address = addresses[port];
      if (!address) throw new Error(`This function was not granted the ${port} port. Add it to its "uses" in infra/.`);
      opened ??= open(address);
      return opened;
    };
  }

  function queue(port: Extract<keyof PortAddresses, `${string}Queue`>): Queue {
    const open = onFirstUse(port, async (url) => new (await import("./queue.ts")).SqsQueue(url));
    return { send: async (messages) => (messages.length > 0 ? (await open()).send(messages) : undefined) };
  }

  const store = onFirstUse("store", async (tableName) => new DynamoStore(tableName));
  const bus = onFirstUse("bus", async (name) => new (await import("./bus.ts")).EventBridgeBus(name));
  const secrets = onFirstUse(
    "secrets",
    async (prefix) => new (await import("./secrets.ts")).SecretsManagerSecrets(prefix),
  );
  const executions = onFirstUse(
    "executions",
    async (arn) => new (await import("./executions.ts")).StepFunctionsExecutions(arn),
  );

  return {
    settings,
    clock: systemClock,
    log: new PowertoolsLog(deployment),
    store: {
      get: async (key) => (await store()).get(key),
      put: async (item, expected) => (await store()).put(item, expected),
      delete: async (key, expected) => (await store()).delete(key, expected),
      query: async (pk, range) => (await store()).query(pk, range),
      queryIndex: async (index, partition, range) => (await store()).queryIndex(index, partition, range),
    },
    bus: { publish: async (events) => (await bus()).publish(events) },
    secrets: {
      get: async (name) => (await secrets()).get(name),
      put: async (name, value) => (await secrets()).put(name, value),
      delete: async (name) => (await secrets()).delete(name),
    },
    executions: { start: async (name, input) => (await executions()).start(name, input) },
    commandQueue: queue("commandQueue"),
    readQueue: queue("readQueue"),
    urgentQueue: queue("urgentQueue"),
    emergencyQueue: queue("emergencyQueue"),
  };
}
