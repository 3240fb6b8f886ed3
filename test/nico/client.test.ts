import { inspect } from "node:util";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { describe, expect, it } from "vitest";
import { createNicoClient } from "../../shared/nico/client.ts";
import { classifyError } from "../../shared/nico/errors.ts";
import { CORES, createSite } from "../managers/site.ts";

describe.each(CORES)("the client on a %s Core", (core) => {
  it("splits lists at NICo's limit, and never sends an id that would fail the call", async () => {
    const site = createSite({ core, racks: 6 });
    const ids = await site.run(site.nico.machineIds());

    const { result, rpcs } = await site.traced(() => site.nico.machines([...ids, ...ids, "nonsense"]));

    expect(result).toHaveLength(108);
    expect(rpcs).toHaveLength(2);
    expect((await site.traced(() => site.nico.desiredPower([]))).rpcs).toEqual([]);
  });

  it("reads the same machine from either generation", async () => {
    const site = createSite({ core });
    const [tray] = site.truth("compute");
    const id = tray?.nicoId ?? "";
    await site.run(site.nico.call("machineSetAutoUpdate", { machineId: { id }, action: 1 }));

    expect(await site.run(site.nico.machines([id]))).toMatchObject([
      {
        id,
        kind: "host",
        bmcMac: tray?.mac,
        rackId: "r001",
        autoUpdate: false,
        health: { alerts: [] },
        discoveryInfo: { cpuInfo: [{}] },
      },
    ]);
  });

  it("lists what inventory and a leak watch need", async () => {
    const { nico, run, fault, truth } = createSite({ core });
    const [leaking] = truth("compute");
    fault("leak", leaking?.mac);

    expect(await run(nico.machineIds({ onlyWithHealthAlert: "hardware-health.tray-leak-detection" }))).toEqual([
      leaking?.nicoId,
    ]);
    expect(await run(nico.switchIds().then((ids) => nico.switches(ids)))).toHaveLength(9);
    expect(await run(nico.shelfIds().then((ids) => nico.shelves(ids)))).toHaveLength(8);
    expect(await run(nico.rackIds().then((ids) => nico.racks(ids)))).toMatchObject([{ id: "r001" }]);
    expect((await run(nico.version())).config?.maxConcurrentMachineUpdates).toBe(10);
  });
});

it("learns a limit that the site has lowered", async () => {
  const site = createSite();
  const inner = site.simulator.transport();
  const sizes: number[] = [];
  const unary: Transport["unary"] = (...call) => {
    const { length } = (call[4] as { machineIds: unknown[] }).machineIds;
    sizes.push(length);
    if (length > 7) throw new ConnectError("No more than 7 IDs can be accepted", Code.InvalidArgument);
    return inner.unary(...call);
  };
  const nico = createNicoClient({ transport: { ...inner, unary } });

  expect(await site.run(nico.machines(site.truth("compute").map(({ nicoId }) => nicoId ?? "")))).toHaveLength(18);
  expect(sizes).toEqual([18, 7, 7, 4]);
});

it("gives every call a deadline, and a BMC read its own", async () => {
  const site = createSite();
  const { nicoId, bmcIp = "" } = await site.run(site.trays.locate({ id: site.mac("compute") }));
  const within = (freshRead: number) =>
    createNicoClient({ transport: site.simulator.transport(), timeouts: { nicoCall: 100, freshRead } });

  expect((await site.run(within(6_000).refreshEndpoint(bmcIp))).power).toBe("on");
  await expect(site.run(within(1_000).refreshEndpoint(bmcIp))).rejects.toMatchObject({ errorClass: "passing" });
  await expect(site.run(within(6_000).call("adminPowerControl", { machineId: nicoId }))).rejects.toMatchObject({
    errorClass: "unknown",
    code: "nico_unreachable",
  });
});

it.each([
  ["AdminPowerControl", Code.Unavailable, "connect ECONNREFUSED 127.0.0.1:1079", "passing", "nico_unreachable"],
  ["AdminPowerControl", Code.Unavailable, "read ETIMEDOUT", "unknown", "nico_unreachable"],
  ["AdminPowerControl", Code.Aborted, "read ECONNRESET", "unknown", "nico_unreachable"],
  ["AdminPowerControl", Code.InvalidArgument, "protocol error: incomplete envelope", "unknown", "nico_unreachable"],
  ["AdminPowerControl", Code.Internal, "Redfish: HTTP 500 Internal Server Error", "unknown", "bmc_error"],
  ["AdminPowerControl", Code.Internal, "error sending request to 10.0.0.1:400", "unknown", "bmc_error"],
  ["AdminPowerControl", Code.Internal, "Redfish: HTTP 400 Bad Request", "permanent", "power_rejected"],
  ["AdminPowerControl", Code.Internal, "BMC IP is missing", "permanent", "nico_rejected"],
  ["ComponentPowerControl", Code.Unavailable, "the backend is away", "unknown", "nico_unreachable"],
  ["ComponentPowerControl", Code.Unavailable, "tcp connect error", "unknown", "nico_error"],
  ["AddExpectedSwitch", Code.Internal, "Database Error: value too long", "permanent", "nico_rejected"],
  ["AddExpectedSwitch", Code.Internal, "Database Error: pool timed out", "unknown", "nico_error"],
  ["FindMachineIds", Code.Internal, "Database Error: pool timed out", "passing", "nico_error"],
  ["FindMachineIds", Code.Aborted, "read ECONNRESET", "passing", "nico_unreachable"],
  ["FindMachineIds", Code.PermissionDenied, "HTTP 403", "permanent", "nico_denied"],
])("classes %s failing with %i %j as %s", (rpc, status, message, errorClass, code) => {
  expect(classifyError(rpc, new ConnectError(message, status))).toMatchObject({ errorClass, code });
});

it("strikes passwords from an error that quotes them", () => {
  const request = { bmcPassword: 'hun"ter2', nvosPassword: "swordfish" };
  const quoted = new ConnectError(`Failing row contains (hun"ter2), ${JSON.stringify(request)}`, Code.Internal);

  expect(inspect(classifyError("AddExpectedSwitch", quoted, request))).not.toMatch(/ter2|swordfish/);
});
