import { describe, expect, it } from "vitest";
import { type ClientIdentity, createCertificates } from "../../../local/nico/certificates.ts";
import { type Check, doctorViewSchema } from "../../../shared/health/doctor/views.ts";
import { createNicoClient } from "../../../shared/nico/client.ts";
import type { Json } from "../../provisioning/site.ts";
import { HOUR, SMALL_RACK, World, type WorldOptions } from "../../simulation/world.ts";

async function siteWith({
  identity = "flow",
  days = 90,
  ...options
}: WorldOptions & { identity?: ClientIdentity; days?: number } = {}) {
  const world = await World.create({ rackShape: SMALL_RACK, ...options });
  const now = world.clock.now();
  const { ca, clients } = await createCertificates({
    notBefore: new Date(now - 240 * HOUR),
    notAfter: new Date(now + days * 24 * HOUR),
  });
  await world.ports.secrets.put("nico/flow", JSON.stringify({ ca, ...clients[identity] }));
  world.ports.nico = createNicoClient({
    transport: world.simulator.transport(identity),
    adminTransport: options.flowOnly ? undefined : world.simulator.transport("admin"),
  });
  return world;
}

/** Whatever it finds, each warning and failure says what to do, and no key shows. */
async function examine(world: World): Promise<Record<string, Check>> {
  const { checks } = doctorViewSchema.parse(await world.ok("GET", "/v1/doctor"));
  for (const { status, remedy } of checks) expect(remedy !== null).toBe(status === "warning" || status === "failed");
  expect(JSON.stringify(checks)).not.toContain("BEGIN");
  expect(checks).toHaveLength(17);
  return Object.fromEntries(checks.map((check) => [check.id, check]));
}

const notOk = (checks: Record<string, Check>) =>
  Object.fromEntries(Object.values(checks).flatMap(({ id, status }) => (status === "ok" ? [] : [[id, status]])));

const skipped = (...ids: string[]) => Object.fromEntries(ids.map((id) => [id, "skipped"]));
const OF_HARDWARE = skipped(
  ...["core_generation", "tray_firmware", "switch_backend", "shelf_backend"],
  ...["device_creation", "nico_racks", "leak_detection"],
);
const BEHIND_THE_PERMISSIONS = { ...OF_HARDWARE, ...skipped("admin_identity", "refresh_rpc") };
const BEHIND_THE_ROUTE = {
  ...BEHIND_THE_PERMISSIONS,
  ...skipped("nico_permissions", "update_limit", "auto_update", "update_interval", "update_exclusions"),
};

/** Changes what one RPC answers, for the settings that the simulator does not have. */
function altering(world: World, rpc: string, alter: (reply: Json) => void) {
  const direct = world.simulator.transport("admin");
  const unary: typeof direct.unary = async (method, ...rest) => {
    const reply = await direct.unary(method, ...rest);
    if (method.name === rpc) alter(reply.message);
    return reply;
  };
  world.ports.nico = createNicoClient({ transport: { ...direct, unary } });
}

