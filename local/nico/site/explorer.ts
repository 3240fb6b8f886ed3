import { bmcAnswers, readBmc } from "./hardware.ts";
import { auditHost } from "./health.ts";
import type { BmcError, Device, Endpoint, Reading } from "./model.ts";
import { preingest } from "./preingestion.ts";
import type { SiteState } from "./state.ts";

const ENDPOINTS_PER_PASS = 90;

interface Read {
  device: Device;
  /** As the read found them. */
  endpoint: Endpoint | undefined;
  version: number | undefined;
  result: Reading | BmcError;
}

interface Pass {
  startedAt: number;
  due: Iterator<Device, undefined>;
  reads: Read[];
}

/** NICo's site explorer, which reads BMCs in rotation and keeps the last report of each. */
export class Explorer {
  /** When the next pass begins, or the reads under way end. */
  nextStepAt: number;
  /** Read on the next pass, outside the quota. */
  readonly requested = new Set<Device>();
  private readonly site: SiteState;
  private readonly unexplored = new Set<Device>();
  /** Oldest report first. */
  private readonly rotation = new Set<Device>();
  /** Read since the last pass, which is when a reading becomes an alert. */
  private readonly unaudited = new Set<Device>();
  private quietPasses = 0;
  private pass: Pass | undefined;

  constructor(site: SiteState) {
    this.site = site;
    this.nextStepAt = site.now + site.timings.explorerPass;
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

  /** Stores the reads that have ended, and begins the next. Nothing else happens on the site before `horizon`. */
  step(horizon: number): void {
    this.pass ??= this.beginPass();
    const { pass, site } = this;
    for (const read of pass.reads.splice(0)) this.endRead(read);
    while (pass.reads.length < site.config.explorerConcurrency) {
      const device = pass.due.next().value;
      if (!device) break;
      const isKnown = this.rotation.has(device) || this.unexplored.has(device);
      if (isKnown && !device.endpoint?.refreshing) pass.reads.push(this.beginRead(device));
    }
    if (pass.reads.length > 0) this.nextStepAt = site.now + site.timings.explorerRead;
    else this.endPass(pass, horizon);
  }

  private beginPass(): Pass {
    const due = new Set(this.requested);
    const limit = due.size + ENDPOINTS_PER_PASS;
    for (const queue of [this.unexplored, this.rotation]) {
      for (const device of queue) {
        if (due.size === limit) break;
        due.add(device);
      }
    }
    this.quietPasses++;
    return { startedAt: this.site.now, due: due.values(), reads: [] };
  }

  /** It holds the same lock as a live read does. */
  private beginRead(device: Device): Read {
    const { endpoint } = device;
    this.requested.delete(device);
    if (endpoint) endpoint.refreshing = true;
    return { device, endpoint, version: endpoint?.version, result: readBmc(this.site, device) };
  }

  private endRead({ device, endpoint, version, result }: Read): void {
    if (endpoint) endpoint.refreshing = false;
    const isCurrent = device.endpoint === endpoint && endpoint?.version === version;
    if (isCurrent && (endpoint || this.unexplored.has(device))) this.store(device, result);
  }

  private endPass({ startedAt }: Pass, horizon: number): void {
    this.pass = undefined;
    for (const device of this.unaudited) auditHost(this.site, device);
    this.unaudited.clear();
    this.site.ingestion.pass();

    // Once a whole rotation has found nothing new, only the last one before the horizon leaves a trace.
    const period = Math.max(this.site.timings.explorerPass, this.site.now - startedAt);
    const passesPerRotation = Math.ceil(this.rotation.size / ENDPOINTS_PER_PASS) + 1;
    const passesLeft = Math.floor((horizon - startedAt) / period);
    const skipped = this.quietPasses > passesPerRotation ? Math.max(0, passesLeft - passesPerRotation) : 0;
    this.nextStepAt = startedAt + (1 + skipped) * period;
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
