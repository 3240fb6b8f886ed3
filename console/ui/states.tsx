import { Info, LoaderCircle, type LucideIcon, TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Button } from "react-aria-components";
import { BAD_TOKEN } from "../../client/console-protocol.ts";
import { ApiError, UnreachableError } from "../../client/errors.ts";
import type { Tone } from "./badge.tsx";
import { Ago } from "./time.tsx";

interface NoticeProps {
  tone: Tone;
  title: ReactNode;
  Icon?: LucideIcon;
  role?: "alert" | "status";
  children?: ReactNode;
}

export function Notice({ tone, title, Icon, role, children }: NoticeProps): ReactNode {
  const Shown = Icon ?? (tone === "bad" || tone === "warn" ? TriangleAlert : Info);
  return (
    <div className="notice" data-tone={tone} role={role}>
      <Shown />
      <div>
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

function explain(error: Error): string {
  // The page speaks only to the console's server, which reports an unreachable API itself.
  if (error instanceof UnreachableError) return "The console's server does not answer. Is rackwright console running?";
  if (!(error instanceof ApiError) || error.code === BAD_TOKEN) return error.message;
  if (error.status === 401) return `${error.message} Sign in to AWS again.`;
  if (error.status === 403 && !error.problem)
    return `${error.message}. Your AWS credentials have expired, or lack the policy for this.`;
  return error.message;
}

export function Failure({
  title,
  error,
  children,
}: {
  title: ReactNode;
  error: Error;
  children?: ReactNode;
}): ReactNode {
  return (
    <Notice tone="bad" title={title} role="alert">
      <p>{explain(error)}</p>
      {children}
    </Notice>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

interface Query<Data> {
  data: Data | undefined;
  error: Error | null;
  errorUpdateCount: number;
  dataUpdatedAt: number;
  isFetching: boolean;
  refetch(): unknown;
}

/** A query that has never succeeded forgets its error during each new try, which would make the message flicker. */
function useStandingError({ data, error, errorUpdateCount }: Query<unknown>): Error | null {
  const [last, setLast] = useState(error);
  if (error && error !== last) setLast(error);
  return error ?? (data === undefined && errorUpdateCount > 0 ? last : null);
}

const OVERDUE_MS = 6000;
const NO_ANSWER = new Error("The API has not answered.");

/** Why the data cannot be trusted to be current, if it cannot. An API that hangs gives no error for a minute. */
export function useDoubt(query: Query<unknown>): Error | null {
  const { isFetching, dataUpdatedAt } = query;
  const [overdueAfter, setOverdueAfter] = useState<number>();
  useEffect(() => {
    const timer = isFetching ? setTimeout(() => setOverdueAfter(dataUpdatedAt), OVERDUE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isFetching, dataUpdatedAt]);
  return useStandingError(query) ?? (overdueAfter === dataUpdatedAt ? NO_ANSWER : null);
}

interface LoadedProps<Data> {
  query: Query<Data>;
  /** As in "Loading the racks". */
  what: string;
  children(data: Data, isOld: boolean): ReactNode;
}

/** Data that can no longer be refreshed stays in view, under a warning that gives its age, and with nothing green. */
export function Loaded<Data>({ query, what, children }: LoadedProps<Data>): ReactNode {
  const { data, dataUpdatedAt, refetch } = query;
  const error = useDoubt(query);
  return (
    <>
      {error && (
        <Failure title={`Cannot ${data === undefined ? "load" : "refresh"} ${what}`} error={error}>
          {data !== undefined && (
            <p aria-live="off">
              What you see was read <Ago time={new Date(dataUpdatedAt).toISOString()} />.
            </p>
          )}
          <Button className="button" onPress={() => refetch()}>
            Try again
          </Button>
        </Failure>
      )}
      {data === undefined && !error && (
        <p className="empty" role="status">
          <LoaderCircle className="spin" /> Loading {what}…
        </p>
      )}
      {data !== undefined && (
        <div className="loaded" data-old={error ? "" : undefined}>
          {children(data, error !== null)}
        </div>
      )}
    </>
  );
}
