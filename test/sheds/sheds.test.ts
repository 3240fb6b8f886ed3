import { describe, expect, test } from "vitest";
import { feedWorld, RACK_KW } from "../operations/feed-world.ts";
import { HOUR, MINUTE, SECOND } from "../simulation/world.ts";

const SHEDS = "/v1/admin/sheds";
const FULL = 3 * RACK_KW;
const to = (toKw: number, more = {}) => ({ feed: "hall", toKw, reason: "grid event", ...more });
const override = { reason: "fire" };

async function shedWorld(options: Parameters<typeof feedWorld>[0] = {}) {
  const world = await feedWorld(options);
  await world.setFeed({ limitKw: 100 });
  const settled = (id: string) =>
    world.until(async () => {
      const shed = await world.ok("GET", `/v1/sheds/${id}`);
      return shed.state !== "shedding" && shed;
    });
  return Object.assign(world, {
    settled,
    shed: async (body: object) => settled((await world.ok("POST", SHEDS, body)).id),
    offIn: () => world.truth({ power: "off" }).map(({ rack, type }) => `${rack} ${type}`),
  });
}

describe("a shed", () => {
  test("lowers the limit, forces off the least that it must by shedOrder, and a lift restores exactly that", async () => {
    const world = await shedWorld({ manifest: (rack) => ({ shedOrder: { r002: -1, r001: 5 }[rack] }) });
    const alreadyOff = world.mac("compute", 0, "r002");
    await world.run({ action: "force_power_off", target: { components: [alreadyOff] } });
    const preview = await world.ok("POST", SHEDS, to(42, { dryRun: true }));
    expect(preview).toMatchObject({ beforeKw: 61, afterKw: 41.5, racks: 2, components: 3, tenants: 0 });
    expect((await world.feed()).limitKw).toBe(100);

    const { status, body } = await world.api("POST", SHEDS, to(42));
    expect([status, (await world.operation(body.operationId)).priority]).toEqual([202, "urgent"]);
    expect(await world.settled(body.id)).toMatchObject({ state: "reached", leftKw: 0, operations: [body.operationId] });
    expect(world.offIn()).toEqual(["r002 compute", "r002 compute", "r002 compute", "r003 compute"]);
    expect(await world.feed()).toMatchObject({ limitKw: 42, ownLimitKw: 100, committedKw: 41.5, sheds: [body.id] });
    expect((await world.run({ action: "power_on", target: { racks: ["r003"] } })).racks.refused).toBe(1);
    expect((await world.api("DELETE", "/v1/admin/feeds/hall")).status).toBe(409);

    const lifted = await world.ok("DELETE", `${SHEDS}/${body.id}?restore=true`);
    expect((await world.finished(lifted.operationId)).counts.done).toBe(3);
    expect(world.truth({ power: "off" }).map(({ mac }) => mac)).toEqual([alreadyOff]);
    expect(await world.feed()).toMatchObject({ limitKw: 100, committedKw: 61, sheds: [] });
    expect((await world.ok("DELETE", `${SHEDS}/${body.id}?restore=true`)).operationId).toBe(lifted.operationId);
    expect(world.events("Load Shed State Changed").map(({ state }) => state)).toEqual([
      "shedding",
      "shedding",
      "reached",
      "lifted",
    ]);
  });

  test("spares tenants and their switches, names what it can reach, and takes them last with an override", async () => {
    const world = await shedWorld();
    const occupied = world.mac("compute");
    world.fault("tenant", occupied);
    const { status, body } = await world.api("POST", SHEDS, to(5));
    expect([status, body.detail]).toEqual([
      409,
      expect.stringMatching(/The least that can is 9.5 kW: 9.5 kW serves tenants/),
    ]);
    expect([world.powerCalls(), (await world.feed()).limitKw, (await world.ok("GET", "/v1/sheds")).items]).toEqual([
      [],
      100,
      [],
    ]);

    const spared = await world.shed(to(9.5, { override }));
    expect([world.trueKw(), (await world.operation(spared.operationId)).override]).toEqual([9.5, null]);
    await world.shed(to(3, { override }));
    expect([world.trueKw(), world.truth({ mac: occupied })[0].power]).toEqual([3, "off"]);
  });

  test("goes round a firmware update and a hold", async () => {
    const world = await shedWorld();
    await world.ok("PUT", `/v1/components/${world.mac("compute", 0, "r002")}/hold`, { reason: "RMA" });
    const update = await world.submit({ action: "firmware_update", target: { racks: ["r001"] } });
    await world.until(() => world.truth({ flashing: true }).length > 0, HOUR);
    const startedAt = world.clock.now();
    await world.shed(to(FULL - 19.5));

    expect(world.offIn()).toEqual(["r002 compute", "r002 compute", "r003 compute"]);
    expect(world.clock.now() - startedAt).toBeLessThan(MINUTE);
    expect((await world.operation(update.id)).state).toBe("running");
  });

  test("switches nothing off for power-ons that are still to come, and stops those", async () => {
    const world = await shedWorld();
    const dark = { racks: ["r002", "r003"] };
    await world.run({ action: "force_power_off", target: dark });
    for (const { mac } of world.truth({ rack: "r001", type: "compute" })) world.fault("tenant", mac);
    await world.setFeed({ limitKw: 100, rampKwPerMinute: 3 });
    const powerOn = await world.submit({ action: "power_on", target: dark });
    await world.clock.advance(30 * SECOND);

    const shed = await world.ok("POST", SHEDS, to(48, { override }));
    expect((await world.finished(powerOn.id)).racks).toMatchObject({ refused: 1 });
    await world.sweep();
    expect(await world.settled(shed.id)).toMatchObject({ state: "reached", operations: [] });
    expect(world.truth({ rack: "r001", power: "off" })).toEqual([]);
  });

  test("picks another for a tray that does not go off", async () => {
    const world = await shedWorld();
    const [first] = (await world.ok("POST", SHEDS, to(FULL - 1, { dryRun: true }))).switchesOff;
    world.fault("ignores_power", first.component);
    expect(await world.shed(to(FULL - 1))).toMatchObject({ state: "reached", operations: { length: 2 } });
    expect(world.trueKw()).toBe(FULL - 6.5);
  });

  test("that is lifted at once is cancelled, and its restore leaves everything on", async () => {
    const world = await shedWorld();
    const shed = await world.ok("POST", SHEDS, to(0));
    await world.until(() => world.powerCalls().length > 0);
    const { operationId } = await world.ok("DELETE", `${SHEDS}/${shed.id}?restore=true`);
    await world.finished(operationId);
    await world.clock.advance(MINUTE);
    expect([(await world.operation(shed.operationId)).state, world.trueKw()]).toEqual(["cancelled", FULL]);
  });

  test("with nothing to switch off only lowers the limit, is made once for one key, and is deleted with history", async () => {
    const world = await shedWorld();
    const post = (toKw: number) => world.api("POST", SHEDS, to(toKw), { "idempotency-key": "k" });
    const { body } = await post(80);
    expect(body).toMatchObject({ state: "reached", operationId: null });
    expect([(await post(80)).body.id, (await post(70)).status]).toEqual([body.id, 409]);
    await world.setFeed({ limitKw: 90 });
    expect((await world.feed()).limitKw).toBe(80);

    expect(await world.ok("DELETE", `${SHEDS}/${body.id}`)).toMatchObject({ state: "lifted", operationId: null });
    await world.clock.advance(91 * 24 * HOUR);
    await world.sweep();
    expect([(await world.api("GET", `/v1/sheds/${body.id}`)).status, (await world.feed()).limitKw]).toEqual([404, 90]);
  });
});

