// One step of a rule, as one step of a plan.
import {
  type ManagedType,
  managedTypeSchema,
  type OnOff,
  type PowerAction,
  type PowerSignal,
} from "../../managers/component.ts";
import { toMilliseconds } from "../../platform/duration.ts";
import type { Action } from "../request.ts";
import { actionOf, type Rule, type RuleAction, type RuleStep } from "../rules/rule.ts";
import { type PlanAction, type Step, stateAfter } from "./plan.ts";

/** NICo cannot show that a restart happened, so a restart is an off and an on, each confirmed. */
export const SIGNALS: Record<PowerAction, PowerSignal[]> = {
  power_on: ["on"],
  force_power_on: ["on"],
  power_off: ["graceful_off"],
  force_power_off: ["force_off"],
  restart: ["graceful_off", "on"],
  force_restart: ["force_off", "on"],
  warm_reset: ["warm_reset"],
  cold_reset: ["cold_reset"],
};

const isManagedType = (type: string): type is ManagedType => managedTypeSchema.safeParse(type).success;
export const isPowerAction = (action: Action): action is PowerAction => action in SIGNALS;

/** The state that an action leaves its components in, if it is about their power at all. */
export function finalPowerOf(action: Action): OnOff | undefined {
  if (isPowerAction(action)) return stateAfter(SIGNALS[action].at(-1) ?? "on");
  return action === "bring_up" ? "on" : undefined;
}

/** A failed tray drops out alone, the rack can spare one shelf, and every tray needs every switch. */
export const USUAL_TOLERANCE: Record<ManagedType, number | undefined> = {
  compute: undefined,
  powershelf: 1,
  nvswitch: 0,
};

/** Flow writes 0 for "not set". */
const milliseconds = (text: string | undefined): number | undefined => (text && toMilliseconds(text)) || undefined;

function ownOperation(action: Action, type: ManagedType): RuleAction {
  if (action === "firmware_update") return { name: "FirmwareControl" };
  if (action === "ingest") return { name: "InjectExpectation" };
  return action === "bring_up" && type === "compute" ? { name: "BringUpControl" } : { name: "PowerControl" };
}

/** A step's actions in order, with the rule's own operation where it names no main one. */
function ruleActionsOf(step: RuleStep, type: ManagedType, action: Action): RuleAction[] {
  const delay: RuleAction[] = step.delay_after ? [{ name: "Sleep", parameters: { duration: step.delay_after } }] : [];
  const main = step.main_operation ?? ownOperation(action, type);
  return [...(step.pre_operation ?? []), main, ...(step.post_operation ?? []), ...delay];
}

function translateAction(ruleAction: RuleAction, action: Action, stepTimeout: number | undefined): PlanAction[] {
  const timeout = milliseconds(ruleAction.timeout) ?? stepTimeout;
  const timing = { timeout, interval: milliseconds(ruleAction.poll_interval) };
  switch (ruleAction.name) {
    case "PowerControl": {
      const operation = ruleAction.parameters?.operation ?? (isPowerAction(action) ? action : "power_on");
      return SIGNALS[operation].map((signal) => ({ kind: "power", signal, ...timing }));
    }
    case "VerifyPowerStatus":
      return [{ kind: "verify_power", expected: ruleAction.parameters.expected_status, ...timing }];
    case "VerifyReachability": {
      const { component_types, require_all = false } = ruleAction.parameters;
      return [{ kind: "reachable", types: component_types.filter(isManagedType), requireAll: require_all, ...timing }];
    }
    case "GetPowerStatus":
      return [{ kind: "read", ...timing }];
    case "FirmwareControl": {
      const interval = milliseconds(ruleAction.parameters?.poll_interval) ?? timing.interval;
      return [{ kind: "firmware", interval, timeout: milliseconds(ruleAction.parameters?.poll_timeout) ?? timeout }];
    }
    case "VerifyFirmwareConsistency":
      return [{ kind: "consistency", ...timing }];
    case "InjectExpectation":
      return [{ kind: "register" }];
    case "BringUpControl":
      return [{ kind: "open_gate", ...timing }];
    case "WaitBringUp":
      return [{ kind: "wait_ready", ...timing }];
    case "Sleep": {
      const duration = milliseconds(ruleAction.parameters.duration);
      return duration ? [{ kind: "sleep", duration }] : [];
    }
  }
}

