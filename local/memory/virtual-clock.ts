import { setImmediate as untilIdle } from "node:timers/promises";
import { type Clock, toTimestamp } from "../../shared/platform/clock.ts";

const DEFAULT_START = Date.UTC(2030, 0, 1);
const DEFAULT_LIMIT_MS = 400 * 24 * 3_600_000;

interface Timer {
  at: number;
  fire(): void;
}

/**
 * Time that moves only when nothing else can. Timers fire one at a time, in order of time and then of creation, and
 * all that one sets off runs before the next fires. It does not wait for real I/O.
 */
export class VirtualClock implements Clock {
  private time: number;
  private randomState: number;
  private driving = false;
  /** The next to fire is last. */
  private readonly timers: Timer[] = [];

  constructor({ seed, start = DEFAULT_START }: { seed: number; start?: number }) {
    this.time = start;
    this.randomState = seed | 0;
  }

  now(): number {
    return this.time;
  }

  sleep(ms: number): Promise<void> {
    if (!(ms > 0)) return Promise.resolve();
    const at = this.time + Math.ceil(ms);
    return new Promise((fire) => {
      this.timers.splice(this.countLaterThan(at), 0, { at, fire });
    });
  }

  /** SplitMix32, whose streams for neighbouring seeds look unrelated. */
  random(): number {
    this.randomState = (this.randomState + 0x9e3779b9) | 0;
    let bits = Math.imul(this.randomState ^ (this.randomState >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  /** Moves time until `work` settles. Throws if it never can, or has not `within` that many virtual milliseconds. */
  run<T>(work: Promise<T>, { within = DEFAULT_LIMIT_MS }: { within?: number } = {}): Promise<T> {
    let settled = false;
    const markSettled = (): void => {
      settled = true;
    };
    work.then(markSettled, markSettled);
    return this.drive(async () => {
      const limit = this.time + within;
      for (await untilIdle(); !settled; await untilIdle()) {
        if (this.timers.length === 0) {
          throw new Error(`Deadlock at ${toTimestamp(this.time)}: the work is unfinished and nothing is asleep`);
        }
        if (!this.fireNext(limit)) throw new Error(`The work did not finish within ${within} ms of virtual time`);
      }
      return work;
    });
  }

  /** Moves time by `ms`, and runs all that falls due on the way. */
  advance(ms: number): Promise<void> {
    return this.drive(async () => {
      const until = this.time + ms;
      do await untilIdle();
      while (this.fireNext(until));
      this.time = until;
    });
  }

  private countLaterThan(at: number): number {
    let low = 0;
    for (let high = this.timers.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((this.timers[middle]?.at ?? at) > at) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private fireNext(until: number): boolean {
    const timer = this.timers.at(-1);
    if (!timer || timer.at > until) return false;
    this.timers.pop();
    this.time = timer.at;
    timer.fire();
    return true;
  }

  private async drive<T>(loop: () => Promise<T>): Promise<T> {
    if (this.driving) throw new Error("The clock is already being driven. Inside run(), wait with sleep().");
    this.driving = true;
    try {
      return await loop();
    } finally {
      this.driving = false;
    }
  }
}
