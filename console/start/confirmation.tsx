// The last step before any operation that the console starts.
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Button } from "react-aria-components";
import type { NewOperation } from "../../client/api-client.ts";
import { BadReplyError, isPassing } from "../../client/errors.ts";
import { actionText, titleOf } from "../../client/operation-words.ts";
import type { DryRunView } from "../../shared/operations/views.ts";
import { Field } from "../ui/fields.tsx";
import { Failure, Notice } from "../ui/states.tsx";
import { DryRun } from "./dry-run.tsx";

interface ConfirmationProps {
  /** Absent for a retry or a restore. */
  request?: NewOperation;
  /** Above the buttons. */
  children?: ReactNode;
  dryRun: DryRunView;
  busy: boolean;
  error: Error | null;
  onBack(): void;
  onStart(): void;
}

export function Confirmation({
  request,
  children,
  dryRun,
  busy,
  error,
  onBack,
  onStart,
}: ConfirmationProps): ReactNode {
  const [typed, setTyped] = useState("");
  const heading = useRef<HTMLHeadingElement>(null);
  // The focus is kept off the button, so that a second Enter cannot start what has not been read.
  useEffect(() => heading.current?.focus(), []);
  const { disruptive, refusedRacks } = dryRun;
  const racks = dryRun.racks - refusedRacks.length;
  const allRefused = racks === 0;
  const needsCount = dryRun.racks > 1 && disruptive && !allRefused;
  const isUncertain = isPassing(error) || error instanceof BadReplyError;
  return (
    <div className="stack">
      <h3 ref={heading} tabIndex={-1}>
        Dry run: {titleOf(dryRun)}
      </h3>
      {request?.override && <Notice tone="bad" title="The tenant guard is overridden." />}
      <DryRun request={request} dryRun={dryRun} />
      {children}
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
          Start {actionText(dryRun.action)}
        </Button>
      </div>
    </div>
  );
}
