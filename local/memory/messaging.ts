import type { Clock } from "../../shared/platform/clock.ts";
import type { Bus, Executions, OutgoingEvent, Queue, QueueMessage } from "../../shared/platform/ports.ts";

const DEDUPLICATION_MS = 5 * 60_000;
const MOST_MESSAGE_BYTES = 256 * 1024;
const FIFO_ID = /^[!-~]{1,128}$/;
const EXECUTION_NAME = /^[^\s\p{Cc}`?*<>{}[\]"#%\\^|~$&,;:/]{1,80}$/u;

function throughJson<T>(value: T): T {
  const json = JSON.stringify(value);
  if (Buffer.byteLength(json) > MOST_MESSAGE_BYTES) throw new Error("A message is larger than 256 KB");
  return JSON.parse(json);
}

export class MemoryQueue implements Queue {
  /** Oldest first. A consumer may take messages out. */
  readonly messages: QueueMessage[] = [];
  /** Called for each message that is not a duplicate. */
  onMessage?: (message: QueueMessage) => void;
  /** Two generations, so that old ids are forgotten without a search. */
  private accepted = { since: 0, newer: new Map<string, number>(), older: new Map<string, number>() };

  constructor(private readonly clock: Clock) {}

  async send(messages: readonly QueueMessage[]): Promise<void> {
    const now = this.clock.now();
    if (now - this.accepted.since >= DEDUPLICATION_MS)
      this.accepted = { since: now, newer: new Map(), older: this.accepted.newer };
    const { newer, older } = this.accepted;
    for (const message of messages.map(throughJson)) {
      for (const id of [message.group, message.deduplicationId]) {
        if (!FIFO_ID.test(id)) throw new Error(`SQS takes 1 to 128 ASCII letters, digits and signs, not "${id}"`);
      }
      // The stack's queues deduplicate within a group.
      const id = `${message.group} ${message.deduplicationId}`;
      const acceptedAt = newer.get(id) ?? older.get(id);
      if (acceptedAt !== undefined && now - acceptedAt < DEDUPLICATION_MS) continue;
      newer.set(id, now);
      this.messages.push(message);
      this.onMessage?.(message);
    }
  }
}

export class MemoryBus implements Bus {
  readonly events: OutgoingEvent[] = [];

  async publish(events: readonly OutgoingEvent[]): Promise<void> {
    for (const event of events) this.events.push(throughJson(event));
  }
}

export interface StartedExecution {
  name: string;
  input: unknown;
}

export class MemoryExecutions implements Executions {
  /** Oldest first. A driver may take executions out; their names stay used. */
  readonly started: StartedExecution[] = [];
  /** Called the first time that a name is started. */
  onStart?: (execution: StartedExecution) => void;
  private readonly names = new Set<string>();

  async start(name: string, input: unknown): Promise<void> {
    if (!EXECUTION_NAME.test(name)) throw new Error(`Step Functions does not take the execution name "${name}"`);
    if (this.names.has(name)) return;
    const execution = throughJson({ name, input });
    this.names.add(name);
    this.started.push(execution);
    this.onStart?.(execution);
  }
}
