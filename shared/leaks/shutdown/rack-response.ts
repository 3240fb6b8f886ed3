// One command's work in one rack: the force-offs, then all that can wait for them.
import { suppliesPower } from "../../hardware/types.ts";
import { type Component, isManaged, type ManagedComponent } from "../../inventory/components/components.ts";
import { ComponentError } from "../../managers/errors.ts";
import { only } from "../../managers/locator.ts";
import type { Presence } from "../../managers/observation.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { countOtherRacks, giveWay, releaseRightOfWay, type Sending } from "../right-of-way.ts";
import { allSettledOrThrow } from "../settle.ts";
import { claim, sendsFirst } from "./claim.ts";
import { isDue } from "./decide.ts";
import { latchView } from "./latch-view.ts";
import { forceOffsAtOnce, HOLDS_AT_ONCE, isOrigin, PLACE_HELD_MS, startInTurn } from "./pace.ts";
import { hasNews, owesNothing, type RackLeaks, type Subject, shutdownKey } from "./record.ts";
import { reportShutdowns } from "./report.ts";
import { orFailure, Superseded, type Surroundings, Visit } from "./visit.ts";

/** Each is found alone, so that none waits for another. Those with no id to start from share a site-wide search. */
function locatorOf(
  { managers }: SitePorts,
  components: ManagedComponent[],
): (component: ManagedComponent) => Promise<Presence | ComponentError> {
  const searches = new Map<string, Promise<Presence[]>>();
  return (component) => {
    const { id, nicoId, type } = component;
    const group = nicoId ? [component] : components.filter((other) => !other.nicoId && other.type === type);
    const name = nicoId ? id : type;
    const found = searches.get(name) ?? managers.get(type).locateAll(group);
    searches.set(name, found);
    return orFailure(found.then((all) => only(all.slice(group.indexOf(component)))));
  };
}

async function whenUnsupplied({ managers, clock }: SitePorts, members: Component[]): Promise<number | undefined> {
  const begunAt = clock.now();
  const shelves = members.filter(suppliesPower);
  const isOff = async (shelf: Component): Promise<boolean> => {
    const seen = isManaged(shelf) && (await orFailure(managers.get(shelf.type).observe(shelf, { fresh: true })));
    return seen !== false && !(seen instanceof ComponentError) && seen.power.state === "off";
  };
  // In a running rack the first shelf settles it.
  const [first, ...others] = shelves;
  return first && (await isOff(first)) && (await Promise.all(others.map(isOff))).every(Boolean) ? begunAt : undefined;
}

function unlessSuperseded(error: unknown): void {
  if (!(error instanceof Superseded)) throw error;
}

const ended = (work: Promise<unknown>): Promise<unknown> => Promise.allSettled([work]);

const isSpent = ({ over, stored }: Subject): boolean => over.length === 0 && !!stored && owesNothing(stored.value);

export class RackResponse {
  /** Those that are due for a reading. */
  readonly toRead: Subject[];
  private readonly urgent: Subject[];
  private readonly spent: Subject[];
  private readonly around: Surroundings;
  private readonly otherRacks: number;
  private wayGiven: Promise<boolean> | undefined;
  /** The last hold of each lane. */
  private readonly holds: Promise<unknown>[] = [];

  constructor(
    private readonly ports: SitePorts,
    readonly rack: string,
    readonly leaks: RackLeaks,
    readAt: number,
    private readonly sending: Sending,
  ) {
    // A shutdown that began during the reads may belong to a latch that they missed.
    const due = leaks.subjects
      .filter(({ stored }) => (stored?.value.since ?? readAt) <= readAt)
      .filter((subject) => isDue(subject, subject.stored?.value, ports.clock.now()));
    this.urgent = due
      .filter((subject) => sendsFirst(subject, subject.stored?.value))
      .sort((a, b) => Number(isOrigin(b)) - Number(isOrigin(a)));
    this.spent = due.filter(isSpent);
    this.toRead = due.filter((subject) => !this.urgent.includes(subject) && !isSpent(subject));
    this.otherRacks = countOtherRacks(sending, rack);
    let supply: Promise<number | undefined> | undefined;
    const unsuppliedAt = (): Promise<number | undefined> => (supply ??= whenUnsupplied(ports, leaks.members));
    this.around = { readAt, readLatches: latchView(ports, rack), unsuppliedAt };
  }

