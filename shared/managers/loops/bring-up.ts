import { isDeepStrictEqual } from "node:util";
import type { NicoClient } from "../../nico/client.ts";
import type { Expectation } from "../component.ts";
import { asComponentStep } from "../driver.ts";
import { ComponentError } from "../errors.ts";
import { groupBy } from "../locator.ts";
import type { Presence } from "../observation.ts";
import { registerRack } from "../rack-registration.ts";
import {
  type Answer,
  batched,
  forEach,
  type Loop,
  Refusal,
  type Result,
  type Target,
  type TargetInput,
  toErrorAnswer,
  toResult,
  toTarget,
} from "./each.ts";
import { powerOne } from "./power.ts";

export function bringUpControl(loop: Loop, inputs: readonly TargetInput[]): Promise<Result[]> {
  const { descriptor, driver } = loop;
  const locate = batched(inputs, driver.locateAll);
  const bringUp = async (target: Target): Promise<Result> => {
    if (!descriptor.capabilities.includes("bring_up_control")) {
      throw new Refusal("unsupported", `The ${descriptor.type} manager does not offer bring_up_control`);
    }
    const presence = await locate(target);
    const { id } = presence;
    if (presence.bringUp === "failed") throw new ComponentError("permanent", "bring_up_failed", presence.state ?? "");
    if (presence.nicoId) return { id, outcome: "unchanged" };
    // NICo would power every tray behind an open gate at once, so each is powered first, in the lane.
    const powered = await powerOne(loop, presence, "power_on", {});
    if (powered.error) return powered;
    await driver.openGate(presence);
    return { id, outcome: "accepted" };
  };
  return forEach(inputs, bringUp, toResult);
}

export function getBringUpStatus(loop: Loop, inputs: readonly TargetInput[]): Promise<Answer<Presence>[]> {
  return forEach<Target, Answer<Presence>>(inputs, batched(inputs, loop.driver.locateAll), toErrorAnswer);
}

/** A caller with Flow's identity alone can still register members, and is told what the rack lacks. */
async function tryRack(nico: NicoClient, { rack, rackProfile }: Expectation): Promise<string | undefined> {
  try {
    await asComponentStep(() => registerRack(nico, rack, rackProfile));
    return undefined;
  } catch (error) {
    if (!(error instanceof ComponentError) || error.code !== "rack_not_expected") throw error;
    return `NICo does not expect the rack ${rack}, so it will make none. Adding it needs adminCredentials`;
  }
}

export function injectExpectation(
  loop: Loop,
  nico: NicoClient,
  expectations: readonly Expectation[],
): Promise<Result[]> {
  const byMac = groupBy(
    expectations.flatMap((each) => toTarget(each) ?? []),
    ({ id }) => id,
  );
  const racks = new Map<string, Promise<string | undefined>>();
  const inject = async (expectation: Expectation): Promise<Result> => {
    const { id } = expectation;
    if (byMac.get(id)?.some((other) => !isDeepStrictEqual(other, expectation))) {
      throw new Refusal("invalid_expectation", `${id} is given more than once, with different details`);
    }
    const rackKey = `${expectation.rack} ${expectation.rackProfile}`;
    if (!racks.has(rackKey)) racks.set(rackKey, tryRack(nico, expectation));
    const rackNote = await racks.get(rackKey);
    const outcome = (await loop.driver.register(expectation)) === "registered" ? "done" : "unchanged";
    const crippled = outcome === "done" && loop.descriptor.type === "nvswitch" && !expectation.nvos?.macs.length;
    const notes = [crippled && "Without its NVOS MACs, NICo cannot power or update this switch", rackNote];
    return { id, outcome, note: notes.filter(Boolean).join(". ") || undefined };
  };
  return forEach(expectations, inject, toResult);
}
