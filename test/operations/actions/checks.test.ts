import { describe, expect, it } from "vitest";
import { Desk, timeouts } from "./desk.ts";

describe("sleep", () => {
  it("asks nothing, and ends on time", () => {
    const desk = new Desk({ kind: "sleep", duration: 1000 }).pass(999);
    expect([desk.result(), desk.order()]).toEqual(["waits: delay", undefined]);
    expect(desk.pass(1).result()).toBe("unchanged");
  });
});

describe("read", () => {
  it("passes on or off, and fails a silent BMC", () => {
    expect(new Desk({ kind: "read" }).sees({ power: "off" }).result()).toBe("unchanged");
    expect(new Desk({ kind: "read" }).sees({ power: "silent" }).result()).toBe("failed bmc_unreachable");
  });
});

describe("verify_power", () => {
  const desk = (expected: string, setup = {}) => new Desk({ kind: "verify_power", expected }, setup);

  it("reads until the state shows, and sends nothing", () => {
    const on = desk("on").sees({ power: "off" }).pass(1000);
    expect([on.result(), on.order()]).toEqual(["waits: power_change", "read BMC"]);
    expect(on.sees().result()).toBe("unchanged");
  });

  it("fails at its timeout, by what it last read", () => {
    const late = (power: "off" | "silent") => desk("on").pass(timeouts.powerChange).sees({ power }).result();
    expect([late("off"), late("silent")]).toEqual(["failed power_not_reached", "failed bmc_unreachable"]);
  });

  it("takes silence for off only without supply", () => {
    const silent = () => desk("off", { others: { shelf: "powershelf" } }).sees({ power: "silent" });
    expect(silent().sees({ power: "off" }, "shelf").result()).toBe("unchanged");
    expect(silent().sees({ power: "on" }, "shelf").result()).toBe("waits: power_change");
  });
});

describe("reachable", () => {
  const desk = (requireAll: boolean) =>
    new Desk({ kind: "reachable", types: ["nvswitch"], requireAll }, { others: { x: "nvswitch", y: "nvswitch" } });

  it("waits for one of the other type, or for all", () => {
    expect(desk(false).sees({}, "x").result()).toBe("unchanged");
    const all = desk(true).sees({}, "x");
    expect(all.result()).toBe("waits: bmc_boot");
    expect(all.sees({}, "y").result()).toBe("unchanged");
  });

  it("fails at its timeout, naming the silent", () => {
    const late = desk(true).sees({}, "x").pass(timeouts.bmcBoot).sees({ power: "silent" }, "y");
    expect(late.member().error).toMatchObject({ code: "not_reachable", message: expect.stringMatching(/: y\.$/) });
  });
});