/** A power action confirms itself, so a check that follows it only lends its timing. */
function withoutRepeatedChecks(actions: readonly PlanAction[]): PlanAction[] {
  const kept: PlanAction[] = [];
  for (const action of actions) {
    const previous = kept.at(-1);
    if (
      action.kind === "verify_power" &&
      previous?.kind === "power" &&
      stateAfter(previous.signal) === action.expected
    ) {
      kept.splice(-1, 1, { ...previous, timeout: action.timeout ?? previous.timeout, interval: action.interval });
    } else kept.push(action);
  }
  return kept;
}

const isBarePowerControl = (each: RuleAction): boolean => each.name === "PowerControl" && !each.parameters?.operation;

/**
 * Flow's restart rules list a type twice with a bare `PowerControl`, and mean off the first time and on the second.
 * Returns the operation for each action of one type that is such a half.
 */
function restartHalves(action: Action, actions: readonly RuleAction[]): Map<RuleAction, PowerAction> {
  const halves = new Map<RuleAction, PowerAction>();
  if (action !== "restart" && action !== "force_restart") return halves;
  const aboutPower = actions.filter(({ name }) => name === "PowerControl" || name === "VerifyPowerStatus");
  let isOff = false;
  aboutPower.forEach((each, index) => {
    if (each.name !== "PowerControl") return;
    const next = aboutPower[index + 1];
    const staysOff =
      next?.name === "VerifyPowerStatus" ? next.parameters.expected_status === "off" : next !== undefined;
    if (isBarePowerControl(each) && isOff) halves.set(each, "power_on");
    else if (isBarePowerControl(each) && staysOff)
      halves.set(each, action === "restart" ? "power_off" : "force_power_off");
    isOff = stateAfter(SIGNALS[halves.get(each) ?? each.parameters?.operation ?? action].at(-1) ?? "on") === "off";
  });
  return halves;
}

export interface TranslatedStep {
  /** Its place in the rule's `steps`. */
  index: number;
  stage: number;
  step: Step;
}

/** The steps that a rule has for one type, in the order in which they run. */
export function translateSteps(rule: Rule, type: ManagedType): TranslatedStep[] {
  const action = actionOf(rule);
  const own = rule.steps
    .flatMap((step, index) =>
      step.component_type === type ? [{ step, index, actions: ruleActionsOf(step, type, action) }] : [],
    )
    .sort((a, b) => a.step.stage - b.step.stage);
  const halves = restartHalves(
    action,
    own.flatMap(({ actions }) => actions),
  );
  return own.map(({ step, index, actions }) => {
    const planned = actions.flatMap((each) =>
      translateAction(each, halves.get(each) ?? action, milliseconds(step.timeout)),
    );
    return { index, stage: step.stage, step: planStep(step, type, planned) };
  });
}

function planStep(step: RuleStep, type: ManagedType, actions: readonly PlanAction[]): Step {
  const { retry } = step;
  const interval = milliseconds(retry?.initial_interval) ?? 1000;
  return {
    type,
    actions: withoutRepeatedChecks(actions),
    maxParallel: step.max_parallel || undefined,
    tolerate: step.tolerate ?? USUAL_TOLERANCE[type],
    retry: retry
      ? {
          attempts: retry.max_attempts,
          interval,
          factor: retry.backoff_coefficient ?? 2,
          longest: milliseconds(retry.max_interval) ?? 100 * interval,
        }
      : undefined,
  };
}
