import { bmcAnswers, readBmc } from "./hardware.ts";
import { auditHost } from "./health.ts";
import type { BmcError, Device, Endpoint, Reading } from "./model.ts";
import { preingest } from "./preingestion.ts";
import type { SiteState } from "./state.ts";

const ENDPOINTS_PER_PASS = 90;

/** NICo's site explorer, which reads BMCs in rotation and keeps the last report of each. */
export class Explorer {
  nextPassAt: number;
  /** Read on the next pass, outside the quota. */
  readonly requested = new Set<Device>();
  private readonly site: SiteState;
  private readonly unexplored = new Set<Device>();
  /** Oldest report first. */
  private readonly rotation = new Set<Device>();
  /** Read since the last pass, which is when a reading becomes an alert. */
  private readonly unaudited = new Set<Device>();
  private quietPasses = 0;

  constructor(site: SiteState) {
    this.site = site;
    this.nextPassAt = site.now + site.timings.explorerPass;
  }

  notice(device: Device): void {
    this.quietPasses = 0;
    if (device.leased || !bmcAnswers(this.site, device)) return;
    device.leased = true;
    this.unexplored.add(device);
  }

  request(device: Device): void {
    if (device.endpoint) this.requested.add(device);
  }

  forget(device: Device): void {
    for (const set of [this.requested, this.unexplored, this.rotation]) set.delete(device);
    device.endpoint = undefined;
    device.leased = false;
  }

  /** One pass. Nothing else happens on the site before `horizon`. */
  pass(horizon: number): void {
    const due = new Set(this.requested);
    const limit = due.size + ENDPOINTS_PER_PASS;
    for (const queue of [this.unexplored, this.rotation]) {
      for (const device of queue) {
        if (due.size === limit) break;
        due.add(device);
      }
    }
    this.quietPasses++;
    for (const device of due) if (!device.endpoint?.refreshing) this.explore(device);
    for (const device of this.unaudited) auditHost(this.site, device);
    this.unaudited.clear();
    this.site.ingestion.pass();

    // Once a whole rotation has found nothing new, only the last one before the horizon leaves a trace.
    const interval = this.site.timings.explorerPass;
    const passesPerRotation = Math.ceil(this.rotation.size / ENDPOINTS_PER_PASS) + 1;
    const passesLeft = Math.floor((horizon - this.site.now) / interval);
    const skipped = this.quietPasses > passesPerRotation ? Math.max(0, passesLeft - passesPerRotation) : 0;
    this.nextPassAt += (1 + skipped) * interval;
  }

  explore(device: Device): Endpoint {
    this.requested.delete(device);
    return this.store(device, readBmc(this.site, device));
  }

  store(device: Device, result: Reading | BmcError): Endpoint {
    const endpoint = device.endpoint ?? this.createEndpoint(device);
    const { reading, error } = endpoint;
    endpoint.reading = typeof result === "string" ? reading : result;
    endpoint.error = typeof result === "string" ? result : undefined;
    endpoint.version++;
    endpoint.writtenAt = this.site.now;
    this.rotation.delete(device);
    this.rotation.add(device);
    if (device.host) this.unaudited.add(device);
    if (endpoint.error !== error || endpoint.reading?.firmware !== reading?.firmware) this.site.changed(device);
    preingest(this.site, device);
    if (!device.record) this.site.ingestion.nominate(device);
    return endpoint;
  }

  private createEndpoint(device: Device): Endpoint {
    this.unexplored.delete(device);
    device.endpoint = {
      reading: undefined,
      error: undefined,
      version: 0,
      writtenAt: this.site.now,
      refreshing: false,
      // Copied now and never again: a tray that is registered after its BMC was first seen has no gate.
      paused: this.site.expectationOf(device)?.paused ?? false,
      accepted: false,
      preingestion: { step: "Initial" },
    };
    return device.endpoint;
  }
}