describe("GET /v1/doctor", () => {
  it.each(["flat", "nested"] as const)("passes a sound %s Core, and changes nothing", async (core) => {
    const world = await siteWith({ core });
    const state = () => [world.truth(), world.memory.store.items, world.memory.bus.events.length];
    const [before, earlier] = [state(), world.simulator.calls().length];

    const checks = await examine(world);

    expect(notOk(checks)).toEqual({});
    expect(checks.core_generation?.message).toContain(core);
    expect(checks.update_limit?.message).toContain("10 hosts");
    expect(state()).toEqual(before);
    const calls = world.simulator.calls().slice(earlier);
    expect(calls.filter(({ rpc }) => !/^(Version|Find|Get|List|Determine)/.test(rpc))).toMatchObject([
      { rpc: "RefreshEndpointReport", macs: [], outcome: expect.not.stringMatching(/^ok$/) },
    ]);
    expect(calls.filter(({ reachedBmc }) => reachedBmc)).toEqual([]);
  });

  it.each([
    ["nico_down", { nico_route: "failed", ...BEHIND_THE_ROUTE }],
    ["no_refresh_rpc", { refresh_rpc: "warning" }],
    ["site_auto_update", { auto_update: "warning" }],
    ["no_component_manager", { switch_backend: "warning", shelf_backend: "warning" }],
    ["no_switch_bundles", { switch_backend: "warning" }],
    ["component_manager_down", { switch_backend: "failed", shelf_backend: "failed" }],
  ] as const)("finds %s", async (fault, expected) => {
    const world = await siteWith();
    world.fault(fault);

    expect(notOk(await examine(world))).toEqual(expected);
  });

  it.each([
    ["nsm", "flat", /^NSM/, /^PSM/],
    ["rms", "flat", /^RMS/, /^RMS/],
    ["rms", "nested", /^RMS/, /^RMS/],
  ] as const)("names the backend %s of a %s Core", async (backend, core, ofSwitches, ofShelves) => {
    const checks = await examine(await siteWith({ backend, core }));

    expect(notOk(checks)).toEqual({});
    expect(checks.switch_backend?.message).toMatch(ofSwitches);
    expect(checks.shelf_backend?.message).toMatch(ofShelves);
  });

  it.each([
    [{ flowOnly: true }, "admin_identity", "nico/admin"],
    [{ updateSlots: 0 }, "update_limit", "max_concurrent_machine_updates"],
    [{ timings: { updatePass: HOUR } }, "update_interval", "machine_update_run_interval"],
    [{ hardwareHealthReports: "disabled" }, "leak_detection", "hardware_health_reports"],
  ] as const)("names the setting behind %j", async (options, id, setting) => {
    const checks = await examine(await siteWith(options));

    expect(notOk(checks)).toEqual({ [id]: "warning" });
    expect(checks[id]?.remedy).toContain(setting);
  });

  it("names the settings that keep switches and shelves from being created", async () => {
    const world = await siteWith({ state: "new", createsSwitchesAndShelves: false });
    await world.run({ action: "ingest", target: { all: true } });
    world.fault("powered_on_by_hand", world.mac("powershelf"));
    await world.clock.advance(HOUR);

    expect((await examine(world)).device_creation?.remedy).toMatch(/create_switches and .*create_power_shelves/);
  });

  it.each<[string, (reply: Json) => unknown, string, string]>([
    ["Version", (reply) => reply.runtimeConfig.hostDisableAutoupdate.push("a"), "update_exclusions", "host_disable"],
    ["GetDesiredFirmwareVersions", (reply) => reply.entries.splice(0), "tray_firmware", "host_models"],
    ["FindRackIds", (reply) => reply.rackIds.splice(0), "nico_racks", "rack_profiles"],
    [
      "FindMachinesByIds",
      (reply) => reply.machines.map((host: Json) => Object.assign(host, { healthSources: [], health: undefined })),
      "leak_detection",
      "collectors.leak_detector",
    ],
    [
      "GetComponentFirmwareStatus",
      ({ statuses }) =>
        statuses.length === 0 &&
        statuses.push({ state: 0, result: { componentId: "", status: 2, error: "NVOS credentials unavailable" } }),
      "switch_backend",
      "NVOS MACs and login",
    ],
  ])("names the setting behind an answer to %s", async (rpc, alter, id, setting) => {
    const world = await siteWith();
    altering(world, rpc, (reply) => {
      alter(reply);
      for (const { result } of reply.statuses ?? [])
        result.componentId ||= world.truth({ type: "nvswitch" })[0]?.nicoId;
    });
    const checks = await examine(world);

    expect(notOk(checks)).toEqual({ [id]: "warning" });
    expect(checks[id]?.remedy).toContain(setting);
  });

  it.each([
    [3, "warning"],
    [-1, "failed"],
  ])("judges a certificate with %i days left", async (days, status) => {
    expect(notOk(await examine(await siteWith({ days })))).toEqual({ certificate_expiry: status });
  });

  it("names the calls that the wrong identity is denied, and does not blame the Core", async () => {
    const checks = await examine(await siteWith({ identity: "siteAgent" }));

    expect(notOk(checks)).toEqual({ certificate: "warning", nico_permissions: "failed", ...BEHIND_THE_PERMISSIONS });
    expect(checks.nico_permissions?.message).toContain("FindSwitchIds");
    expect(checks.nico_permissions?.message).not.toContain("FindMachineIds");
  });

  it("does not take an answer to Version for an accepted certificate", async () => {
    const world = await siteWith();
    world.ports.nico = createNicoClient({ transport: world.simulator.transport("anonymous") });

    expect(notOk(await examine(world))).toEqual({
      nico_permissions: "failed",
      ...BEHIND_THE_PERMISSIONS,
    });
  });

  it("does not guess the generation of a Core with no machine", async () => {
    expect(notOk(await examine(await siteWith({ state: "new" })))).toEqual(OF_HARDWARE);
  });

  it.each(["not json", '{"ca":"x"}'])("says what is wrong with the secret %s", async (secret) => {
    const world = await siteWith();
    await world.ports.secrets.put("nico/flow", secret);

    expect((await examine(world)).certificate).toMatchObject({
      status: "failed",
      message: expect.stringContaining("nico/flow"),
    });
  });
});
