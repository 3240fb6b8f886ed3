// A form, then its dry run, then the confirmation. Nothing else in the console makes a new request.
import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Button } from "react-aria-components";
import { useLocation } from "wouter";
import type { NewOperation } from "../../client/api-client.ts";
import { BadReplyError, isPassing } from "../../client/errors.ts";
import { actionText, titleOf } from "../../client/operation-words.ts";
import { listSome } from "../../shared/operations/outcomes.ts";
import type { Target } from "../../shared/operations/request.ts";
import type { DryRunView } from "../../shared/operations/views.ts";
import { api } from "../api/client.ts";
import { operationLink } from "../navigation.ts";
import { Sheet } from "../ui/dialogs.tsx";
import { Field } from "../ui/fields.tsx";
import { Failure, Notice } from "../ui/states.tsx";
import { EMPTY_DRAFT } from "./draft.ts";
import { DryRun } from "./dry-run.tsx";
import { RequestForm } from "./request-form.tsx";

interface ConfirmationProps {
  request: NewOperation;
  dryRun: DryRunView;
  busy: boolean;
  error: Error | null;
  onBack(): void;
  onStart(): void;
}

function Confirmation({ request, dryRun, busy, error, onBack, onStart }: ConfirmationProps): ReactNode {
  const [typed, setTyped] = useState("");
  const heading = useRef<HTMLHeadingElement>(null);
  // The focus is kept off the button, so that a second Enter cannot start what has not been read.
  useEffect(() => heading.current?.focus(), []);
  const { racks, disruptive, refusedRacks } = dryRun;
  const allRefused = refusedRacks.length === racks;
  const needsCount = racks > 1 && disruptive && !allRefused;
  const isUncertain = isPassing(error) || error instanceof BadReplyError;
  return (
    <div className="stack">
      <h3 ref={heading} tabIndex={-1}>
        Dry run: {titleOf(dryRun)}
      </h3>
      {request.override && <Notice tone="bad" title="The tenant guard is overridden." />}
      <DryRun request={request} dryRun={dryRun} />
      {needsCount && (
        <Field label={`To confirm, type the number of racks: ${racks}`} value={typed} onChange={setTyped} />
      )}
      {error && (
        <Failure title={isUncertain ? "It may have started" : "It did not start"} error={error}>
          {isUncertain && <p>Start it again from this dialog, unchanged, and it cannot run twice.</p>}
        </Failure>
      )}
      <div className="actions">
        <Button className="button" onPress={onBack} isDisabled={busy}>
          Back
        </Button>
        <Button
          className={disruptive ? "button danger" : "button primary"}
          isDisabled={allRefused || (needsCount && typed.trim() !== String(racks))}
          isPending={busy}
          onPress={onStart}
        >
          Start {actionText(request.action)}
        </Button>
      </div>
    </div>
  );
}

function StartDialog({ target, subject, onClose }: { target: Target; subject: string; onClose(): void }): ReactNode {
  const [, navigate] = useLocation();
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  // One idempotency key for each distinct request, kept through Back and through a lost answer.
  const [keys] = useState(() => new Map<string, string>());
  const check = useMutation({ mutationFn: (request: NewOperation) => api.dryRun(request) });
  const start = useMutation({
    mutationFn(request: NewOperation) {
      const text = JSON.stringify(request);
      if (!keys.has(text)) keys.set(text, crypto.randomUUID());
      return api.startOperation(request, keys.get(text));
    },
    onSuccess: ({ id }) => navigate(operationLink(id)),
  });
  return (
    <Sheet title={`Operate on ${subject}`} busy={start.isPending} onClose={onClose}>
      {check.isSuccess ? (
        <Confirmation
          request={check.variables}
          dryRun={check.data}
          busy={start.isPending}
          error={start.error}
          onStart={() => start.mutate(check.variables)}
          onBack={() => {
            check.reset();
            start.reset();
          }}
        />
      ) : (
        <RequestForm
          {...{ target, draft, onClose }}
          busy={check.isPending}
          error={check.error}
          onChange={setDraft}
          onSubmit={check.mutate}
        />
      )}
    </Sheet>
  );
}

interface StartButtonProps {
  target: Target;
  /** Default: the racks' names. */
  subject?: string;
  secondary?: boolean;
  isDisabled?: boolean;
  children: ReactNode;
}

export function StartButton({ target, subject, secondary, isDisabled, children }: StartButtonProps): ReactNode {
  // The target is fixed as the dialog opens: the racks that match a filter can change behind it.
  const [fixed, setFixed] = useState<Target>();
  return (
    <>
      <Button
        className={secondary ? "button" : "button primary"}
        isDisabled={isDisabled}
        onPress={() => setFixed(target)}
      >
        <Play /> {children}
      </Button>
      {fixed && (
        <StartDialog
          target={fixed}
          subject={subject ?? listSome(fixed.racks ?? [])}
          onClose={() => setFixed(undefined)}
        />
      )}
    </>
  );
}
