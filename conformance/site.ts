// The NICo under test, as a check sees it.
import assert from "node:assert/strict";
import { Code, type Transport } from "@connectrpc/connect";
import { createNicoClient, type NicoClient } from "../shared/nico/client.ts";
import { failedWith } from "../shared/nico/errors.ts";
import type { Device, Machine, NicoRecord } from "../shared/nico/records.ts";

export type Identity = "flow" | "siteAgent" | "admin" | "anonymous";
export type Transports = Partial<Record<Identity, Transport>>;

export interface SiteOptions {
  transports: Transports;
  /** NICo's id of the rack that may be disturbed. Without one, nothing but reads is sent. */
  testRack?: string;
  /** How long to wait for the hardware or one of NICo's loops, in milliseconds. */
  patience: number;
}

export type Reachable<Found extends NicoRecord> = Found & { bmcIp: string; bmcMac: string };

/** Stricter than the client's own notion: asking for a BMC to be read rewrites its report. */
export const isRead = ({ name }: { name: string }): boolean => /^(Version$|Find|Get|List|Determine)/.test(name);

/** The site lacks what a check needs. The message says what. */
export class Skipped extends Error {
  override readonly name = "Skipped";
}

export function needed<T>(value: T | undefined | false, lack: string): T {
  if (value === undefined || value === false) throw new Skipped(lack);
  return value;
}

export class Site {
  readonly testRack: string | undefined;
  readonly patience: number;
  readonly #transports: Transports;
  readonly #fixtures = new Map<unknown, Promise<unknown>>();
  readonly #cleanUps: { what: string; run: () => Promise<unknown> }[] = [];

  constructor({ transports, testRack, patience }: SiteOptions) {
    this.#transports = transports;
    this.testRack = testRack;
    this.patience = patience;
  }

  /** Every call passes here, so a check that is wrongly marked as a read still cannot change a live site. */
  as(identity: Identity): NicoClient {
    const link = needed(this.#transports[identity], `It needs the ${identity} certificate`);
    const unary: Transport["unary"] = (method, ...rest) => {
      assert.ok(this.testRack || isRead(method), `${method.name} was not sent: changes are not allowed`);
      return link.unary(method, ...rest);
    };
    return createNicoClient({ transport: { ...link, unary } });
  }

  get flow(): NicoClient {
    return this.as("flow");
  }

  get siteAgent(): NicoClient {
    return this.as("siteAgent");
  }

  get hasPrivilege(): boolean {
    return Boolean(this.#transports.admin ?? this.#transports.siteAgent);
  }

  /** Either identity that may do what Flow may not. */
  get privileged(): NicoClient {
    return this.as(this.#transports.admin ? "admin" : "siteAgent");
  }

  /** Makes something once for all the checks that ask for it. */
  fixture<T>(make: (site: Site) => Promise<T>): Promise<T> {
    if (!this.#fixtures.has(make)) this.#fixtures.set(make, make(this));
    return this.#fixtures.get(make) as Promise<T>;
  }

  /** Register this before the change, since a call that fails may still have made it. */
  afterwards(what: string, run: () => Promise<unknown>): void {
    this.#cleanUps.unshift({ what, run });
  }

  /** Returns what could not be put back. */
  async cleanUp(): Promise<string[]> {
    const left: string[] = [];
    for (const { what, run } of this.#cleanUps.splice(0)) await run().catch((error) => left.push(`${what}: ${error}`));
    return left;
  }

  /** Of the test rack if there is one, and otherwise the site's first hundred. */
  async hosts(): Promise<Machine[]> {
    return this.flow.machines(this.#some(await this.flow.machineIds(this.#inRack)));
  }

  async host(): Promise<Reachable<Machine>> {
    const hosts = await this.hosts();
    return reachable(this.testRack ? hosts.filter(({ state }) => state === "Ready") : hosts, "ready host");
  }

  async switch(): Promise<Reachable<Device>> {
    return reachable(await this.flow.switches(this.#some(await this.flow.switchIds(this.#inRack))), "switch");
  }

  async shelves(): Promise<Device[]> {
    return this.flow.shelves(this.#some(await this.flow.shelfIds(this.#inRack)));
  }

  async shelf(): Promise<Reachable<Device>> {
    return reachable(await this.shelves(), "power shelf");
  }

  get #inRack(): { rackId?: { id: string } } {
    return this.testRack ? { rackId: { id: this.testRack } } : {};
  }

  #some(ids: string[]): string[] {
    return ids.sort().slice(0, 100);
  }
}

function reachable<Found extends NicoRecord>(records: Found[], noun: string): Reachable<Found> {
  const [first] = records.filter(({ bmcIp, bmcMac }) => bmcIp && bmcMac).sort((a, b) => a.id.localeCompare(b.id));
  return needed(first, `NICo has no ${noun} to try it on`) as Reachable<Found>;
}

/** For the Component calls, which a site need not have. */
export function withManager<T>(call: Promise<T>): Promise<T> {
  return call.catch((error) => {
    if (failedWith(error, Code.Unimplemented, /not configured/i))
      throw new Skipped("The site has no component manager");
    throw error;
  });
}
