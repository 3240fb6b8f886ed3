import type { ReactNode } from "react";
import { Link } from "wouter";
import { ApiError } from "../../client/errors.ts";
import { useComponent } from "../api/queries.ts";
import { rackLink } from "../navigation.ts";
import { TYPE_NAMES } from "../ui/component-badges.tsx";
import { Empty, Failure } from "../ui/states.tsx";

export const NoMatch = (): ReactNode => <Empty title="No rack matches">Change the search, or turn off a filter.</Empty>;

/** For text that names no rack. */
export function ComponentSearch({ text }: { text: string }): ReactNode {
  const { data, error } = useComponent(text);
  if (error && !(error instanceof ApiError && error.status === 404)) {
    return <Failure title="No rack matches, and no one component was found" error={error} />;
  }
  if (!data) return <NoMatch />;
  return (
    <p className="empty">
      <Link href={rackLink(data.rack, data.id)}>
        {data.name} in {data.rack}
      </Link>
      {TYPE_NAMES[data.type]} · {data.id} · {data.serial}
    </p>
  );
}
