// The terms of each feed over time, and what each shed said. Like the ledger's, these are claims and not the truth.
import type { Component } from "../../shared/inventory/components/components.ts";
import type { Feed } from "../../shared/inventory/feeds/feeds.ts";
import type { Item, Key } from "../../shared/platform/ports.ts";
import type { Shed } from "../../shared/sheds/shed.ts";
import type { Invocation } from "./cloud/hooks.ts";
import { type Period, Periods } from "./periods.ts";

/** Without a `feed`, there was none of that name. */
export interface Terms extends Period {
  feed?: Feed;
}

export interface ShedHistory {
  latest: Shed;
  reached?: { at: number; by: Invocation };
}

export class FeedHistory {
  readonly terms = new Map<string, Terms[]>();
  readonly sheds = new Map<string, ShedHistory>();
  /** By MAC: when the inventory had it as off beyond doubt. */
  readonly shownOff = new Periods();
  /** By the id of the event that asked for a shed. */
  readonly rejectedAt = new Map<string, number>();

  stored({ kind, sk, value }: Item, by: Invocation, now: number): void {
    if (kind === "feed") this.change(sk, value as Feed, now);
    else if (kind === "component") {
      const { id, power, flashing } = value as Component;
      this.shownOff.set(id, power.observed === "off" && !power.silent && !flashing, now);
    } else if (kind === "shed") {
      const latest = value as Shed;
      const reached = this.sheds.get(latest.id)?.reached ?? (latest.state === "reached" ? { at: now, by } : undefined);
      this.sheds.set(latest.id, { latest, reached });
    }
  }

  deleted({ pk, sk }: Key, now: number): void {
    if (pk === "FEEDS") this.change(sk, undefined, now);
  }

  /** All that were in force at some moment of the span. */
  during(name: string, from: number, to: number): Terms[] {
    return this.terms.get(name)?.filter((terms) => terms.from <= to && from <= terms.to) ?? [];
  }

  get inForce(): Feed[] {
    return [...this.terms.values()].flatMap((all) => all.at(-1)?.feed ?? []);
  }

  private change(name: string, feed: Feed | undefined, now: number): void {
    const earlier = this.terms.get(name) ?? [{ from: 0, to: now }];
    (earlier.at(-1) as Terms).to = now;
    this.terms.set(name, [...earlier, { feed, from: now, to: Number.POSITIVE_INFINITY }]);
  }
}
