import { type ReactNode, useState } from "react";
import { Button } from "react-aria-components";
import { useLocation } from "wouter";
import { titleOf } from "../../client/operation-words.ts";
import { isFinal } from "../../shared/operations/outcomes.ts";
import type { OperationView } from "../../shared/operations/views.ts";
import { api } from "../api/client.ts";
import { operationLink } from "../navigation.ts";
import { type Question, ReasonDialog } from "../ui/dialogs.tsx";

const CONTROLS = {
  pause: { word: "Pause", consequence: "Racks that have begun will finish, and no other will begin." },
  resume: { word: "Resume", consequence: "It will go on to the remaining racks, accepting the failures so far." },
  cancel: {
    word: "Cancel",
    consequence: "No more commands will be sent. What has been powered or flashed stays as it is.",
  },
  retry: {
    word: "Retry",
    consequence:
      "A new operation starts at once for the components that did not succeed. It carries no override, and leaves " +
      "out held components and unconfirmed resets.",
  },
};
type Control = keyof typeof CONTROLS;

export const isCancelling = ({ state, controls }: OperationView): boolean =>
  !isFinal(state) && controls.some(({ kind }) => kind === "cancel");

function controlsFor(operation: OperationView): Control[] {
  const { state, requestedBy } = operation;
  if (requestedBy === "leak" || state === "succeeded" || isCancelling(operation)) return [];
  if (isFinal(state)) return ["retry"];
  return [state === "paused" ? "resume" : "pause", "cancel"];
}

export function Controls({ operation }: { operation: OperationView }): ReactNode {
  const [, navigate] = useLocation();
  const [question, setQuestion] = useState<Question>();

  function ask(control: Control): void {
    const { word, consequence } = CONTROLS[control];
    const act = async (reason?: string): Promise<void> => {
      if (control === "retry") navigate(operationLink((await api.retryOperation(operation.id, reason)).id));
      else await api.controlOperation(operation.id, control, reason);
    };
    const title = `${word} the ${titleOf(operation)}?`;
    setQuestion({ title, consequence, verb: `${word} operation`, danger: control === "cancel", act });
  }

  return (
    <div className="actions">
      {controlsFor(operation).map((control) => (
        // Pause and resume are one button, so that it keeps the focus.
        <Button key={control === "resume" ? "pause" : control} className="button" onPress={() => ask(control)}>
          {CONTROLS[control].word}
        </Button>
      ))}
      {question && <ReasonDialog question={question} onClose={() => setQuestion(undefined)} />}
    </div>
  );
}
