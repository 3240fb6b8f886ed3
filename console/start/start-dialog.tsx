// A form, then its dry run, then the confirmation.

import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "react-aria-components";
import { useLocation } from "wouter";
import type { NewOperation } from "../../client/api-client.ts";
import { listSome } from "../../shared/operations/outcomes.ts";
import type { Target } from "../../shared/operations/request.ts";
import { api } from "../api/client.ts";
import { useIdempotencyKeys } from "../api/idempotency.ts";
import { operationLink } from "../navigation.ts";
import { Sheet } from "../ui/dialogs.tsx";
import { Confirmation } from "./confirmation.tsx";
import { EMPTY_DRAFT } from "./draft.ts";
import { RequestForm } from "./request-form.tsx";

function StartDialog({ target, subject, onClose }: { target: Target; subject: string; onClose(): void }): ReactNode {
  const [, navigate] = useLocation();
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  const keyFor = useIdempotencyKeys();
  const check = useMutation({ mutationFn: (request: NewOperation) => api.dryRun(request) });
  const start = useMutation({
    mutationFn: (request: NewOperation) => api.startOperation(request, keyFor(request)),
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
