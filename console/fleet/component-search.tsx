import type { ReactNode } from "react";
import { Link } from "wouter";
import { ago } from "../../client/words.ts";
import { useSearch } from "../api/queries.ts";
import { rackLink } from "../navigation.ts";
import { Empty, Failure } from "../ui/states.tsx";

export const NoMatch = (): ReactNode => <Empty title="No rack matches">Change the search, or turn off a filter.</Empty>;

/** For text that names no rack. */
export function ComponentSearch({ text }: { text: string }): ReactNode {
  const { data: hits = [], error } = useSearch(text);
  if (error) return <Failure title="No rack matches, and components cannot be searched" error={error} />;
  if (hits.length === 0) return <NoMatch />;
  return (
    <ul className="rows" aria-label="Components found">
      {hits.map(({ rack, current, former }) => (
        <li key={`${rack} ${current?.id} ${former?.id}`}>
          <Link href={rackLink(rack, current?.id)}>
            {current ? `${current.name} in ${rack}` : `An empty slot in ${rack}`}
          </Link>
          <p className="muted">
            {former
              ? `It was the slot of ${former.name} (${former.serial}), removed ${ago(former.removedAt)}`
              : `${current?.id} · ${current?.serial}`}
          </p>
        </li>
      ))}
    </ul>
  );
}
