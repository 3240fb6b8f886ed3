import { describe, expect, it } from "vitest";
import { Desk, timeouts } from "./desk.ts";

const desk = (signal: string, setup = {}) => new Desk({ kind: "power", signal }, setup);

describe("power", () => {
  it("reads, sends once, and is done only on a later reading", () => {
    const on = desk("on");
    expect(on.order()).toBe("read BMC");
    expect(on.sees({ power: "off" }).order()).toBe("power on");
    expect(on.accepts().result()).toBe("waits: power_change");
    expect(on.order()).toBeUndefined();
    expect(on.pass(5000).sees({ power: "off" }).pass(2000).order()).toBe("read BMC");
    expect(on.sees({ power: "on" }).result()).toBe("done");
  });

  it("sends nothing to what is as wanted, but corrects a desired state that would undo it", () => {
    expect(desk("on").sees({ power: "on" }).result()).toBe("unchanged");
    const undone = desk("force_off").sees({ power: "off", desiredPower: "on" });
    expect(undone.order()).toBe("desire off");
    expect(undone.accepts().order()).toBe("read BMC");
    expect(undone.sees({ power: "off", desiredPower: "off" }).result()).toBe("unchanged");
  });

  it("switches off what NICo switched on before its desired state was corrected", () => {
    const overtaken = desk("force_off").sees({ power: "off", desiredPower: "on" }).accepts();
    expect(overtaken.sees({ power: "on", desiredPower: "off" }).order()).toBe("power force_off");
  });

  it("fails on a reading begun after the timeout, and never on the clock alone", () => {
    const on = desk("on").sees({ power: "off" }).accepts().pass(5000);
    const begunAt = on.now;
    expect(on.pass(timeouts.powerChange).result()).toBe("waits: power_change");
    on.now = begunAt;
    expect(on.sees({ power: "off" }).pass(timeouts.powerChange).result()).toBe("waits: power_change");
    expect(on.sees({ power: "off" }).result()).toBe("failed power_not_reached");
  });

  it("waits for a change that is under way when the time of a command in doubt is up", () => {
    const on = desk("on").sees({ power: "off" }).errs("unknown", "a", "worker_lost").pass(timeouts.powerChange);
    expect(on.sees({ power: "changing" }).result()).toBe("waits: power_change");
    expect(on.pass(timeouts.powerChange).sees({ power: "on" }).result()).toBe("done");
  });

  it("is unconfirmed when the BMC falls silent after the command", () => {
    const off = desk("force_off").sees().accepts().pass(timeouts.powerChange);
    expect(off.sees({ power: "silent" }).result()).toBe("unconfirmed power_unconfirmed");
  });

  it("forces a shutdown only with forceAfter, and says so", () => {
    const off = desk("graceful_off", { options: { forceAfter: 60_000 } })
      .sees()
      .accepts()
      .pass(60_000);
    expect(off.sees().order()).toBe("power force_off");
    expect(off.accepts().pass(5000).sees({ power: "off" }).member()).toMatchObject({
      outcome: "done",
      note: expect.stringMatching(/forced/),
    });
    const patient = desk("graceful_off").sees().accepts().pass(timeouts.gracefulShutdown);
    expect(patient.sees().result()).toBe("failed power_not_reached");
  });

  it("applies forceAfter to a shelf too", () => {
    const shelf = desk("graceful_off", { type: "powershelf", options: { forceAfter: 60_000 } });
    expect(shelf.sees().accepts().pass(60_000).sees().order()).toBe("power force_off");
  });

  it("sends again after a passing error, and reads after an answer in doubt", () => {
    expect(desk("on").sees({ power: "off" }).errs("passing").pass(500).order()).toBe("power on");
    const doubted = desk("on").sees({ power: "off" }).errs("unknown").pass(5000);
    expect(doubted.order()).toBe("read BMC");
    expect(doubted.sees().result()).toBe("done");
  });

  it("does not take a refused command for its own work when the rule's next attempt finds it done", () => {
    const retry = { attempts: 2, interval: 1000, factor: 1, longest: 1000 };
    const on = desk("on", { step: { retry } }).sees({ power: "off" }).errs("permanent").sees({ power: "off" });
    expect(on.result()).toBe("waits: retry");
    expect(on.pass(1000).sees().result()).toBe("unchanged");
  });

  it("never repeats a reset that is in doubt, whatever the rule's retry says", () => {
    const retry = { attempts: 3, interval: 1, factor: 1, longest: 1 };
    const reset = desk("warm_reset", { step: { retry } }).sees().errs("unknown");
    expect([reset.result(), reset.order()]).toEqual(["unconfirmed reset_unconfirmed", undefined]);
  });

  it("refuses to reset what is off, and ends as a guard says", () => {
    expect(desk("cold_reset").sees({ power: "off" }).result()).toBe("refused powered_off");
    expect(desk("force_off").sees().stops("tenant_assigned").result()).toBe("refused tenant_assigned");
  });

  it("says of a cancelled command that it had been sent", () => {
    expect(desk("warm_reset").sees().accepts().look({ cancelled: true }).result()).toBe(
      "unconfirmed reset_unconfirmed",
    );
    const off = () => desk("force_off").sees().accepts().look({ cancelled: true }).pass(5000);
    expect(off().sees({ power: "off" }).member()).toMatchObject({ outcome: "cancelled", left: "off" });
    const { left, error } = off().sees().pass(5000).sees().member();
    expect([left, error?.message]).toEqual(["unknown", expect.stringMatching(/had been sent/)]);
  });

  it("marks the trays before a switch goes off", () => {
    const off = desk("force_off", { type: "nvswitch", others: { tray: "compute" } }).sees();
    expect([off.order(), off.order("tray")]).toEqual([undefined, "mark"]);
    expect(off.accepts("tray").order()).toBe("power force_off");
  });

  it("keeps a shelf on over a load that does not read off", () => {
    const off = () => desk("force_off", { type: "powershelf", others: { sw: "nvswitch" } }).sees();
    expect(off().sees({ power: "on" }, "sw").result()).toBe("refused load_still_on");
    expect(off().sees({ power: "off" }, "sw").order()).toBe("power force_off");
  });

  it("counts a silent BMC as off only when every shelf reads off", () => {
    const dark = (signal: string) =>
      desk(signal, { others: { shelf: "powershelf" } })
        .sees({ power: "silent" })
        .sees({ power: "off" }, "shelf");
    expect(dark("force_off").result()).toBe("unchanged");
    expect(dark("on").result()).toBe("failed no_supply");
  });

  it("puts the desired state back only if the hardware did not follow it", () => {
    const changes = { power: { desiredPower: { previous: "on", wanted: "off" } } };
    const after = (power: "on" | "off") =>
      desk("force_off").sees().accepts("a", changes).pass(timeouts.powerChange).sees({ power }).order();
    expect([after("off"), after("on")]).toEqual([undefined, "clean_up"]);
  });
});

describe("power, when AWS or the link fails", () => {
  it("is sent again after each lost worker that a reading shows to have done nothing", () => {
    const on = desk("on").sees({ power: "off" });
    for (let lost = 0; lost < 3; lost++)
      on.errs("unknown", "a", "worker_lost").pass(timeouts.powerChange).sees({ power: "off" });
    expect(on.order()).toBe("power on");
    for (let doubts = 0; doubts < 2; doubts++) on.errs("unknown").pass(timeouts.powerChange).sees({ power: "off" });
    expect(on.result()).toBe("failed nico_error");
  });

  it("believes only a second timeout in a row", () => {
    const late = () => desk("force_off").sees().accepts().pass(timeouts.powerChange).sees({ power: "timeout" });
    expect(late().sees({ power: "off" }).result()).toBe("done");
    expect(late().sees({ power: "timeout" }).result()).toBe("unconfirmed power_unconfirmed");
  });
});
