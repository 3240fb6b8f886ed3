// Lambda's pollers of one queue: how many invocations they run at once, and which messages share one.
import type { Ending } from "./container.ts";
import type { Lambda } from "./lambda.ts";
import type { Region } from "./region.ts";

const MINUTE = 60_000;
/** Assumed. AWS says only that a throttled source backs off. */
const THROTTLED_PAUSE_MS = 1000;

interface Receipt {
  how: Ending<unknown>["how"];
  receivedAt: number;
}

interface Delivery {
  body: unknown;
  settle(receipt: Receipt): void;
}

export class EventSource {
  private readonly waiting: Delivery[] = [];
  private lastSent: { at: number; deliveries: Delivery[] } | undefined;
  private busy = 0;
  /** How many invocations it has scaled up to, under quotas. */
  private scale = 0;
  private isGrowing = false;
  private minute = { startedAt: 0, mostBusy: 0 };

  constructor(
    private readonly region: Region,
    private readonly consumer: Lambda,
    private readonly concurrency: number,
    private readonly batchSize: number,
  ) {}

  /** Resolves when the invocation that was given the message has ended. */
  offer(body: unknown): Promise<Receipt> {
    const { clock } = this.region;
    return new Promise((settle) => {
      // What was sent together shows together, or an idle source would never see a batch.
      if (this.batchSize > 1 && this.lastSent?.at === clock.now()) {
        this.lastSent.deliveries.push({ body, settle });
        return;
      }
      const deliveries = [{ body, settle }];
      this.lastSent = { at: clock.now(), deliveries };
      // The hop stands for the last message's deletion and this one's receipt.
      void clock.sleep(this.region.hop()).then(() => {
        if (this.lastSent?.deliveries === deliveries) this.lastSent = undefined;
        this.waiting.push(...deliveries);
        this.poll();
      });
    });
  }

  private poll(): void {
    const limit = this.limit();
    while (this.waiting.length > 0 && this.busy < limit) void this.consume(this.nextBatch());
    if (this.waiting.length > 0 && limit < this.concurrency) void this.grow();
  }

  private nextBatch(): Delivery[] {
    // Unlike `splice`, `shift` does not move the rest.
    const size = Math.min(this.batchSize, this.waiting.length);
    const batch: Delivery[] = [];
    while (batch.length < size) batch.push(this.waiting.shift() as Delivery);
    return batch;
  }

  private async consume(batch: Delivery[]): Promise<void> {
    const { clock, meter } = this.region;
    const receivedAt = clock.now();
    this.minute.mostBusy = Math.max(this.minute.mostBusy, ++this.busy);
    meter.request("queue.receive");
    const endings = await this.consumer.invokeBatch(batch.map(({ body }) => body));
    if (endings.some(({ how }) => how === "returned")) meter.request("queue.delete");
    for (const [index, { settle }] of batch.entries()) settle({ how: endings[index].how, receivedAt });
    if (endings[0].how === "throttled") await clock.sleep(THROTTLED_PAUSE_MS);
    this.busy--;
    this.poll();
  }

  /** After each minute, the source falls back to the most that it used in that minute. */
  private limit(): number {
    const { clock, quotas } = this.region;
    if (!quotas) return this.concurrency;
    const age = clock.now() - this.minute.startedAt;
    if (age >= MINUTE) {
      this.scale = age < 2 * MINUTE ? this.minute.mostBusy : this.busy;
      this.minute = { startedAt: clock.now(), mostBusy: this.busy };
    }
    this.scale = Math.max(this.scale, quotas.figures.firstConsumers);
    return Math.min(this.scale, this.concurrency);
  }

  private async grow(): Promise<void> {
    const { clock, quotas } = this.region;
    if (!quotas || this.isGrowing) return;
    this.isGrowing = true;
    await clock.sleep(MINUTE / quotas.figures.consumersPerMinute);
    this.isGrowing = false;
    if (this.waiting.length > 0) this.scale = this.limit() + 1;
    this.poll();
  }
}
