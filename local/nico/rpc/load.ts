// What too many calls at once do to NICo. The figures are fitted to "How many at once" in docs/nico.md.
import type { Site } from "../site/site.ts";
import { internal } from "./arguments.ts";

/** Each live read takes a lock through a queue of this length, a constant in Core. */
const LOCK_QUEUE = 100;
/** Assumed. A Core of a larger capacity empties the queue faster, at that capacity each second. */
const LEAST_LOCKS_PER_SECOND = 200;
/** Assumed: the real Core failed no read at 2.5 times its capacity, and was not tried beyond. */
const FAILS_PAST = 3;

export class Load {
  private inFlight = 0;
  private readonly locks = { queued: 0, at: 0 };
  private readonly site: Site;

  constructor(site: Site) {
    this.site = site;
  }

  /** How many times its usual length a call that began now would take. */
  get slowdown(): number {
    return Math.max(1, (this.inFlight + 1) / this.site.config.capacity);
  }

  /** Counts a call until `leave`, and returns how long it takes. */
  enter(usualMs: number): number {
    const duration = Math.round(usualMs * this.slowdown);
    this.inFlight++;
    return duration;
  }

  leave(): void {
    this.inFlight--;
  }

  /** Throws as Core does when it has no room for another live read. */
  admitLiveRead(): void {
    const { locks } = this;
    const { now, config } = this.site;
    if (!Number.isFinite(config.capacity)) return;
    const drained = ((now - locks.at) * Math.max(LEAST_LOCKS_PER_SECOND, config.capacity)) / 1000;
    locks.queued = Math.max(0, locks.queued - drained);
    locks.at = now;
    if (locks.queued >= LOCK_QUEUE || this.slowdown > FAILS_PAST) {
      throw internal("Failed to acquire endpoint work lock: the database is likely overloaded");
    }
    locks.queued++;
  }
}