describe("a shed by event", () => {
  test("sheds what it can, says what is left, and goes on when the tenant has gone", async () => {
    const world = await shedWorld();
    world.fault("tenant", world.mac("compute"));
    world.cloud.putEvent("Load Shed Requested", to(0));
    await world.clock.advance(5 * SECOND);
    const [{ id }] = (await world.ok("GET", "/v1/sheds")).items;
    await world.settled(id);
    expect(world.events("Load Shed State Changed").at(-1)).toMatchObject({
      state: "short",
      leftKw: 9.5,
      message: expect.stringContaining("tenants"),
    });
    expect(world.memory.log.metrics.some(({ name }) => name === "ShedsShort")).toBe(true);

    world.fault("tenant", world.mac("compute"), false);
    await world.clock.advance(HOUR);
    await world.sweep();
    expect([(await world.settled(id)).state, world.trueKw()]).toEqual(["reached", 0]);
  });

  test.each([
    [to(0, { override }), /override: unknown field/],
    [to(0, { feed: "other" }), /no feed "other"/],
    [to(-1), /toKw/],
  ])("is rejected as %j", async (detail, message) => {
    const world = await shedWorld({ racks: 1 });
    world.cloud.putEvent("Load Shed Requested", detail);
    await world.clock.advance(MINUTE);
    expect(world.events("Load Shed Rejected")).toMatchObject([{ error: { message: expect.stringMatching(message) } }]);
    expect(world.powerCalls()).toEqual([]);
  });
});
