import { describe, expect, it } from "vitest";
import type { SimulatorOptions } from "../../local/nico/index.ts";
import { HOLD_SOURCE } from "../../shared/inventory/components/holds.ts";
import { type ApiSite, CALLER, createApiSite } from "./site.ts";

async function imported(options: Partial<SimulatorOptions> = {}) {
  const site = createApiSite(options);
  await site.importAll();
  const [mac] = site.macs("compute");
  return { site, mac, url: `/v1/components/${mac}` };
}

const isMarked = (site: ApiSite, mac: string) =>
  site.simulator.truth().some((each) => each.mac === mac && each.healthSources.includes(HOLD_SOURCE));

describe("GET /v1/components", () => {
  it.each([1, 5, 6, 7, 100])("pages through every rack, %i at a time", async (limit) => {
    const { site } = await imported({ racks: 12 });

    const pages = [await site.get(`/v1/components?limit=${limit}`)];
    while (pages.at(-1).next) pages.push(await site.get(`/v1/components?limit=${limit}&next=${pages.at(-1).next}`));

    expect(pages.flatMap(({ items }) => items.map(({ id }) => id))).toEqual(
      site.simulator.truth().map(({ mac }) => mac),
    );
  });

  it("narrows by rack and type, and refuses an unknown one of either", async () => {
    const { site } = await imported({ racks: 2 });

    const { items } = await site.get("/v1/components?rack=r002&type=powershelf");

    expect(items.map(({ id }) => id)).toEqual(site.macs("powershelf", "r002"));
    expect((await site.get("/v1/components?rack=r003")).status).toBe(404);
    expect((await site.get("/v1/components?type=gpu")).detail).toMatch(/^type: expected one of compute/);
  });
});

describe("GET /v1/components/{ref}", () => {
  it("finds a component by its MAC in any spelling, its serial, its name and each NICo id it has had", async () => {
    const { site, mac, url } = await imported();
    const { name, serial, nicoId: first } = await site.get(`${url}?fresh=true`);
    site.simulator.setFault({ fault: "new_id", mac });
    const { nicoId: second } = await site.get(`${url}?fresh=true`);
    const bare = mac.replaceAll(":", "");

    expect(second).not.toBe(first);
    const spellings = [mac.toUpperCase().replaceAll(":", "-"), bare, bare.replace(/(.{4})(?!$)/g, "$1.")];
    for (const ref of [...spellings, name.toUpperCase(), serial, first, second]) {
      expect((await site.get(`/v1/components/${ref}`)).id, ref).toBe(mac);
    }
  });

  it("names the candidates of an ambiguous ref", async () => {
    const site = createApiSite();
    for (const [rack, mac] of [
      ["a", "0a:00:00:00:00:01"],
      ["b", "0a:00:00:00:00:02"],
    ]) {
      await site.call("PUT", `/v1/racks/${rack}`, {
        components: [{ type: "cdu", info: { name: "cdu" }, bmcs: [{ mac }] }],
      });
    }

    expect(await site.get("/v1/components/cdu")).toMatchObject({
      code: "ambiguous_ref",
      detail: '"cdu" names 2 components: 0a:00:00:00:00:01 (cdu in a), 0a:00:00:00:00:02 (cdu in b). Use the MAC.',
    });
  });

  it("gives desired and observed power, the reading's time and the pending task in one read", async () => {
    const { site, mac, url } = await imported();
    await site.startTask("r001", [mac]);
    site.simulator.setFault({ fault: "powered_off_by_hand", mac });
    await site.clock.advance(1000);
    const observedAt = new Date(site.clock.now()).toISOString();
    await site.get(`${url}?fresh=true`);

    expect(await site.get(url)).toMatchObject({
      power: { desired: "on", observed: "off", observedAt, source: "bmc", silent: null },
      pendingTask: { taskId: "task1", action: "power_on", state: "running" },
    });
  });
});

describe("?fresh=true", () => {
  it("does not pass the stored reading off as fresh when the BMC is silent", async () => {
    const { site, mac, url } = await imported();
    await site.get(`${url}?fresh=true`);
    site.simulator.setFault({ fault: "bmc_down", mac });

    expect(await site.get(`${url}?fresh=true`)).toMatchObject({
      power: { observed: "unknown", observedAt: null },
      fresh: { state: "no_answer", lastKnown: { observed: "on" } },
    });
    expect((await site.get(url)).power).toMatchObject({ observed: "on", silent: { reason: "bmc_unreachable" } });
  });

  it.each([false, true])("reads off with no supply when every shelf is off (old Core: %s)", async (active) => {
    const { site, url } = await imported();
    site.simulator.setFault({ fault: "no_refresh_rpc", active });
    for (const mac of site.macs("powershelf")) site.simulator.setFault({ fault: "powered_off_by_hand", mac });
    await site.clock.advance(1000);

    expect(await site.get(`${url}?fresh=true`)).toMatchObject({
      power: { observed: "off", source: "no_supply" },
      fresh: { state: "read" },
    });
  });

  it("does not infer no supply while a shelf cannot be read", async () => {
    const { site, url } = await imported();
    for (const mac of site.macs("powershelf")) site.simulator.setFault({ fault: "powered_off_by_hand", mac });
    site.simulator.setFault({ fault: "bmc_down", mac: site.macs("powershelf")[1] });
    await site.clock.advance(1000);

    expect((await site.get(`${url}?fresh=true`)).power.observed).toBe("unknown");
  });

  it("answers 202 with a ticket on an old Core, which gives the reading after the explorer's pass", async () => {
    const { site, mac, url } = await imported({ profile: "realistic" });
    site.simulator.setFault({ fault: "no_refresh_rpc" });
    site.simulator.setFault({ fault: "powered_off_by_hand", mac });

    const pending = await site.call("GET", `${url}?fresh=true`);
    await site.clock.advance(300_000);
    const read = await site.call("GET", `${url}?fresh=true&ticket=${pending.body.fresh.ticket}`);

    expect(pending).toMatchObject({ status: 202, body: { power: { observed: "unknown" } } });
    expect(read).toMatchObject({ status: 200, body: { power: { observed: "off" } } });
    expect(Date.parse(read.body.power.observedAt)).toBeLessThan(site.clock.now() - 1000);
  });

  it("gives up before API Gateway does", async () => {
    const { site, url } = await imported({ timings: { freshRead: 50_000 } });
    const start = site.clock.now();

    expect(await site.get(`${url}?fresh=true`)).toMatchObject({ status: 503, code: "read_too_slow" });
    expect(site.clock.now() - start).toBeLessThan(29_000);
  });
});

