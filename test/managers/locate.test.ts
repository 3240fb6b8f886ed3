import { describe, expect, it } from "vitest";
import type { ComponentTarget } from "../../index.ts";
import { trayPresence } from "../../shared/managers/compute/machine-state.ts";
import { CORES, createSite, MINUTE } from "./site.ts";

const TYPES = ["compute", "nvswitch", "powershelf"] as const;
const SITE_WIDE = /^GetAllExpected/;

describe.each(CORES)("finding components on a %s Core", (core) => {
  it.each(TYPES)("never follows a %s's hints to another device", async (type) => {
    const site = createSite({ core });
    const manager = site.registry.get(type);
    const [mine, other] = await site.run(manager.locateAll(site.macs(type).map((id) => ({ id }))));
    const wrongHints = [
      { nicoId: other?.nicoId, bmcIp: other?.bmcIp },
      { nicoId: "not an id", bmcIp: "not an address" },
      { bmcIp: "192.0.2.1" },
    ];

    expect(mine?.nicoId).toBe(site.truth(type)[0]?.nicoId);
    for (const hints of wrongHints) {
      expect(await site.run(manager.locate({ id: site.mac(type), ...hints }))).toEqual(mine);
      const absent = await site.run(manager.observe({ id: "02:00:00:00:99:99", ...hints }, { fresh: true }));
      expect([absent.nicoId, absent.bmcIp, absent.power.state]).toEqual([undefined, undefined, "unknown"]);
    }
  });

  it.each(TYPES)("finds a %s again after its id changes, in few calls", async (type) => {
    const site = createSite({ core });
    const manager = site.registry.get(type);
    const old = await site.run(manager.locate({ id: site.mac(type) }));
    site.fault("new_id", old.id);

    const { result, rpcs } = await site.traced(() => manager.locate(old));

    expect(result.nicoId).not.toBe(old.nicoId);
    expect(result.nicoId).toBe(site.truthOf(old.id)?.nicoId);
    const needsList = core === "flat" && type === "nvswitch";
    expect(rpcs.filter((rpc) => SITE_WIDE.test(rpc))).toEqual(needsList ? ["GetAllExpectedSwitchesLinked"] : []);
  });

  it("locates a tray in one call with good hints, or when NICo has not found it", async () => {
    const site = createSite({ core });
    const hinted = await site.run(site.trays.locate({ id: site.mac("compute") }));

    expect((await site.traced(() => site.trays.locate(hinted))).rpcs).toEqual(["FindMachinesByIds"]);
    await site.run(site.trays.observe({ id: "02:00:00:00:99:98" }, { fresh: false }));
    expect(await site.traced(() => site.trays.observe({ id: "02:00:00:00:99:99" }, { fresh: true }))).toMatchObject({
      result: { bringUp: "not_discovered", tenant: "none" },
      rpcs: ["DetermineMachineIngestionState"],
    });
  });

  it.each([true, false])(
    "sees the tenant of a machine with no expected record (interfaces name it: %s)",
    async (named) => {
      const site = createSite({ core });
      const targets = site.macs("compute").map((id) => ({ id }));
      site.fault("tenant", site.mac("compute"));
      const interfaces = site.nico.interfaces.bind(site.nico);
      site.nico.linkedMachines = async () => [];
      if (!named)
        site.nico.interfaces = async () => (await interfaces()).map((port) => ({ ...port, machineId: undefined }));

      expect((await site.run(site.trays.locate({ id: site.mac("compute") }))).tenant).toBe("assigned");
      const found = await site.run(site.trays.locateAll(targets));
      expect(found.map(({ nicoId }) => nicoId)).toEqual(site.truth("compute").map(({ nicoId }) => nicoId));
    },
  );

  it("sends nothing to a switch that is named as a tray", async () => {
    const site = createSite({ core });

    expect(await site.run(site.trays.powerControl([site.mac("nvswitch")], "force_power_off"))).toMatchObject([
      { outcome: "failed" },
    ]);
    expect(site.commands()).toEqual([]);
  });

  it("reports a second read of one BMC as busy, and a locked-out BMC by name", async () => {
    const site = createSite({ core });
    const read = () => site.trays.observe({ id: site.mac("compute") }, { fresh: true });

    expect(await site.run(Promise.allSettled([read(), read()]))).toMatchObject([
      { value: { power: { state: "on" } } },
      { reason: { name: "ComponentError", errorClass: "passing", code: "read_busy" } },
    ]);
    site.fault("bmc_locked_out", site.mac("compute"));
    expect((await site.run(read())).power).toMatchObject({ state: "unknown", reason: "bmc_locked_out" });
  });

  it("gives a ticket on an older Core, and answers it only from a newer report", async () => {
    const site = createSite({ core });
    const id = site.mac("compute");
    site.fault("no_refresh_rpc");
    site.fault("powered_off_by_hand", id);
    const read = async (ticket?: string) => (await site.run(site.trays.observe({ id }, { fresh: true, ticket }))).power;

    const first = await read();
    const ticket = first.state === "pending" ? first.ticket : undefined;
    expect(await read(ticket)).toEqual({ state: "pending", ticket });
    await site.clock.advance(3 * MINUTE);
    expect((await read(ticket)).state).toBe("off");
  });
});

it("surveys 17,500 components in under 600 calls, with or without hints, and reads no BMC", async () => {
  const site = createSite({ racks: 500 });
  const sweep = async (targets: ComponentTarget[][]) => {
    const seen = [];
    for (const [index, type] of TYPES.entries()) {
      const ofType = targets[index] ?? [];
      const found = [];
      for (let from = 0; from < ofType.length; from += 500) {
        found.push(...(await site.registry.get(type).survey(ofType.slice(from, from + 500), { versions: {} })));
      }
      seen.push(found);
    }
    return seen;
  };

  const cold = await site.traced(() => sweep(TYPES.map((type) => site.macs(type).map((id) => ({ id })))));
  const warm = await site.traced(() => sweep(cold.result));

  for (const { result, rpcs } of [cold, warm]) {
    expect(result.flat().filter(({ power, nicoId }) => nicoId && power.state === "on")).toHaveLength(17_500);
    expect(rpcs.length).toBeLessThan(600);
    expect(rpcs.filter((rpc) => /Refresh|ReExplore/.test(rpc))).toEqual([]);
  }
});

it.each([
  ["Ready", "host", "ready", "none", false],
  ["Ready", "predicted", "ingesting", "none", false],
  ["Ready", "dpu", "failed", "unknown", false],
  ["Assigned/Ready", "host", "ready", "assigned", false],
  ["StartAssignmentCycle", "host", "ready", "assigned", false],
  ["Assigned/HostReprovision { reprovision_state: WaitingForUpload }", "host", "ready", "assigned", true],
  ["HostReprovisioning/FailedFirmwareUpgrade { firmware_type: Bmc }", "host", "ready", "none", false],
  ["MachineValidation { machine_validation: RebootHost }", "host", "ingesting", "none", false],
  ["Failed/Discovery", "host", "failed", "none", false],
  ["SomethingNew/Ready", "host", "ingesting", "unknown", false],
  ["", "host", "ingesting", "unknown", false],
] as const)("classifies the state %j of a %s", (state, kind, bringUp, tenant, flashing) => {
  const record = { id: "m", kind, state, healthSources: [], updateComplete: false };
  expect(trayPresence({ mac: "mac", record })).toMatchObject({ bringUp, tenant, flashing });
});
