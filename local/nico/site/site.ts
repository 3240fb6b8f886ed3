import type { SiteConfig } from "../options.ts";
import { Explorer } from "./explorer.ts";
import { Ingestion } from "./ingestion.ts";
import { buildRack } from "./layout.ts";
import type { Device } from "./model.ts";
import { reviewPolling } from "./power-manager.ts";
import { SiteState } from "./state.ts";
import { Tenancy } from "./tenancy.ts";
import { UpdateManager } from "./update-manager.ts";

/**
 * A site's state with NICo's loops, as a discrete-event simulation. It holds no timers: `advance` plays what has
 * fallen due since anyone last looked, and each step sees its own time in `now`.
 */
export class Site extends SiteState {
  readonly explorer = new Explorer(this);
  readonly ingestion = new Ingestion(this);
  readonly updateManager = new UpdateManager(this);
  readonly tenancy = new Tenancy(this);

  constructor(config: SiteConfig) {
    super(config);
    for (let number = 1; number <= config.racks; number++) buildRack(this, number);
  }

  advance(): void {
    const target = Math.max(this.now, this.config.clock.now());
    for (;;) {
      const horizon = Math.min(this.agenda.nextAt, target);
      if (this.explorer.nextStepAt <= horizon) {
        this.now = this.explorer.nextStepAt;
        this.explorer.step(horizon);
      } else if (this.agenda.nextAt <= target) {
        this.now = this.agenda.nextAt;
        this.agenda.runNext();
      } else break;
    }
    this.now = target;
  }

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
}
