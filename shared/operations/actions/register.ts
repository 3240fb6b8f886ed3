// Tells NICo to expect a component, and before it its rack.
import { forgetPasswordsIfRegistered, getExpectation, markRegistered } from "../../inventory/components/credentials.ts";
import { getRack } from "../../inventory/racks/racks.ts";
import { asComponentStep } from "../../managers/driver.ts";
import { ComponentError } from "../../managers/errors.ts";
import { registerRack } from "../../managers/rack-registration.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Attempt } from "../commands/attempt.ts";
import { checkCancel } from "../commands/check-guards.ts";
import { defineOrder, orderOf } from "../commands/definitions.ts";
import { endIfStopped, sendThen } from "../looks/context.ts";
import { FINISHED, waiting } from "../looks/look.ts";
import { defineAction, HARMLESS, NOTHING, plainRule } from "./definition.ts";

/** The most that `registerRack` makes. */
const MOST_RACK_CALLS = 7;

async function expectRack(attempt: Attempt): Promise<void> {
  const { ports, task } = attempt;
  const beginBy = await attempt.lease({}, MOST_RACK_CALLS);
  const [rack] = await Promise.all([getRack(ports.store, task.rack), checkCancel(attempt)]);
  attempt.requireBefore(beginBy);
  await asComponentStep(() => registerRack(ports.nico, task.rack, rack?.rackProfile));
}

const REGISTER = defineOrder({
  name: "register",
  detail: NOTHING,
  async carryOut(attempt) {
    const { ports, component, manager } = attempt;
    await expectRack(attempt);
    const expectation = await getExpectation(ports, component);
    await attempt.beginSending(4, () => checkCancel(attempt));
    const changed = (await manager.register(expectation)) === "registered";
    // The passwords are about to be deleted, so NICo's word is not enough: the record must be seen there.
    if (changed && (await manager.register(expectation)) !== "unchanged") {
      throw new ComponentError("unknown", "not_registered", "NICo accepted the record but does not show it.");
    }
    try {
      await markRegistered(ports, component);
      await forgetPasswordsIfRegistered(ports, component.rack);
    } catch (error) {
      const message = `NICo has the record, but the stored passwords could not be removed: ${messageOf(error)}`;
      throw new ComponentError("unknown", "passwords_kept", message);
    }
    return { changed };
  },
});

export const register = defineAction({
  ...HARMLESS,
  parameters: NOTHING,
  rule: { ...plainRule("InjectExpectation"), translate: () => [{}] },
  verb: () => "register",
  capability: "inject_expectation",
  role: "commands",
  readsHardware: false,
  orders: [REGISTER],
  estimate: (_action, { rounds, settings }) => ({ time: rounds * settings.expected.command }),
  // Registering is repeatable, so an answer that is in doubt is settled by asking again.
  decide(context) {
    const { member, run, answer } = context;
    if (answer?.result === "error" && answer.errorClass === "unknown") run.sentAt = answer.sentAt;
    if (answer?.result !== "ok") {
      return endIfStopped(answer) ?? sendThen(context, orderOf(REGISTER, {}), waiting("queue", "being registered"));
    }
    if (answer.changed || run.sentAt !== undefined) member.changed = true;
    member.awaitsDiscovery = true;
    return FINISHED;
  },
});
