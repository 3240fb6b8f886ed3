import { describe, expect, it } from "vitest";
import { compute, createNicoClient, descriptorSchema, type Expectation, ManagerRegistry } from "../../index.ts";
import { all, CORES, createSite, MINUTE, outcomes } from "./site.ts";

const TYPES = ["powershelf", "nvswitch", "compute"] as const;

describe.each(CORES)("bring-up on a %s Core", (core) => {
  it("takes a dark rack to ingested, powering each tray itself", async () => {
    const site = createSite({ core, state: "new" });
    const trays = site.macs("compute");
    for (const type of TYPES) {
      const results = await site.run(site.registry.get(type).injectExpectation(site.expectations(type)));
      expect(new Set(outcomes(results))).toEqual(new Set(["done"]));
    }
    expect(await site.run(site.trays.bringUpControl(trays))).toMatchObject(
      all(18, { error: { code: "not_discovered" } }),
    );

    await site.clock.advance(30 * MINUTE);
    expect(outcomes(await site.run(site.shelves.powerControl(site.macs("powershelf"), "power_on")))).toEqual(
      all(8, "done"),
    );
    await site.clock.advance(10 * MINUTE);
    expect(await site.run(site.trays.getBringUpStatus(trays))).toMatchObject(
      all(18, { bringUp: "discovered", tenant: "none" }),
    );
    expect(site.truth("compute")).toMatchObject(all(18, { power: "off" }));

    expect(outcomes(await site.run(site.trays.bringUpControl(trays)))).toEqual(all(18, "accepted"));
    expect(site.commands().filter(({ rpc }) => rpc === "AdminPowerControl")).toHaveLength(18);
    await site.clock.advance(60 * MINUTE);

    expect(await site.run(site.trays.getBringUpStatus(trays))).toMatchObject(all(18, { bringUp: "ready" }));
    expect(site.truth("compute")).toMatchObject(all(18, { power: "on", ingested: true }));
    expect(outcomes(await site.run(site.trays.bringUpControl(trays)))).toEqual(all(18, "unchanged"));
  });

  it.each(TYPES)("registers a %s repeatably, and names a difference without showing a password", async (type) => {
    const site = createSite({ core, state: "new" });
    const manager = site.registry.get(type);
    const expectation = site.expectations(type)[0] as Expectation;
    const withoutLogin = { ...expectation, bmcUser: undefined, bmcPassword: undefined };
    const register = (each: Expectation) => site.run(manager.register(each));

    await expect(register(withoutLogin)).rejects.toMatchObject({ code: "credentials_missing" });
    await expect(register({ ...expectation, serial: "S".repeat(33) })).rejects.toThrow("serial is longer than 32");
    expect(await site.run(Promise.all([manager.register(expectation), manager.register(expectation)]))).toEqual([
      "registered",
      "unchanged",
    ]);
    expect(await register(withoutLogin)).toBe("unchanged");

    const [result] = await site.run(
      manager.injectExpectation([{ ...expectation, serial: "OTHER", bmcPassword: "swordfish" }]),
    );
    expect(result?.error).toMatchObject({
      code: "expectation_differs",
      message: expect.stringMatching(/OTHER.*password differs/),
    });
    expect(JSON.stringify(result)).not.toContain("swordfish");
    expect(JSON.stringify(result)).not.toContain(expectation.bmcPassword);
  });

  it.each(TYPES)("shows a %s's wrong password to a poll that has no address for it", async (type) => {
    const site = createSite({ core, state: "new" });
    const manager = site.registry.get(type);
    const wrong = { ...(site.expectations(type)[0] as Expectation), bmcPassword: "swordfish" };
    const poll = () => site.run(manager.observe({ id: wrong.id }, { fresh: false }));
    await site.run(manager.register(wrong));
    expect((await poll()).bringUp).toBe("not_discovered");
    await site.run(site.shelves.injectExpectation(site.expectations("powershelf").slice(1)));
    await site.clock.advance(30 * MINUTE);
    await site.run(site.shelves.powerControl(site.macs("powershelf").slice(1), "power_on"));
    await site.clock.advance(10 * MINUTE);

    expect(await poll()).toMatchObject({ bringUp: "failed", power: { reason: "bmc_locked_out" } });
  });

  it("reads a switch's own result, which fails inside a reply that is OK", async () => {
    const site = createSite({ core, state: "new" });
    const crippled = { ...(site.expectations("nvswitch")[0] as Expectation), nvos: undefined };
    await site.run(site.shelves.injectExpectation(site.expectations("powershelf")));
    expect((await site.run(site.switches.injectExpectation([crippled])))[0]?.note).toContain("NVOS");
    await site.clock.advance(30 * MINUTE);
    await site.run(site.shelves.powerControl(site.macs("powershelf"), "power_on"));
    await site.clock.advance(30 * MINUTE);

    const presence = await site.run(site.switches.locate(crippled));
    await expect(site.run(site.switches.sendPower(presence, "on"))).rejects.toMatchObject({
      errorClass: "permanent",
      message: expect.stringContaining("NVOS"),
    });
  });
});

