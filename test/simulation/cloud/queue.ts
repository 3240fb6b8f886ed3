// An SQS queue with its event source mapping and its dead letters, as infra/work-queue.ts sets them up.
import { EventSource } from "./event-source.ts";
import type { Lambda } from "./lambda.ts";
import type { Region } from "./region.ts";

export const MOST_RECEIVES = 6;
export const VISIBILITY_MARGIN_MS = 15_000;
const LONGEST_RETRY_MS = 30_000;

interface Message {
  body: unknown;
  /** The FIFO group. Without one, the message waits for no other. */
  group?: string;
}

export class SimulatedQueue {
  readonly deadLetters: Message[] = [];
  /** Sent, and neither deleted nor dead. */
  pending = 0;
  /** The last message of each group, which settles when it has left the queue. */
  private readonly tails = new Map<string, Promise<void>>();
  private readonly source: EventSource;

  constructor(
    private readonly region: Region,
    private readonly consumer: Lambda,
    concurrency: number,
    batchSize = 1,
  ) {
    this.source = new EventSource(region, consumer, concurrency, batchSize);
  }

  add(message: Message): void {
    const { clock, weather, recorder } = this.region;
    const late = weather.lateness();
    if (late > 0) recorder.delayed?.(message.body, late);
    const repeatAfter = weather.repeatAfter();
    this.track(late > 0 ? clock.sleep(late).then(() => this.enqueue(message)) : this.enqueue(message));
    if (repeatAfter !== undefined) this.track(clock.sleep(repeatAfter).then(() => this.deliver(message)));
  }

  /** The message counts as pending while it is on its way. */
  addAfter(ms: number, message: Message): void {
    this.track(this.region.clock.sleep(ms).then(() => this.add(message)));
  }

  /** Moves the dead letters back, as an operator would. */
  redrive(): number {
    const messages = this.deadLetters.splice(0);
    for (const message of messages) this.add(message);
    return messages.length;
  }

  private track(delivery: Promise<void>): void {
    this.pending++;
    void delivery.then(() => this.pending--);
  }

  private async enqueue(message: Message): Promise<void> {
    const { group } = message;
    if (group === undefined) return this.deliver(message);
    const done = this.tails.get(group)?.then(() => this.deliver(message)) ?? this.deliver(message);
    this.tails.set(group, done);
    await done;
    if (this.tails.get(group) === done) this.tails.delete(group);
  }

  private async deliver(message: Message): Promise<void> {
    const { clock, meter } = this.region;
    for (let receives = 1; receives <= MOST_RECEIVES; receives++) {
      const { how, receivedAt } = await this.source.offer(message.body);
      if (how === "returned") return;
      if (how === "threw") meter.request("queue.giveBack");
      const visibleAt = receivedAt + this.consumer.spec.timeout + VISIBILITY_MARGIN_MS;
      const backOff = Math.min(1000 * 2 ** (receives - 1), LONGEST_RETRY_MS);
      await clock.sleep(how === "threw" ? backOff : visibleAt - clock.now());
    }
    meter.request("queue.deadLetter");
    this.deadLetters.push(message);
  }
}
