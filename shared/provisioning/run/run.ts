import type { Stored } from "../../platform/collection.ts";
import { newId } from "../../platform/ids.ts";
import { isHeld, timeLeft } from "../../platform/lease.ts";
import type { ProvisioningPorts } from "../ports.ts";
import { type ResourceSet, setKey, sets } from "../set.ts";
import { isBusy } from "../views.ts";

/** Thrown when someone else has written the set: all that was decided from the earlier copy is void. */
export class Overtaken extends Error {
  override readonly name = "Overtaken";
}

/** Thrown when the work cannot succeed as declared. The message is for the user. */
export class WorkFailed extends Error {
  override readonly name = "WorkFailed";

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** What a step is waiting on. Undefined once it has nothing left to do. */
export type Waiting = string | undefined;

/** A lease outlasts the calls that can follow one write: a create, and the read that comes after it. */
const CALLS_PER_LEASE = 4;

/** One worker's hold on a set. Every change in NICo directly follows a `save`, which fails if the hold was lost. */
export class Run {
  private constructor(
    readonly ports: ProvisioningPorts,
    private readonly holder: string,
    private stored: Stored<ResourceSet>,
  ) {}

  /** Undefined when the set has no work, or another worker has it. */
  static async take(ports: ProvisioningPorts, name: string, holder = newId(ports.clock)): Promise<Run | undefined> {
    const stored = await sets.read(ports.store, setKey(name));
    if (!stored || !isBusy(stored.value)) return undefined;
    const { lease } = stored.value;
    if (isHeld(lease, ports.clock.now(), holder)) return undefined;
    const run = new Run(ports, holder, stored);
    if (timeLeft(lease, ports.clock.now()) < run.leaseMs / 2) await run.save({});
    return run;
  }

  get set(): ResourceSet {
    return this.stored.value;
  }

  private get leaseMs(): number {
    return CALLS_PER_LEASE * this.ports.settings.timeouts.nicoCall;
  }

  /** Renews the lease, unless `change` gives it up. */
  async save(change: Partial<ResourceSet>): Promise<void> {
    const lease = { holder: this.holder, until: this.ports.clock.now() + this.leaseMs };
    const written = await sets.write(this.ports.store, { ...this.set, lease, ...change }, this.stored);
    if (!written) throw new Overtaken();
    this.stored = written;
  }

  /** Saves a step forward, after which the next passes come quickly again. */
  progress(change: Partial<ResourceSet>): Promise<void> {
    return this.save({ ...change, progressedAt: this.ports.clock.now() });
  }
}