describe("a rack that NICo does not expect", () => {
  async function ingest(options: Parameters<typeof createSite>[0]) {
    const site = createSite({ state: "new", rackShape: { compute: 2, nvswitch: 0, powershelf: 0 }, ...options });
    const results = await site.run(site.trays.injectExpectation(site.expectations("compute")));
    await site.clock.advance(10 * MINUTE);
    await site.run(site.trays.bringUpControl(site.macs("compute")));
    await site.clock.advance(60 * MINUTE);
    return { site, results };
  }

  it("is never made, as a caller with Flow's identity alone is told", async () => {
    const { site, results } = await ingest({ core: "flat" });

    expect(results).toMatchObject(all(2, { outcome: "done", note: expect.stringContaining("adminCredentials") }));
    expect(site.truth("compute")).toMatchObject(all(2, { ingested: true }));
    expect(await site.run(site.nico.rackIds())).toEqual([]);
  });

  it("gets no hosts from a July 2026 Core with RMS, until a second identity registers it", async () => {
    const { site } = await ingest({ core: "nested", backend: "rms" });
    expect(site.truth("compute")).toMatchObject(all(2, { nicoId: null }));

    const { simulator, clock } = site;
    const nico = createNicoClient({
      transport: simulator.transport(),
      adminTransport: simulator.transport("siteAgent"),
    });
    const results = await site.run(compute.factory()({ nico, clock }).injectExpectation(site.expectations("compute")));
    await clock.advance(60 * MINUTE);

    expect(results).toMatchObject(all(2, { outcome: "unchanged", note: undefined }));
    expect(site.truth("compute")).toMatchObject(all(2, { ingested: true }));
    expect(await site.run(nico.rackIds())).toEqual(["r001"]);
  });
});

describe("the registry", () => {
  it("describes its managers, and refuses what one cannot do", () => {
    const { registry, trays } = createSite();

    expect(registry.descriptors().map((each) => descriptorSchema.parse(each).type)).toEqual([
      "compute",
      "nvswitch",
      "powershelf",
    ]);
    expect(registry.require("compute", "bring_up_control")).toBe(trays);
    const unsupported = expect.objectContaining({ errorClass: "permanent", code: "unsupported" });
    expect(() => registry.require("nvswitch", "bring_up_control")).toThrow(unsupported);
    expect(() => new ManagerRegistry([trays]).get("powershelf")).toThrow(unsupported);
  });

  it("builds a manager from a NICo client alone", () => {
    const { factory, descriptor } = compute.factorySpec("2s");

    expect(factory({ nico: createSite().nico }).descriptor).toBe(descriptor);
    expect(descriptor).toMatchObject({ implementation: "nico", requiredProviders: ["nico"] });
    for (const delay of [-1, Number.NaN, "2"]) expect(() => compute.factory(delay)).toThrow("powerDelay");
  });
});
