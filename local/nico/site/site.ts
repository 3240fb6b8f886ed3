import type { SiteConfig, Timings } from "../options.ts";
import { Agenda } from "./agenda.ts";
import { Explorer } from "./explorer.ts";
import { Ingestion } from "./ingestion.ts";
import { buildRack } from "./layout.ts";
import type { Device, DeviceType, Expected, PowerChange, Rack, SiteFlag } from "./model.ts";
import { reviewPolling } from "./power-manager.ts";
import { Tenancy } from "./tenancy.ts";
import { UpdateManager } from "./update-manager.ts";

/**
 * The hardware and NICo's database, as a discrete-event simulation. It holds no timers: `advance` plays what has
 * fallen due since anyone last looked, and each step sees its own time in `now`.
 */
export class Site {
  readonly config: SiteConfig;
  readonly timings: Timings;
  readonly startedAt: number;
  now: number;

  readonly racks = new Map<string, Rack>();
  readonly byMac = new Map<string, Device>();
  readonly byIp = new Map<string, Device>();
  readonly byId: Record<DeviceType, Map<string, Device>> = perType();
  /** By MAC, which need not belong to any hardware. */
  readonly expected: Record<DeviceType, Map<string, Expected>> = perType();
  /** The profile of each ExpectedRack, by rack id. */
  readonly expectedRacks = new Map<string, string>();
  /** The ids for which NICo has made a Rack. */
  readonly createdRacks = new Set<string>();
  /** The devices whose records carry each rack id, whether or not it has a Rack. */
  readonly nicoRacks = new Map<string, Set<Device>>();
  readonly flags = new Set<SiteFlag>();
  readonly powerHistory: PowerChange[] = [];

  readonly explorer: Explorer;
  readonly ingestion = new Ingestion(this);
  readonly updateManager = new UpdateManager(this);
  readonly tenancy = new Tenancy(this);
  /** How many UUIDs NICo has made for callers that chose none. */
  generatedIds = 0;
  private readonly agenda = new Agenda();

  constructor(config: SiteConfig) {
    this.config = config;
    this.timings = config.timings;
    this.startedAt = config.clock.now();
    this.now = this.startedAt;
    this.explorer = new Explorer(this);
    for (let number = 1; number <= config.racks; number++) buildRack(this, number);
  }

  advance(): void {
    const target = Math.max(this.now, this.config.clock.now());
    for (;;) {
      const horizon = Math.min(this.agenda.nextAt, target);
      if (this.explorer.nextPassAt <= horizon) {
        this.now = this.explorer.nextPassAt;
        this.explorer.pass(horizon);
      } else if (this.agenda.nextAt <= target) {
        this.now = this.agenda.nextAt;
        this.agenda.runNext();
      } else break;
    }
    this.now = target;
  }

  after(delay: number, run: () => void): void {
    this.agenda.add(this.now + Math.max(0, delay), run);
  }

  /** Wakes whatever may have been waiting on this device. NICo's loops sleep until then, which keeps idle time free. */
  changed(device: Device): void {
    this.explorer.notice(device);
    if (device.host) {
      reviewPolling(this, device);
      this.updateManager.consider(device);
    }
    const { parked } = device;
    device.parked = undefined;
    if (parked) this.after(0, parked);
  }

  /** Runs `step` once `delay` has passed and `ready` holds, unless NICo has forgotten the device by then. */
  proceed(device: Device, delay: number, ready: () => boolean, step: () => void): void {
    const { record } = device;
    const attempt = (): void => {
      if (device.record !== record) return;
      if (ready()) step();
      else device.parked = attempt;
    };
    this.after(delay, attempt);
  }

  setState(device: Device, state: string): void {
    const { record } = device;
    if (!record) return;
    record.state = state;
    record.stateVersion++;
    record.stateAt = this.now;
    this.changed(device);
  }

  expectationOf(device: Device): Expected | undefined {
    return this.expected[device.type].get(device.mac);
  }

  nicoRack(rackId: string): Set<Device> {
    const members = this.nicoRacks.get(rackId) ?? new Set();
    this.nicoRacks.set(rackId, members);
    return members;
  }
}

function perType<T>(): Record<DeviceType, Map<string, T>> {
  return { compute: new Map(), nvswitch: new Map(), powershelf: new Map() };
}
