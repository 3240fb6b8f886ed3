import { type ConnectError, createClient } from "@connectrpc/connect";
import { describe, expect, it } from "vitest";
import { VirtualClock } from "../../../local/memory/index.ts";
import { NicoSimulator, type SimulatorOptions } from "../../../local/nico/index.ts";
import { forge } from "../../../shared/nico/wire.ts";

const OVERLOADED = expect.stringMatching(/^\[internal\].*database is likely overloaded/);

async function openSite(options: Partial<SimulatorOptions>) {
  const clock = new VirtualClock({ seed: 1 });
  const simulator = new NicoSimulator({ clock, profile: "realistic", racks: 4, ...options });
  const nico = createClient(forge.Forge, simulator.transport());
  const { interfaces } = await clock.run(nico.findInterfaces({}));
  const ips = interfaces.flatMap((port) => (port.interfaceType === forge.InterfaceType.BMC ? port.address : []));
  const timed = (call: Promise<unknown>, startedAt = clock.now()) =>
    call.then(
      () => clock.now() - startedAt,
      ({ message }: ConnectError) => message,
    );
  /** How long each read took, or its error. */
  const read = (count: number, apartMs = 0) =>
    clock.run(
      Promise.all(
        ips
          .slice(0, count)
          .map((ipAddress, index) =>
            clock.sleep(index * apartMs).then(() => timed(nico.refreshEndpointReport({ ipAddress }))),
          ),
      ),
    );
  return { clock, simulator, nico, ips, timed, read };
}

describe("capacity", () => {
  it("slows calls in proportion past it, and fails live reads well past it", async () => {
    const { read } = await openSite({ capacity: 2 });

    expect(await read(7)).toEqual([5000, 5000, 7500, 10_000, 12_500, 15_000, OVERLOADED]);
    expect(await read(1)).toEqual([5000]);
  });

  it("fails live reads that start together past 100, and serves as many when they are spread out", async () => {
    const { read } = await openSite({});

    expect((await read(128)).slice(99)).toEqual([5000, ...Array(28).fill(OVERLOADED)]);
    expect(await read(128, 39)).toEqual(Array(128).fill(5000));
  });

  it("only slows a power command, which may act after its deadline", async () => {
    const { clock, simulator, nico, ips, timed } = await openSite({ capacity: 1 });
    const action = forge.AdminPowerControlRequest_SystemPowerControl.ForceOff;
    const send = (ipAddress: string) =>
      timed(nico.adminPowerControl({ bmcEndpointRequest: { ipAddress }, action }, { timeoutMs: 1300 }));
    const trays = simulator.truth().filter(({ type }) => type === "compute");
    const { interfaces } = await clock.run(nico.findInterfaces({}));
    const isTray = (ip: string) =>
      interfaces.some(
        (port) => port.address[0] === ip && trays.some(({ mac }) => mac === port.macAddress.toLowerCase()),
      );

    const took = await clock.run(Promise.all(ips.filter(isTray).slice(0, 5).map(send)));
    await clock.advance(10_000);

    expect(took).toEqual([300, 600, 900, 1200, expect.stringContaining("deadline_exceeded")]);
    expect(simulator.truth().filter(({ power }) => power === "off")).toHaveLength(5);
  });

  it("is unlimited in the quick profile", async () => {
    expect(await (await openSite({ profile: "quick", timings: { explorerPass: 9999 } })).read(128)).toEqual(
      Array(128).fill(20),
    );
  });

  it.each([0, -1, Number.NaN])("cannot be %d", async (capacity) => {
    await expect(openSite({ capacity })).rejects.toThrow("capacity must be at least 1");
  });
});

describe("an explorer pass", () => {
  it("reads 30 endpoints at a time, and stores each report as its read ends", async () => {
    const { clock, nico, ips } = await openSite({ racks: 2 });
    const versions = async () =>
      (await clock.run(nico.findExploredEndpointsByIds({ endpointIds: ips }))).endpoints.map(
        ({ reportVersion }) => reportVersion,
      );
    const before = await versions();
    const renewed = [];
    for (const ms of [121_000, 5000, 5000, 5000]) {
      await clock.advance(ms);
      renewed.push((await versions()).filter((version, index) => version !== before[index]).length);
    }

    expect(renewed).toEqual([0, 30, 60, 70]);
  });

  it("keeps a live read from an endpoint that it is reading, also after a quiet month", async () => {
    const { clock, read } = await openSite({ racks: 1 });
    await clock.advance(30 * 24 * 3_600_000 + 1000);

    const busy = (await read(35)).filter((result) => String(result).includes("already in progress"));
    expect(busy).toHaveLength(30);
  });
});

it("says so when it is asked for calls that it has not kept", async () => {
  const { simulator } = await openSite({ keepsCalls: false });

  expect(simulator.service.calls).toEqual([]);
  expect(() => simulator.calls()).toThrow("keepsCalls");
});