  /** Another worker is going through this rack's force-offs, a few at a time. A second would double NICo's load. */
  isBeingSent(): boolean {
    const lately = this.ports.clock.now() - PLACE_HELD_MS;
    const hasBegun = this.leaks.subjects.some(({ stored }) => stored && stored.value.since > lately);
    return this.otherRacks > 0 && this.urgent.length > 0 && hasBegun;
  }

  async forceOff(): Promise<void> {
    const { ports, rack, urgent, around } = this;
    const locate = locatorOf(
      ports,
      urgent.flatMap(({ component }) => component ?? []),
    );
    const claims: ReturnType<typeof claim>[] = [];
    const searches: Promise<unknown>[] = [];
    const visits: Promise<void>[] = [];

    const start = async (subject: Subject, index: number): Promise<void> => {
      const { component, over } = subject;
      if (!component) return;
      // NICo is asked where it is while the claim is being written.
      const [located, claimed] = [locate(component), claim(ports, subject, index > 0 || undefined)];
      const answered = claimed.then(async (shutdown) => {
        const visit = shutdown && new Visit(ports, shutdown, component, over, around);
        await visit?.forceOff(await located);
        return visit;
      });
      const visited = answered
        .then((visit) => visit && this.inTurn(async () => visit.afterForceOff(await located)))
        .catch(unlessSuperseded);
      claims.push(claimed);
      searches.push(ended(located));
      visits.push(visited);
      // Its failure is thrown below, once all have ended.
      void ended(visited);
      await ended(answered);
    };
    await startInTurn(ports.clock, urgent, start, forceOffsAtOnce(this.otherRacks));

    const list = async (): Promise<void> => {
      await Promise.allSettled([...claims, ...searches]);
      await releaseRightOfWay(ports, this.sending, rack);
      const begun = (await Promise.all(claims)).flatMap((shutdown) => shutdown?.operations ?? []);
      const ids = begun.filter(({ at }) => at >= around.readAt).map(({ id }) => id);
      if (ids.length === 0) return;
      await this.giveWay();
      await reportShutdowns(ports, rack, ids);
    };
    await allSettledOrThrow([...visits, list()]);
  }

  async read(subject: Subject, stretch: number): Promise<void> {
    const shutdown = await claim(this.ports, subject);
    if (!shutdown) return;
    const visit = new Visit(this.ports, shutdown, subject.component, subject.over, this.around);
    await visit.check(stretch).catch(unlessSuperseded);
  }

  /** Drops the records that are spent, and passes outcomes on to the operations. */
  async tidy(hasVisited: boolean): Promise<void> {
    const { ports, rack, spent, urgent, leaks } = this;
    await allSettledOrThrow(
      spent.map(async ({ stored }) => stored && ports.store.delete(shutdownKey(stored.value), stored.revision)),
    );
    if (hasVisited || urgent.length > 0 || leaks.subjects.some(hasNews)) await reportShutdowns(ports, rack, []);
  }

  private giveWay(): Promise<boolean> {
    this.wayGiven ??= giveWay(this.ports, this.rack);
    return this.wayGiven;
  }

  /** Runs `work` after the site's force-offs, and only a few at a time if other racks have the same to do. */
  private async inTurn(work: () => Promise<void>): Promise<void> {
    const isShared = (await this.giveWay()) || this.otherRacks > 0;
    const before = isShared && this.holds.length >= HOLDS_AT_ONCE ? this.holds.shift() : undefined;
    const done = Promise.resolve(before).then(work);
    this.holds.push(ended(done));
    return done;
  }
}
