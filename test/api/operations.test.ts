import { describe, expect, it } from "vitest";
import { RACK, smallWorld } from "../operations/helpers.ts";
import { HOUR, MINUTE } from "../simulation/world.ts";

const DRY = { dryRun: true };
const retryOf = (id: string) => `/v1/operations/${id}/retry`;

describe("the dry run of a retry", () => {
  it("plans only what is left, says what it leaves out, and does not use the one retry up", async () => {
    const world = await smallWorld();
    const [lost, refusing, held] = [0, 1, 2].map((index) => world.mac("compute", index));
    world.fault("reply_lost", lost);
    world.fault("refuses_ac_cycle", refusing);
    await world.ok("PUT", `/v1/components/${held}/hold`, { reason: "RMA" });
    const { id } = await world.run({ action: "cold_reset", target: { ...RACK, types: ["compute"] } });
    const sent = world.powerCalls().length;

    const { status, body } = await world.api("POST", retryOf(id), DRY);

    expect([status, body]).toMatchObject([200, { retryOf: id, components: 1, refusals: [], leftOut: [lost, held] }]);
    expect(body.warnings).toEqual([expect.stringContaining("may have been reset"), expect.stringContaining("held")]);
    await world.clock.advance(MINUTE);
    expect(world.powerCalls()).toHaveLength(sent);
    expect((await world.ok("GET", "/v1/operations")).items).toHaveLength(1);
    const retry = await world.ok("POST", retryOf(id), { dryRun: false });
    expect((await world.finished(retry.id)).results).toMatchObject([{ component: refusing }]);
  });

  it("shows the refusal that the lost override would have lifted", async () => {
    const world = await smallWorld();
    const mac = world.mac("compute");
    world.fault("tenant", mac);
    world.fault("ignores_power", mac);
    const { id } = await world.run({
      action: "force_power_off",
      target: { components: [mac] },
      override: { reason: "INC-1" },
    });

    expect(await world.ok("POST", retryOf(id), DRY)).toMatchObject({
      refusals: [{ component: mac, code: "tenant_assigned" }],
      warnings: [expect.stringContaining("override")],
    });
  });

  it("is a conflict whenever the retry would start nothing", async () => {
    const world = await smallWorld();
    const expectConflict = async (id: string, words: string) =>
      expect(await world.api("POST", retryOf(id), DRY)).toMatchObject({
        status: 409,
        body: { detail: expect.stringContaining(words) },
      });
    const { id } = await world.submit({ action: "power_off", target: RACK });
    await expectConflict(id, "is still");
    await world.ok("POST", `/v1/operations/${id}/cancel`);
    await world.finished(id);
    const retry = await world.ok("POST", retryOf(id));
    await expectConflict(id, `is being retried as ${retry.id}`);
    await world.finished(retry.id);
    await expectConflict(id, `has been retried as ${retry.id}`);
    await expectConflict(retry.id, "nothing to retry");
  });
});

describe("the dry run of an update with a window", () => {
  const update = (start: number, end: number) => ({
    action: "firmware_update" as const,
    target: RACK,
    onConflict: "reject" as const,
    firmware: { window: { start: new Date(start).toISOString(), end: new Date(end).toISOString() } },
  });

  it("says when it opens, and like admission does not mind what has the rack now", async () => {
    const world = await smallWorld();
    await world.submit({ action: "power_off", target: RACK });
    const request = update(world.clock.now() + 168 * HOUR, world.clock.now() + 172 * HOUR);

    expect(await world.ok("POST", "/v1/operations", { ...request, ...DRY })).toMatchObject({
      refusals: [],
      warnings: [expect.stringContaining(request.firmware.window.start)],
    });
    expect((await world.api("POST", "/v1/operations", request)).status).toBe(202);
  });

  it("warns of one that is too short", async () => {
    const world = await smallWorld();
    const request = update(world.clock.now() - HOUR, world.clock.now() + MINUTE);
    const { warnings } = await world.ok("POST", "/v1/operations", { ...request, ...DRY });
    expect(warnings).toEqual([expect.stringContaining("outlasts its window")]);
  });
});

it.each([
  ["/v1/operations", { action: "power_off", target: RACK }],
  [retryOf("any"), {}],
])("says where an override belongs when %s is given one", async (path, body) => {
  const world = await smallWorld();
  expect(await world.api("POST", path, { ...body, override: { reason: "INC-1" } })).toMatchObject({
    status: 400,
    body: { detail: expect.stringMatching(/^override: .*\/v1\/admin\/operations/) },
  });
});

it("shows the options that an operation was asked with, and does not log its dry run as a change", async () => {
  const world = await smallWorld();
  const options = { forceAfter: "5m", onConflict: "reject", queueTimeout: "2h" };
  const request = { action: "power_off", target: RACK, ...options };
  const changes = () => JSON.stringify(world.memory.log.lines).split('"POST /v1/operations"').length - 1;

  await world.ok("POST", "/v1/operations", { ...request, ...DRY });
  expect(changes()).toBe(0);
  expect(await world.ok("POST", "/v1/operations", request)).toMatchObject(options);
  expect(changes()).toBe(1);
});
