import { expect, test } from "vitest";
import { fireSchedules } from "../../shared/schedules/fire.ts";
import { scheduleKey, schedules } from "../../shared/schedules/schedule.ts";
import { RACK, smallWorld } from "../operations/helpers.ts";
import { HOUR } from "../simulation/world.ts";

const PATH = "/v1/schedules/hourly";
const body = (timeZone: string) => ({ cron: "0 * * * *", timeZone, request: { action: "power_on", target: RACK } });

test.each([
  ["BST", /Europe\/London.*Asia\/Dhaka/],
  ["ist", /Asia\/Kolkata.*Europe\/Dublin/],
  ["CST", /America\/Chicago.*Asia\/Shanghai/],
  ["AST", /America\/Halifax/],
  ["EST", /America\/New_York/],
  ["PDT", /America\/Los_Angeles/],
  ["ART", /abbreviation/],
])("the zone %s is refused, with what it might mean", async (zone, names) => {
  const reply = await (await smallWorld()).api("PUT", PATH, body(zone));

  expect(reply).toMatchObject({ status: 400, body: { detail: expect.stringMatching(names) } });
});

test("a zone with one meaning is taken, and one with a backward sign has a warning", async () => {
  const world = await smallWorld();
  for (const zone of ["UTC", "GMT", "CET", "Japan", "US/Eastern", "Europe/London"]) {
    expect((await world.ok("PUT", PATH, body(zone))).warnings).toEqual([]);
  }
  expect((await world.ok("PUT", PATH, body("Etc/GMT+5"))).warnings).toEqual([expect.stringContaining("behind UTC")]);
});

test("a schedule that was stored with an abbreviation keeps running, with a warning", async () => {
  const world = await smallWorld();
  await world.ok("PUT", PATH, body("Asia/Dhaka"));
  await schedules.update(
    world.ports.store,
    scheduleKey("hourly"),
    (stored) => stored && { ...stored, timing: { ...stored.timing, timeZone: "BST" } },
  );

  await world.clock.advance(HOUR);
  await world.clock.run(fireSchedules(world.ports));

  expect(await world.ok("GET", PATH)).toMatchObject({
    runs: [{ result: "started" }],
    warnings: [expect.stringMatching(/runs by Asia\/Dhaka.*Europe\/London/)],
  });
});
