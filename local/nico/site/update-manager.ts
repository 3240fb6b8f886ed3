import { outdatedPart } from "./catalogue.ts";
import { putReport } from "./health.ts";
import { updateHost } from "./host-update.ts";
import { hasTenant, machineState } from "./ingestion.ts";
import type { Device } from "./model.ts";
import type { SiteState } from "./state.ts";

const REPORT_SOURCE = "host-fw-update";

/** NICo's update manager, which picks hosts for new firmware while it has slots. It passes only when it has work. */
export class UpdateManager {
  private readonly site: SiteState;
  private readonly candidates = new Set<Device>();
  /** A host keeps its slot while it is failed or stuck, too. */
  private readonly inSlot = new Set<Device>();
  private readonly finished = new Set<Device>();
  private passScheduled = false;

  constructor(site: SiteState) {
    this.site = site;
  }

  consider(device: Device): void {
    if (!this.wantsUpdate(device)) return;
    this.candidates.add(device);
    this.schedulePass();
  }

  release(device: Device): void {
    if (this.inSlot.delete(device)) this.schedulePass();
  }

  private wantsUpdate(device: Device): boolean {
    const { host, endpoint } = device;
    if (!host || !(host.autoUpdate ?? this.site.flags.has("site_auto_update"))) return false;
    if (this.inSlot.has(device) || device.flags.has("firmware_never_starts")) return false;
    if (machineState(device) !== "Ready" || hasTenant(device) || !endpoint?.reading) return false;
    return outdatedPart("compute", endpoint.reading.firmware) !== undefined;
  }

  private schedulePass(): void {
    if (this.passScheduled) return;
    this.passScheduled = true;
    const { now, startedAt, timings } = this.site;
    this.site.after(timings.updatePass - ((now - startedAt) % timings.updatePass), () => this.pass());
  }

  private pass(): void {
    this.passScheduled = false;
    for (const device of this.finished) {
      device.record?.reports.delete(REPORT_SOURCE);
      if (device.host) device.host.updateComplete = true;
      this.inSlot.delete(device);
      this.consider(device);
    }
    this.finished.clear();

    for (const device of this.candidates) {
      if (this.inSlot.size >= this.site.config.updateSlots) break;
      this.candidates.delete(device);
      if (!this.wantsUpdate(device)) continue;
      const { start, end } = device.host?.window ?? { start: 0, end: 0 };
      const { now, config } = this.site;
      if (!config.needsExplicitStart || (start < now && now < end)) this.select(device);
      else if (now <= start) this.site.after(start - now, () => this.consider(device));
    }
  }

  private select(device: Device): void {
    this.inSlot.add(device);
    putReport(this.site, device.record, REPORT_SOURCE, "Merge", [
      {
        id: "HostUpdateInProgress",
        target: "HostFirmware",
        message: "A host firmware update is in progress",
        classifications: ["PreventAllocations", "SuppressExternalAlerting"],
      },
    ]);
    updateHost(this.site, device, () => {
      this.finished.add(device);
      this.schedulePass();
    });
  }
}
