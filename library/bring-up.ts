import { isDeepStrictEqual } from "node:util";
import { hasNvos } from "../shared/hardware/types.ts";
import type { Expectation } from "../shared/managers/component.ts";
import { asComponentStep } from "../shared/managers/driver.ts";
import { ComponentError } from "../shared/managers/errors.ts";
import { groupBy } from "../shared/managers/locator.ts";
import { registerRack } from "../shared/managers/rack-registration.ts";
import type { NicoClient } from "../shared/nico/client.ts";
import { batched, changeEach, type Loop, Refusal, type Result, type TargetInput, validTargets } from "./each.ts";
import { powerOne } from "./power.ts";

export function bringUpControl(loop: Loop, inputs: readonly TargetInput[]): Promise<Result[]> {
  const { manager } = loop;
  const { descriptor } = manager;
  const locate = batched(inputs, manager.locateAll);
  return changeEach(inputs, async (target) => {
    if (!descriptor.capabilities.includes("bring_up_control")) {
      throw new Refusal("unsupported", `The ${descriptor.type} manager does not offer bring_up_control`);
    }
    const presence = await locate(target);
    const { id } = presence;
    if (presence.bringUp === "failed") throw new ComponentError("permanent", "bring_up_failed", presence.state ?? "");
    if (presence.nicoId) return { id, outcome: "unchanged" };
    // NICo would power every tray behind an open gate at once, so each is powered first, paced.
    const powered = await powerOne(loop, presence, "power_on", {});
    if (powered.error) return powered;
    await manager.openGate(presence);
    return { id, outcome: "accepted" };
  });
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

export function injectExpectation(loop: Loop, expectations: readonly Expectation[]): Promise<Result[]> {
  const byMac = groupBy(validTargets(expectations), ({ id }) => id);
  const racks = new Map<string, Promise<string | undefined>>();
  return changeEach(expectations, async (expectation) => {
    const { id } = expectation;
    if (byMac.get(id)?.some((other) => !isDeepStrictEqual(other, expectation))) {
      throw new Refusal("invalid_expectation", `${id} is given more than once, with different details`);
    }
    const rackKey = `${expectation.rack} ${expectation.rackProfile}`;
    if (!racks.has(rackKey)) racks.set(rackKey, tryRack(loop.nico, expectation));
    const rackNote = await racks.get(rackKey);
    const outcome = (await loop.manager.register(expectation)) === "registered" ? "done" : "unchanged";
    const crippled = outcome === "done" && hasNvos(loop.manager.descriptor) && !expectation.nvos?.macs.length;
    const notes = [crippled && "Without its NVOS MACs, NICo cannot power or update this switch", rackNote];
    return { id, outcome, note: notes.filter(Boolean).join(". ") || undefined };
  });
}
