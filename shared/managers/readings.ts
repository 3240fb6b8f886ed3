import { Code } from "@connectrpc/connect";
import type { NicoClient } from "../nico/client.ts";
import { failedWith, NicoError, unlessNotFound } from "../nico/errors.ts";
import type { Endpoint, NicoRecord } from "../nico/records.ts";
import type { Clock } from "../platform/clock.ts";
import { bmcErrorInWords } from "./bmc-errors.ts";
import { ComponentError } from "./errors.ts";
import { endpointsByAddress, type Location } from "./locator.ts";
import type { PowerReading, Presence } from "./observation.ts";
import { preingestionOf } from "./preingestion.ts";

/** One look at a BMC. */
export interface Reading {
  power: PowerReading;
  endpoint?: Endpoint;
  /** The report's last read succeeded, and was the kind of read asked for. Only then can it show success. */
  sound: boolean;
}

const LOGIN_REFUSED = /avoid ?lockout|unauthori[sz]ed/i;
/** How long to believe that a Core cannot read a BMC on request. It may be upgraded under us. */
const NO_REFRESH_MS = 5 * 60_000;
/** From the start of one of the explorer's reads until its report is stored. */
const LONGEST_READ_MS = 60_000;

export function toReading(endpoint: Endpoint | undefined): Reading {
  if (!endpoint) return unknown("not_discovered", "NICo's explorer has not found this BMC");
  const said = endpoint.error && bmcErrorInWords(endpoint.error).slice(0, 300);
  if (LOGIN_REFUSED.test(endpoint.error?.slice(0, 300) ?? "")) {
    const advice = "NICo will not try again until an administrator corrects the login and clears the error";
    return { ...unknown("bmc_locked_out", `The BMC refused NICo's login (${said}). ${advice}`), endpoint };
  }
  if (said) return { ...unknown("bmc_unreachable", `NICo could not read the BMC: ${said}`), endpoint };
  const power: PowerReading = endpoint.power
    ? { state: endpoint.power, reportedAt: endpoint.writtenAt }
    : { state: "unknown", reason: "not_reported", message: "The BMC reports neither on nor off" };
  return { power, endpoint, sound: true };
}

function unknown(reason: Extract<PowerReading, { state: "unknown" }>["reason"], message: string): Reading {
  return { power: { state: "unknown", reason, message }, sound: false };
}

/** A component for which NICo has no record. */
export function presenceWithoutRecord({ mac, bmcIp, endpoint, doubt }: Location<NicoRecord>): Presence {
  if (doubt) return { id: mac, state: doubt, bringUp: "failed", tenant: "unknown", flashing: false };
  const { power } = toReading(endpoint);
  const bringUp = endpoint?.explored ? "discovered" : "not_discovered";
  const presence: Presence = { id: mac, bmcIp, tenant: "none", flashing: false, bringUp, ...preingestionOf(endpoint) };
  const isLockedOut = power.state === "unknown" && power.reason === "bmc_locked_out";
  return isLockedOut ? { ...presence, bringUp: "failed", state: power.message } : presence;
}

const TIMED_OUT: Reading = {
  power: { state: "unknown", reason: "bmc_unreachable", message: "The BMC did not answer in time", timedOut: true },
  sound: false,
};

export class BmcReader {
  readonly #nico: NicoClient;
  readonly #clock: Clock;
  #noRefreshUntil = Number.NEGATIVE_INFINITY;

  constructor(nico: NicoClient, clock: Clock) {
    this.#nico = nico;
    this.#clock = clock;
  }

  /** The explorer's last reports, one per location. */
  async stored(locations: readonly Location<NicoRecord>[]): Promise<Reading[]> {
    const unread = locations.filter(({ endpoint }) => !endpoint).map(({ bmcIp }) => bmcIp);
    const endpoints = await endpointsByAddress(this.#nico, unread);
    return locations.map(({ endpoint, bmcIp }) => toReading(endpoint ?? endpoints.get(bmcIp)));
  }

  async fresh({ bmcIp }: Location<NicoRecord>, ticket?: string): Promise<Reading> {
    if (!bmcIp) return toReading(undefined);
    if (ticket) return this.#redeem(bmcIp, ticket);
    if (this.#clock.now() < this.#noRefreshUntil) return this.#request(bmcIp);
    try {
      return toReading(await unlessNotFound(this.#nico.refreshEndpoint(bmcIp)));
    } catch (error) {
      if (failedWith(error, Code.AlreadyExists) || failedWith(error, Code.FailedPrecondition)) {
        throw new ComponentError("passing", "read_busy", `NICo is already reading the BMC at ${bmcIp}`);
      }
      // NICo has just answered the look-up, so it is most likely the BMC that is slow.
      if (failedWith(error, Code.DeadlineExceeded)) return TIMED_OUT;
      if (!(error instanceof NicoError && ["nico_denied", "nico_unsupported"].includes(error.code))) throw error;
    }
    const reading = await this.#request(bmcIp);
    this.#noRefreshUntil = this.#clock.now() + NO_REFRESH_MS;
    return reading;
  }

  /** Has the explorer read the BMC at its next pass. */
  async reexplore(ipAddress: string): Promise<void> {
    await unlessNotFound(this.#nico.call("reExploreEndpoint", { ipAddress }));
  }

  /** The ticket names the report that stood after the request, and the time. */
  async #request(address: string): Promise<Reading> {
    await this.reexplore(address);
    const [endpoint] = await this.#nico.endpoints([address]);
    return endpoint ? pending(endpoint, `${address} ${endpoint.revision} ${this.#clock.now()}`) : toReading(undefined);
  }

  async #redeem(address: string, ticket: string): Promise<Reading> {
    const [ticketAddress, revision, requestedAt] = ticket.split(" ");
    const [endpoint] = await this.#nico.endpoints([address]);
    if (!endpoint) return toReading(undefined);
    const writes = endpoint.revision - Number(revision);
    if (ticketAddress !== address || !(writes >= 0)) return this.#request(address);
    // The first write may come from a read that was already under way, even if our request no longer stands.
    const isFirstOurs =
      !endpoint.explorationRequested && (endpoint.writtenAt ?? 0) > Number(requestedAt) + LONGEST_READ_MS;
    if (writes > (isFirstOurs ? 0 : 1)) return toReading(endpoint);
    if (!endpoint.explorationRequested) await this.reexplore(address);
    return pending(endpoint, ticket);
  }
}

function pending(endpoint: Endpoint, ticket: string): Reading {
  return { power: { state: "pending", ticket }, endpoint, sound: false };
}
