// What the fleet's page says of power.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { type PowerConcern, powerConcerns, unreadPower } from "../../client/power-words.ts";
import { usePower } from "../api/queries.ts";
import { Notice, useDoubt } from "../ui/states.tsx";

const MOST_LISTED = 4;

export function usePowerConcerns(): PowerConcern[] {
  const query = usePower();
  const error = useDoubt(query);
  return [...(query.data ? powerConcerns(query.data) : []), ...(error ? [unreadPower(error)] : [])];
}

/** The site's conditions know nothing of feeds, and can all be green above an overload. */
export function PowerBanner({ concerns }: { concerns: readonly PowerConcern[] }): ReactNode {
  const wrong = concerns.filter(({ kind }) => kind === "wrong");
  if (wrong.length === 0) return null;
  return (
    <Notice tone="bad" role="alert" title="Too much load is on">
      {wrong.slice(0, MOST_LISTED).map(({ message, remedy }) => (
        <p key={remedy}>{message}</p>
      ))}
      <Link href="/power">See the feeds and sheds</Link>
    </Notice>
  );
}
