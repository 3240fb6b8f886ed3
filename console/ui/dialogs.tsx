import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Button, Dialog, Form, Heading, Modal } from "react-aria-components";
import { isPassing } from "../../client/errors.ts";
import { Field } from "./fields.tsx";
import { Failure } from "./states.tsx";

interface SheetProps {
  title: string;
  /** While a change is on its way, the dialog stays open, so that its answer is seen. */
  busy?: boolean;
  onClose(): void;
  children: ReactNode;
}

export function Sheet({ title, busy, onClose, children }: SheetProps): ReactNode {
  return (
    <Modal isOpen onOpenChange={onClose} isKeyboardDismissDisabled={busy}>
      <Dialog>
        <Heading slot="title">{title}</Heading>
        {children}
      </Dialog>
    </Modal>
  );
}

export interface Question {
  title: string;
  consequence: string;
  /** The confirming button's text. */
  verb: string;
  danger?: boolean;
  needsReason?: boolean;
  act(reason?: string): Promise<unknown>;
}

/** Asks before a change, and takes the reason for the record. */
export function ReasonDialog({ question, onClose }: { question: Question; onClose(): void }): ReactNode {
  const { title, consequence, verb, danger, needsReason, act } = question;
  const [reason, setReason] = useState("");
  const { mutate, error, isPending } = useMutation({
    mutationFn: () => act(reason.trim() || undefined),
    onSuccess: onClose,
  });
  return (
    <Sheet title={title} busy={isPending} onClose={onClose}>
      <Form
        onSubmit={(event) => {
          event.preventDefault();
          if (!isPending) mutate();
        }}
      >
        <p>{consequence}</p>
        <Field
          label={needsReason ? "Reason" : "Reason (optional)"}
          value={reason}
          onChange={setReason}
          isRequired={needsReason}
          autoFocus
        />
        {error && <Failure title={isPassing(error) ? "This may not have been done" : "Not done"} error={error} />}
        <div className="actions">
          <Button className="button" onPress={onClose} isDisabled={isPending}>
            Close
          </Button>
          <Button className={danger ? "button danger" : "button primary"} type="submit" isPending={isPending}>
            {verb}
          </Button>
        </div>
      </Form>
    </Sheet>
  );
}
