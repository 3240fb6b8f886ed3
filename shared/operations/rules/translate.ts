// One step of a rule, as one step of a plan.
import { hasGate, type ManagedType, traitsOf } from "../../hardware/types.ts";
import type { OnOff, PowerAction } from "../../managers/component.ts";
import { SIGNALS, stateAfter } from "../../managers/signals.ts";
import { ruleTime } from "../actions/definition.ts";
import { DEFINITIONS, isKind } from "../actions/index.ts";
import { isPowerAction } from "../actions/power/signals.ts";
import type { Action } from "../request.ts";
import type { PlanAction, Step } from "../state/plan.ts";
import { actionOf, type Rule, type RuleAction, type RuleStep } from "./rule.ts";

/** The state that an action leaves its components in, if it is about their power at all. */
export function finalPowerOf(action: Action): OnOff | undefined {
  if (isPowerAction(action)) return stateAfter(SIGNALS[action].at(-1) ?? "on");
  return action === "bring_up" ? "on" : undefined;
}

function ownOperation(action: Action, type: ManagedType): RuleAction {
  if (action === "firmware_update") return { name: "FirmwareControl" };
  if (action === "ingest") return { name: "InjectExpectation" };
  return action === "bring_up" && hasGate({ type }) ? { name: "BringUpControl" } : { name: "PowerControl" };
}

/** A step's actions in order, with the rule's own operation where it names no main one. */
function ruleActionsOf(step: RuleStep, type: ManagedType, action: Action): RuleAction[] {
  const delay: RuleAction[] = step.delay_after ? [{ name: "Sleep", parameters: { duration: step.delay_after } }] : [];
  const main = step.main_operation ?? ownOperation(action, type);
  return [...(step.pre_operation ?? []), main, ...(step.post_operation ?? []), ...delay];
}

/** The kind of action that a rule's name stands for, with the way that it is written. */
export const formsOf = ({ name }: RuleAction) =>
  [...DEFINITIONS].flatMap(([kind, { rule }]) => (rule?.written.shape.name.value === name ? { kind, rule } : []));

function translateAction(written: RuleAction, action: Action, stepTimeout: number | undefined): PlanAction[] {
  const timing = { timeout: ruleTime(written.timeout) ?? stepTimeout, interval: ruleTime(written.poll_interval) };
  return formsOf(written).flatMap(({ kind, rule }) =>
    rule.translate(written, timing, action).map((each) => ({ kind, ...each })),
  );
}

/** A power action confirms itself, so a check that follows it only lends its timing. */
function withoutRepeatedChecks(actions: readonly PlanAction[]): PlanAction[] {
  const kept: PlanAction[] = [];
  for (const action of actions) {
    const previous = kept.at(-1);
    if (
      isKind(action, "verify_power") &&
      isKind(previous, "power") &&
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
      translateAction(each, halves.get(each) ?? action, ruleTime(step.timeout)),
    );
    return { index, stage: step.stage, step: planStep(step, type, planned) };
  });
}

function planStep(step: RuleStep, type: ManagedType, actions: readonly PlanAction[]): Step {
  const { retry } = step;
  const interval = ruleTime(retry?.initial_interval) ?? 1000;
  return {
    type,
    actions: withoutRepeatedChecks(actions),
    maxParallel: step.max_parallel || undefined,
    tolerate: step.tolerate ?? traitsOf(type).failuresTolerated,
    retry: retry
      ? {
          attempts: retry.max_attempts,
          interval,
          factor: retry.backoff_coefficient ?? 2,
          longest: ruleTime(retry.max_interval) ?? 100 * interval,
        }
      : undefined,
  };
}
