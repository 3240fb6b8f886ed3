// Mistakes that a rule's form does not show: steps that cannot run, or that could never add up to its operation.

import { type ManagedType, managedTypeSchema } from "../../hardware/types.ts";
import type { FieldNote } from "../../inventory/manifest/field-errors.ts";
import { isReset, SIGNALS, stateAfter } from "../../managers/signals.ts";
import { effectOf, isKind } from "../actions/index.ts";
import type { PlanAction } from "../state/plan.ts";
import { actionOf, type Rule, type RuleAction, type RuleStep } from "./rule.ts";
import { finalPowerOf, formsOf, translateSteps } from "./translate.ts";

function actionsWithPaths(step: RuleStep): [RuleAction, FieldNote["path"]][] {
  const list = (field: "pre_operation" | "post_operation"): [RuleAction, FieldNote["path"]][] =>
    (step[field] ?? []).map((each, index) => [each, [field, index]]);
  const main: [RuleAction, FieldNote["path"]][] = step.main_operation
    ? [[step.main_operation, ["main_operation"]]]
    : [];
  return [...list("pre_operation"), ...main, ...list("post_operation")];
}

function checkSteps(rule: Rule): FieldNote[] {
  return rule.steps.flatMap((step, index) => {
    const twin = rule.steps.findIndex(
      ({ stage, component_type }) => stage === step.stage && component_type === step.component_type,
    );
    const clash = `steps[${twin}] has ${step.component_type} in stage ${step.stage} already, and steps of one stage run side by side`;
    return [
      ...(twin < index ? [{ path: ["steps", index, "stage"], message: clash }] : []),
      ...actionsWithPaths(step).flatMap(([each, path]) => {
        const message = formsOf(each)[0]?.rule.misplaced?.(each, actionOf(rule), { type: step.component_type });
        return message ? [{ path: ["steps", index, ...path], message }] : [];
      }),
    ];
  });
}

function checkPowerSequence(rule: Rule, type: ManagedType): FieldNote[] {
  const notes: FieldNote[] = [];
  const action = actionOf(rule);
  let last: { state: string; index: number } | undefined;
  let resets = 0;
  for (const { index, step } of translateSteps(rule, type)) {
    const note = (message: string): number => notes.push({ path: ["steps", index], message });
    for (const each of step.actions) {
      const state = effectOf(each)?.leaves;
      if (state) last = { state, index };
      if (isKind(each, "power") && isReset(each.signal) && ++resets > 1) note(`resets ${type} a second time`);
      if (isKind(each, "verify_power") && last && last.state !== each.expected) {
        note(`waits for ${type} to be ${each.expected} after switching it ${last.state}`);
      }
    }
  }
  const goal = finalPowerOf(action);
  if (goal && last && last.state !== goal) {
    notes.push({ path: ["steps", last.index], message: `leaves ${type} ${last.state}, but ${action} ends ${goal}` });
  }
  return notes;
}

function doesOwnOperation(rule: Rule): boolean {
  const action = actionOf(rule);
  const all = managedTypeSchema.options.flatMap((type) =>
    translateSteps(rule, type).flatMap(({ step }) => step.actions),
  );
  const isOwn = (each: PlanAction): boolean => {
    if (action === "firmware_update") return each.kind === "firmware";
    if (action === "ingest") return each.kind === "register";
    if (action === "bring_up") return each.kind === "power" || each.kind === "open_gate";
    const [signal = "on"] = SIGNALS[action];
    return (
      isKind(each, "power") &&
      isReset(each.signal) === isReset(signal) &&
      stateAfter(each.signal) === stateAfter(signal)
    );
  };
  return all.some(isOwn);
}

export function checkRule(rule: Rule): FieldNote[] {
  const notes = [...checkSteps(rule), ...managedTypeSchema.options.flatMap((type) => checkPowerSequence(rule, type))];
  return doesOwnOperation(rule)
    ? notes
    : [...notes, { path: ["steps"], message: `no step carries out ${rule.operation}` }];
}
