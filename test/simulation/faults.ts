// What goes wrong in AWS and on the link to NICo. Each seed draws its own few kinds and their rates, because a run in
// which everything fails at once never gets far enough to meet the rare cases.

import type { Invocation, Mishap, Service, Weather } from "./cloud/hooks.ts";
import { roleOf } from "./cloud/hooks.ts";
import { count } from "./cloud/meter.ts";
import type { Region } from "./cloud/region.ts";
import type { Dice } from "./dice.ts";

const CALL_FAULTS = [
  "crash_before",
  "crash_after",
  "throttled",
  "reply_lost",
  "slow_request",
  "slow_reply",
  "partial",
] as const;
export const OTHER_FAULTS = ["late_message", "repeated_message", "dead_execution", "brownout"] as const;
type Kind = (typeof CALL_FAULTS)[number] | (typeof OTHER_FAULTS)[number];

const SERVICES: Service[] = ["store", "queue", "bus", "executions", "secrets", "nico"];
/** The table and NICo get nearly all the calls, so the others need a higher rate to be hit at all. */
const EXPOSURE: Record<Service, number> = { store: 1, nico: 2, queue: 6, bus: 6, executions: 12, secrets: 6 };
const MINUTE = 60_000;

export class Storm implements Weather {
  /** By kind, and for calls also by service: `crash_after store`. */
  readonly fired: Record<string, number> = {};
  readonly rates: Partial<Record<Kind, number>> = {};
  private readonly callFaults: (typeof CALL_FAULTS)[number][];
  /** Faults are dearest to find in the workers, so some seeds keep theirs for them. */
  private readonly workerExposure: number;
  private brownout: { service: Service; until: number } | undefined;

  constructor(
    private readonly region: Region,
    private readonly dice: Dice,
  ) {
    const share = dice.pick([0.15, 0.3, 0.6, 1]);
    for (const kind of CALL_FAULTS) if (dice.chance(share)) this.rates[kind] = dice.scale(3, 100) / 10_000;
    for (const kind of OTHER_FAULTS) if (dice.chance(share)) this.rates[kind] = dice.scale(10, 300) / 1000;
    this.callFaults = CALL_FAULTS.filter((kind) => this.rates[kind]);
    this.workerExposure = dice.pick([1, 1, 4]);
  }

  mishap(service: Service, { name }: Invocation): Mishap | undefined {
    if (this.isBrownedOut(service)) return { kind: "throttled" };
    const exposure = EXPOSURE[service] * (roleOf(name) === "worker" || name === "leakWorker" ? this.workerExposure : 1);
    const kind = this.callFaults.find((each) => this.dice.chance((this.rates[each] ?? 0) * exposure));
    if (!kind || (kind === "partial" && service !== "queue" && service !== "bus")) return undefined;
    count(this.fired, `${kind} ${service}`);
    if (kind === "partial") return { kind, passes: () => this.dice.chance(0.5) };
    if (kind !== "slow_request" && kind !== "slow_reply") return { kind };
    // Up to past the longest lease that a worker takes, and so past some functions' timeouts.
    const { nicoCall } = this.region.memory.settings.timeouts;
    return { kind, ms: this.dice.scale(nicoCall / 10, 14 * nicoCall) };
  }

  lateness(): number {
    return this.fires("late_message", 0.3) ? this.dice.scale(100, 20 * MINUTE) : 0;
  }

  repeatAfter(): number | undefined {
    return this.fires("repeated_message", 3) ? this.dice.scale(1, 10 * MINUTE) : undefined;
  }

  killsExecution(): boolean {
    return this.fires("dead_execution", 0.2);
  }

  /** One service refuses nearly everything for a while, which uses up retries and makes dead letters. */
  private isBrownedOut(service: Service): boolean {
    const now = this.region.clock.now();
    if (now >= (this.brownout?.until ?? 0) && this.fires("brownout", 0.008)) {
      const victim = this.dice.pick(["store", "store", ...SERVICES] as const);
      this.brownout = { service: victim, until: now + this.dice.scale(20_000, 3 * MINUTE) };
    }
    return this.brownout?.service === service && now < this.brownout.until && this.dice.chance(0.9);
  }

  private fires(kind: Kind, exposure: number): boolean {
    const fires = this.dice.chance((this.rates[kind] ?? 0) * exposure);
    if (fires) count(this.fired, kind);
    return fires;
  }
}
