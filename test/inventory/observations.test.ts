import { describe, expect, it } from "vitest";
import { getComponent, listComponents } from "../../shared/inventory/components/components.ts";
import {
  recordDesiredPower,
  recordNoSupply,
  recordObservation,
} from "../../shared/inventory/components/observations.ts";
import type { Observation, PowerReading } from "../../shared/managers/observation.ts";
import { createApiSite } from "../api/site.ts";

const SILENT: PowerReading = { state: "unknown", reason: "bmc_unreachable", message: "No route" };

async function oneComponent() {
  const site = createApiSite();
  await site.importAll();
  const [component] = await listComponents(site.ports.store, "r001");
  const record = (
    observedAt: number,
    source: "bmc" | "explorer",
    power: PowerReading,
    more: Partial<Observation> = {},
  ) => {
    const seen: Observation = { id: component.id, bringUp: "ready", tenant: "none", flashing: false, power, ...more };
    return recordObservation(site.ports, component, seen, { observedAt, source });
  };
  return { site, component, record };
}

describe("recordObservation", () => {
  it("keeps a newer reading against one that arrives late", async () => {
    const { record } = await oneComponent();
    await record(2000, "bmc", { state: "off" }, { versions: { bmc: "2" }, tenant: "assigned" });

    const after = await record(1000, "bmc", { state: "on" }, { versions: { bmc: "1" } });

    expect(after).toMatchObject({
      power: { observed: "off", observedAt: 2000 },
      firmware: { bmc: "2" },
      tenant: "assigned",
    });
  });

  it("dates an explorer's report by its own stamp, and not by when it was fetched", async () => {
    const { record } = await oneComponent();
    await record(2000, "bmc", { state: "off" });

    expect((await record(9000, "explorer", { state: "on", reportedAt: 1000 })).power.observed).toBe("off");
    expect((await record(9000, "explorer", { state: "on", reportedAt: 3000 })).power).toMatchObject({
      observed: "on",
      observedAt: 3000,
    });
  });

  it("shows since when a BMC has been silent, beside its last reading, until it answers", async () => {
    const { record } = await oneComponent();
    await record(1000, "bmc", { state: "on" }, { versions: { bmc: "1" } });
    await record(2000, "bmc", SILENT);

    expect(await record(3000, "explorer", SILENT)).toMatchObject({
      power: { observed: "on", observedAt: 1000, silent: { since: 2000 } },
      firmware: { bmc: "1" },
    });
    expect((await record(4000, "explorer", { state: "on", reportedAt: 3500 })).power.silent).toBeUndefined();
  });

  it("writes nothing for a report that only repeats the record, or a read that is pending", async () => {
    const { site, record } = await oneComponent();
    await record(1000, "explorer", { state: "on", reportedAt: 900 });
    const before = site.snapshot();

    await record(301_000, "explorer", { state: "on", reportedAt: 300_000 });
    await record(302_000, "bmc", { state: "pending", ticket: "t" });

    expect(site.snapshot()).toEqual(before);
  });

  it("does not bring back a component that has been removed", async () => {
    const { site, component, record } = await oneComponent();
    await site.call("DELETE", "/v1/racks/r001");

    expect(await record(1000, "bmc", { state: "on" }, { nicoId: "ps100" })).toBeUndefined();
    expect(await getComponent(site.ports.store, "r001", component.id)).toBeUndefined();
    expect(site.snapshot().items).toEqual([]);
  });
});

describe("recordNoSupply and recordDesiredPower", () => {
  it("give way only to a newer reading, and leave each other alone", async () => {
    const { site, component, record } = await oneComponent();
    await recordDesiredPower(site.ports, component, "on");
    await recordNoSupply(site.ports, component, 2000);

    const stale = await record(3000, "explorer", { state: "on", reportedAt: 1000 });
    await record(4000, "bmc", { state: "on" });
    const late = await recordNoSupply(site.ports, component, 3500);

    expect(stale.power).toMatchObject({ desired: "on", observed: "off", source: "no_supply" });
    expect(late.power).toMatchObject({ desired: "on", observed: "on", source: "bmc" });
  });
});
