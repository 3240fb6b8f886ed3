import { describe, expect, it } from "vitest";
import { Desk, timeouts } from "./desk.ts";

describe("register", () => {
  const desk = () => new Desk({ kind: "register" });

  it("asks with no reading first, and again after an answer in doubt", () => {
    expect(desk().order()).toBe("register");
    const doubted = desk().errs("unknown").pass(500);
    expect(doubted.order()).toBe("register");
    expect(doubted.accepts().member()).toMatchObject({ outcome: "done", awaitsDiscovery: true });
  });

  it("fails on a refusal", () => {
    expect(desk().errs("permanent").result()).toBe("failed nico_error");
  });
});

describe("open_gate", () => {
  const desk = () => new Desk({ kind: "open_gate" });
  const GATED = { nicoId: undefined, bringUp: "discovered" } as const;

  it("opens the gate only for a tray that NICo has no record of", () => {
    expect(desk().sees().result()).toBe("unchanged");
    const gated = desk().sees(GATED);
    expect(gated.order()).toBe("open_gate");
    expect(gated.errs("unknown").pass(500).accepts().result()).toBe("done");
  });

  it("fails for a BMC that NICo has not found", () => {
    const absent = { ...GATED, bmcIp: undefined, power: "silent" } as const;
    expect(desk().sees(absent).result()).toBe("failed not_discovered");
  });

  it("yields to a leak", () => {
    const latch = { id: "l", covers: [], latchedAt: 0, message: "Wet" };
    expect(
      desk()
        .look({ latches: [latch] })
        .sees(GATED)
        .result(),
    ).toBe("refused leak_latched");
  });
});

describe("wait_ready", () => {
  const desk = () => new Desk({ kind: "wait_ready" });

  it("asks NICo's database until Ready, and then checks the rack", () => {
    const waiting = desk().sees({ bringUp: "ingesting" }).pass(1000);
    expect([waiting.result(), waiting.order()]).toEqual(["waits: ingestion", "read database"]);
    expect(waiting.sees().order()).toBe("confirm_rack");
    expect(waiting.accepts().result()).toBe("unchanged");
  });

  it("fails when ingestion fails, takes too long, or made no rack", () => {
    expect(desk().sees({ bringUp: "failed" }).result()).toBe("failed ingestion_failed");
    expect(desk().pass(timeouts.ingestion).sees({ bringUp: "ingesting" }).result()).toBe("failed not_ready");
    expect(desk().sees().errs("permanent").result()).toBe("failed nico_error");
  });
});
