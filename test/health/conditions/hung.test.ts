import { describe, expect, it } from "vitest";
import { watchTask } from "../../../shared/health/conditions/hung.ts";
import { getTask } from "../../../shared/operations/tasks/store.ts";
import type { WaitReason } from "../../../shared/operations/waiting.ts";
import { toTimestamp } from "../../../shared/platform/clock.ts";
import { HOUR, MINUTE, SECOND } from "../../simulation/world.ts";
import { healthSite } from "./site.ts";

const target = { racks: ["r001"] };

describe("RolloutHung", () => {
  it("is raised after ten minutes without NICo, behind the outage, and cleared by progress", async () => {
    const { world, minutes, metric, rack } = await healthSite();
    const { id } = await world.submit({ action: "power_off", target });
    await world.clock.advance(10 * SECOND);
    world.fault("nico_down");

    expect(await minutes(9)).not.toContain("RolloutHung");
    expect(await minutes(3)).toContain("RolloutHung");
    expect(metric("HungRacks")).toBe(1);
    expect(await rack()).toMatchObject({ Degraded: { reason: "NicoUnreachable" }, Progressing: { status: "True" } });

    world.fault("nico_down", undefined, false);
    await world.finished(id);
    expect(await minutes(1)).not.toContain("RolloutHung");
    expect(metric("HungRacks")).toBe(0);
  });

  it.each([
    ["whose execution has died", false, false],
    ["that the sweeper restarts in vain", true, false],
    ["whose execution never began", true, true],
  ])("is raised for a task %s", async (_, sweeps, fromTheStart) => {
    const { world, minutes, listed } = await healthSite();
    const { onStart } = world.memory.executions;
    if (fromTheStart) world.memory.executions.onStart = () => {};
    const { id } = await world.submit({ action: "firmware_update", target });
    await minutes(2);
    world.killExecutions();
    world.memory.executions.onStart = () => {};
    const sweep = sweeps ? world.sweep : undefined;

    expect(await minutes(7, sweep)).not.toContain("RolloutHung");
    await minutes(8, sweep);
    expect((await listed()).Degraded).toMatchObject({ reason: "RolloutHung", message: expect.stringContaining(id) });

    world.memory.executions.onStart = onStart;
    await minutes(4, world.sweep);
    expect((await listed()).Degraded.status).toBe("False");
  });

  it("is never raised by a window, a turn, an update slot or a flash", async () => {
    const { world, minutes, sync } = await healthSite({
      racks: 2,
      updateSlots: 1,
      rackShape: { compute: 1, nvswitch: 1, powershelf: 1 },
    });
    const window = {
      start: toTimestamp(world.clock.now() + 20 * MINUTE),
      end: toTimestamp(world.clock.now() + 20 * HOUR),
    };
    const update = await world.submit({ action: "firmware_update", target: { all: true }, firmware: { window } });
    const waits = new Set<string>();
    const note = async () => {
      await world.sweep();
      for (const task of (await world.ok("GET", `/v1/operations/${update.id}/tasks`)).items)
        waits.add(task.waitingOn?.reason);
    };
    const reasons = await minutes(22, note);
    const queued = await world.submit({ action: "power_on", target, queueTimeout: "12h" });
    while ((await world.operation(update.id)).finishedAt === null) {
      await sync();
      reasons.push(...(await minutes(5, note)));
    }

    expect((await world.finished(queued.id)).took).toBeGreaterThan(15 * MINUTE);
    expect([...waits]).toEqual(expect.arrayContaining(["window", "update_slot", "flash"]));
    expect(reasons).not.toContain("RolloutHung");
  });

  it("is never raised by a bring-up", async () => {
    const { world, minutes, sync } = await healthSite({ state: "new" });
    const { id } = await world.submit({ action: "bring_up", target });
    const reasons = [];

    while ((await world.operation(id)).finishedAt === null) {
      await sync();
      reasons.push(...(await minutes(5)));
    }

    expect((await world.finished(id)).took).toBeGreaterThan(30 * MINUTE);
    expect(reasons).not.toContain("RolloutHung");
  });
});

describe("watchTask", () => {
  async function polledTask() {
    const { world } = await healthSite();
    const { id } = await world.submit({ action: "power_off", target });
    const task = await getTask(world.ports.store, (await world.ok("GET", `/v1/operations/${id}/tasks`)).items[0].id);
    if (!task) throw new Error("no task");
    const waitingOn = (reason: WaitReason) => ({
      ...task,
      progressAt: 0,
      aliveUntil: 1e15,
      waitingOn: { reason, message: "m" },
    });
    return { waitingOn, timeouts: world.ports.settings.timeouts };
  }

  it.each<[WaitReason, number]>([
    ["reading", 10],
    ["clean_up", 10],
    ["nico_unreachable", 10],
    ["power_change", 20],
    ["bmc_boot", 20],
    ["update_start", 30],
    ["flash", 250],
  ])("takes %s for hung after more than %i minutes", async (reason, minutes) => {
    const { waitingOn, timeouts } = await polledTask();

    const hungAt = (now: number) => watchTask(waitingOn(reason), undefined, timeouts, now).hung !== undefined;

    expect([hungAt(minutes * MINUTE), hungAt(minutes * MINUTE + 1)]).toEqual([false, true]);
  });

  it("never takes a declared wait for hung, and counts the next wait from its own start", async () => {
    const { waitingOn, timeouts } = await polledTask();
    const declared = "window soak wave paused turn queue pacing delay retry ingestion discovery update_slot".split(" ");

    for (const reason of declared as WaitReason[]) {
      const waiting = watchTask(waitingOn(reason), undefined, timeouts, 100 * HOUR);
      const reading = watchTask(waitingOn("reading"), waiting, timeouts, 101 * HOUR);
      const stuck = watchTask(waitingOn("reading"), reading, timeouts, 101 * HOUR + 11 * MINUTE);
      expect([waiting.hung, reading.hung, stuck.hung?.since]).toEqual([undefined, undefined, 101 * HOUR]);
    }
  });
});
