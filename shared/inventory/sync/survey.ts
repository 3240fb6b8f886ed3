// What a pass asks NICo, and which of its sources have failed.

import { followsSiteFirmware, type ManagedType, managedTypeSchema } from "../../hardware/types.ts";
import { ComponentError } from "../../managers/errors.ts";
import type { SitePorts } from "../../managers/site-ports.ts";
import { IMPLEMENTATIONS } from "../../managers/table.ts";
import { NicoError } from "../../nico/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { type Component, isManaged } from "../components/components.ts";
import type { Stranger } from "../drift/unexpected.ts";
import { driftSourceSchema } from "../drift/views.ts";
import type { Report } from "./apply.ts";
import type { Failures, Source } from "./status.ts";
import { findStrangeRecords, findUnknownBmcs, type Known } from "./strangers.ts";

export class Surveyor {
  readonly failures: Failures = new Map();
  /** The types of which NICo could not say whether some are being updated. */
  private readonly blind = new Set<ManagedType>();

  constructor(private readonly ports: SitePorts) {}

  async reportsOn(components: readonly Component[]): Promise<Map<string, Report>> {
    const { clock, managers } = this.ports;
    const managed = components.filter(isManaged);
    const reports = new Map<string, Report>();
    const surveyType = async (type: ManagedType): Promise<void> => {
      const targets = managed.filter((component) => component.type === type);
      if (targets.length === 0) return;
      const askedAt = clock.now();
      const firmware = followsSiteFirmware({ type }) ? { versions: {} } : undefined;
      const sightings = await this.ask(type, () => managers.get(type).surveyRecords(targets, firmware));
      for (const sighting of sightings ?? []) reports.set(sighting.seen.id, { ...sighting, askedAt });
      if (sightings?.some(({ seen }) => seen.flashingUnknown)) this.blind.add(type);
    };
    await Promise.all(managedTypeSchema.options.map(surveyType));
    return reports;
  }

  /** By source, without those that fail. `known` must cover the whole site. */
  async strangers(known: Known): Promise<Map<Source, Stranger[]>> {
    const { nico } = this.ports;
    const found = new Map<Source, Stranger[]>();
    const search = async (source: Source): Promise<void> => {
      const strangers = await this.ask(source, () =>
        source === "unknownBmcs" ? findUnknownBmcs(nico, known) : findStrangeRecords(nico, source, known),
      );
      if (strangers) found.set(source, strangers);
    };
    await Promise.all(driftSourceSchema.options.map(search));
    return found;
  }

  /** Call it last, so that an outage of the component manager raises the alarm but costs no rack its readings. */
  async checkBackends(): Promise<void> {
    for (const type of this.blind) {
      const outage = await this.ask(type, async () => IMPLEMENTATIONS[type].findOutage?.(this.ports.nico));
      if (outage === undefined) continue;
      const message = `NICo's component manager does not answer, so updates cannot be seen: ${outage}`;
      this.fail(type, new ComponentError("passing", "backend_unreachable", message));
    }
  }

  private fail(source: Source, error: unknown): void {
    if (this.failures.has(source)) return;
    const code = error instanceof NicoError || error instanceof ComponentError ? error.code : "sync_failed";
    this.failures.set(source, { code, message: messageOf(error) });
    this.ports.log.warn("A source of the sync failed", { source, code, error: messageOf(error) });
  }

  /** A source that has failed is not asked again, so that a dead link costs one deadline and not many. */
  private async ask<T>(source: Source, question: () => Promise<T>): Promise<T | undefined> {
    if (this.failures.has(source)) return undefined;
    return question().catch((error) => void this.fail(source, error));
  }
}