describe("holds", () => {
  it("record who and why, and keep tenants off until the release", async () => {
    const { site, mac, url } = await imported();

    const held = await site.call("PUT", `${url}/hold`, { reason: "RMA-7" });
    const allocatedWhileHeld = site.simulator.tryAllocate(mac);
    const released = await site.call("DELETE", `${url}/hold?reason=fixed`);

    expect(held.body.hold).toMatchObject({ reason: "RMA-7", by: CALLER, report: "placed" });
    expect(allocatedWhileHeld).toBe(false);
    expect(released.body).toMatchObject({
      hold: null,
      lastRelease: { by: CALLER, reason: "fixed", reportPending: false },
    });
    expect(site.simulator.tryAllocate(mac)).toBe(true);
    expect(await site.sweep()).toEqual({ resumed: 0, failed: 0 });
  });

  it("need a reason", async () => {
    const { site, url } = await imported();

    expect((await site.call("PUT", `${url}/hold`, { reason: " " })).body.detail).toBe("reason: must say why");
  });

  it("send nothing to NICo for a switch", async () => {
    const { site } = await imported();

    const { body } = await site.call("PUT", `/v1/components/${site.macs("nvswitch")[0]}/hold`, { reason: "x" });

    expect(body.hold.report).toBe("not_applicable");
    expect(site.simulator.calls()).toEqual([]);
  });

  it("stand while NICo is down, and the sweeper places and removes the report when it is back", async () => {
    const { site, mac, url } = await imported();
    const whileDown = async (method: string, body?: unknown) => {
      site.simulator.setFault({ fault: "nico_down" });
      const reply = await site.call(method, `${url}/hold`, body);
      await site.sweep();
      site.simulator.setFault({ fault: "nico_down", active: false });
      await site.sweep();
      return reply.body;
    };

    expect((await whileDown("PUT", { reason: "x" })).hold).toMatchObject({
      report: "pending",
      problem: expect.stringContaining("NICo"),
    });
    expect(isMarked(site, mac)).toBe(true);
    expect((await whileDown("DELETE")).lastRelease.reportPending).toBe(true);
    expect(isMarked(site, mac)).toBe(false);
  });

  it("reach a tray that is ingested later", async () => {
    const { site, mac, url } = await imported({ state: "new" });
    const { body } = await site.call("PUT", `${url}/hold`, { reason: "x" });
    const { info, bmcs } = site.manifest().components.find(({ type }) => type === "compute");
    const expected = { bmcMacAddress: mac, bmcUsername: bmcs[0].user, bmcPassword: bmcs[0].password };
    await site.clock.run(
      site.ports.nico.call("addExpectedMachine", { ...expected, chassisSerialNumber: info.serial_number }),
    );
    for (const shelf of site.macs("powershelf")) site.simulator.setFault({ fault: "powered_on_by_hand", mac: shelf });

    for (let minute = 0; minute < 3; minute++) await site.clock.advance(60_000).then(site.sweep);

    expect(body.hold).toMatchObject({ report: "pending", problem: "NICo has no machine for this tray yet" });
    expect(isMarked(site, mac)).toBe(true);
    expect((await site.get(url)).hold.report).toBe("placed");
  });

  it("follow a tray to its new NICo id", async () => {
    const { site, mac, url } = await imported();
    await site.call("PUT", `${url}/hold`, { reason: "x" });
    site.simulator.setFault({ fault: "new_id", mac });

    expect((await site.get(`${url}?fresh=true`)).hold.report).toBe("pending");
    await site.sweep();
    expect((await site.get(url)).hold.report).toBe("placed");
    expect(isMarked(site, mac)).toBe(true);
  });

  it.each([0, 10, 20, 30, 50, 70, 90])("leave NICo as the record says when changes cross, %i ms apart", async (gap) => {
    const { site, mac, url } = await imported({ profile: "realistic" });
    for (const methods of [
      ["PUT", "DELETE"],
      ["PUT", "DELETE", "PUT"],
    ]) {
      const changes = methods.map(async (method, index) => {
        await site.clock.sleep(gap * index + 1 + index);
        await site.send(method, `${url}/hold`, { reason: "x" });
      });
      await site.clock.run(Promise.all(changes));
      await site.sweep();

      expect(isMarked(site, mac)).toBe(methods.at(-1) === "PUT");
    }
  });

  it("leave no report in NICo when the held tray's rack is deleted", async () => {
    const { site, mac, url } = await imported();
    await site.call("PUT", `${url}/hold`, { reason: "x" });

    await site.call("DELETE", "/v1/racks/r001");
    await site.clock.advance(60_000).then(site.sweep);

    expect(isMarked(site, mac)).toBe(false);
    expect(site.snapshot().items).toEqual([]);
  });
});
