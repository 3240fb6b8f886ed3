// Latched hardware that is mistyped, silent, slow or pulled out.
import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../simulation/world.ts";
import { leakSite } from "./site.ts";

const refusal = (status: number, words: string) => ({ status, body: { detail: expect.stringContaining(words) } });
const alarms = ({ memory }: Awaited<ReturnType<typeof leakSite>>) =>
  memory.log.metrics.filter(({ name }) => name === "LeakShutdownsOverdue").length;

describe("an import under a latch", () => {
  it.each([0, 1])("takes another MAC for tray %i only when told that it was replaced", async (index) => {
    const { world, trays, leak, watch, off } = await leakSite();
    const mac = trays[index] as string;
    await leak(trays[1]);
    const text = JSON.stringify(world.simulator.manifest("r001"));
    const mistyped = JSON.parse(text.replace(new RegExp(mac, "i"), "0a:00:99:00:00:01"));

    for (const query of ["", "?dryRun=true", `?replaceLatched=${trays[3]}`])
      expect(await world.api("PUT", `/v1/racks/r001${query}`, mistyped)).toMatchObject(
        refusal(409, "--replace-latched"),
      );
    world.fault("powered_on_by_hand", mac);
    await watch(2 * MINUTE);

    expect(off()).toEqual(trays.slice(0, 2));
    await world.ok("PUT", `/v1/racks/r001?replaceLatched=${mac.toUpperCase()}`, mistyped);
  });

  it("cannot make the wet tray a type that nothing keeps off", async () => {
    const { world, trays, leak } = await leakSite();
    await leak(trays[0]);
    const manifest = world.simulator.manifest("r001");
    const components = manifest.components.map((each) =>
      JSON.stringify(each).toLowerCase().includes(trays[0]) ? { ...each, type: "cdu" } : each,
    );
    expect(await world.api("PUT", "/v1/racks/r001", { ...manifest, components })).toMatchObject(refusal(409, "latch"));
  });
});

describe("a latched component that was seen off", () => {
  it.each([
    ["bmc_down", false, "BMC"],
    ["bmc_down", true, "BMC"],
    ["bmc_locked_out", false, "login"],
    ["nico_down", false, "NICo"],
  ] as const)("raises the alarm after %s (old Core: %s), until it is read again", async (fault, isOld, words) => {
    const site = await leakSite();
    const { world, trays, leak, watch, leaks } = site;
    world.fault("no_refresh_rpc", undefined, isOld);
    await leak(trays[0]);
    await watch(6 * MINUTE);
    const [before, mac] = [alarms(site), fault === "nico_down" ? undefined : trays[0]];
    expect((await leaks()).items).toMatchObject([{ notOff: [], seenOffAt: expect.any(String) }]);

    world.fault(fault, mac);
    await watch(6 * MINUTE);
    expect(alarms(site)).toBeGreaterThan(before);
    const problem = expect.stringMatching(new RegExp(`^Last seen off at .*${words}`));
    expect((await leaks()).items).toMatchObject([{ notOff: [{ id: trays[0], problem }], seenOffAt: null }]);

    world.fault(fault, mac, false);
    await watch(6 * MINUTE);
    expect((await leaks()).items[0].notOff).toEqual([]);
  });

  it("raises none when its silence comes from the shelves going off", async () => {
    const site = await leakSite();
    await site.leak(site.trays[0]);
    for (const { mac } of site.world.truth({ type: "powershelf" })) site.world.fault("powered_off_by_hand", mac);
    await site.watch(15 * MINUTE);
    expect(alarms(site)).toBe(0);
  });
});

it("blames a BMC that hangs during a shutdown, and not NICo", async () => {
  const { world, trays, leak, watch, operations, leaks } = await leakSite({
    timings: { bmcCommand: 10 * MINUTE, freshRead: 10 * MINUTE },
  });
  await leak(trays[0]);
  expect((await leaks()).items[0].notOff).toMatchObject([{ problem: expect.stringMatching(/^The BMC/) }]);
  await watch(6 * MINUTE);
  const [{ id }] = await operations();
  expect(await world.results(id)).toMatchObject([{ error: { code: "bmc_unreachable" } }]);
});

describe("a wet tray that is pulled out", () => {
  async function pulled(...indexes: number[]) {
    const site = await leakSite();
    const macs = indexes.map((index) => site.trays[index] as string);
    for (const mac of macs) await site.leak(mac);
    for (const mac of macs) site.world.fault("bmc_down", mac);
    const remove = async (ref: string, query = "") => {
      const reply = site.world.request("DELETE", `/v1/admin/leaks/${ref}?reason=Pulled&removed=true${query}`);
      await site.watch(MINUTE);
      return reply;
    };
    return { ...site, remove };
  }

  it("is recorded as removed, which lets the dry trays come on", async () => {
    const { world, trays, clear, remove, watch, leaks, off } = await pulled(2);
    expect(await clear(trays[2])).toMatchObject(refusal(409, "--removed"));
    expect((await remove(trays[2], "&dryRun=true")).status).toBe(200);
    expect((await clear(trays[2])).status).toBe(409);

    expect((await remove(trays[2])).body).toMatchObject({ cleared: [{ basis: "gone", removed: true }] });
    const { state } = await world.run({ action: "power_on", target: { racks: ["r001"] } });
    await watch(10 * MINUTE);

    expect([state, off()]).toEqual(["succeeded", [trays[2]]]);
    expect(await leaks()).toMatchObject({ items: [], alerts: [] });
    expect((await world.ok("GET", `/v1/components/${trays[2]}`)).hold.reason).toContain("Pulled");
  });

  it("is not, while its BMC answers or a whole rack is named", async () => {
    const { world, trays, remove } = await pulled(2);
    expect(await remove("r001")).toMatchObject(refusal(400, "component"));
    world.fault("bmc_down", trays[2], false);
    expect(await remove(trays[2])).toMatchObject(refusal(409, "still answers"));
  });

  it("latches again when it comes back wet", async () => {
    const { world, trays, remove, watch, leaks } = await pulled(2);
    await remove(trays[2]);
    world.fault("bmc_down", trays[2], false);
    await watch(5 * MINUTE);
    expect((await leaks()).items).toMatchObject([{ component: trays[2] }]);
  });

  it("no longer counts towards NICo's alert for the rack", async () => {
    const { trays, remove, clear, watch, leaks } = await pulled(0, 1);
    await remove(trays[0]);
    expect((await clear("r001")).status).toBe(409);
    await remove(trays[1]);
    expect((await clear("r001")).body).toMatchObject({ remaining: [] });
    await watch(30 * SECOND);
    expect((await leaks()).items).toEqual([]);
  });
});
