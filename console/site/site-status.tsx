import type { ReactNode } from "react";
import { Link } from "wouter";
import { titleOf } from "../../client/operation-words.ts";
import { plural } from "../../client/words.ts";
import type { ProblemView, StatusView } from "../../shared/health/conditions/views.ts";
import { operationLink, rackLink } from "../navigation.ts";
import { Badge } from "../ui/badge.tsx";
import { Card } from "../ui/layout.tsx";
import { spaced } from "./conditions.tsx";
import { Unwatched } from "./leaks.tsx";
import { STANDINGS } from "./standing.ts";

const MOST_LISTED = 5;

function Problem({ problem: { level, message, remedy, racks } }: { problem: ProblemView }): ReactNode {
  const more = racks.length - MOST_LISTED;
  return (
    <li>
      <div className="spread">
        <Badge {...(level === "Leak" ? STANDINGS.leak : STANDINGS.degraded)}>{spaced(level)}</Badge>
        {racks.length > 1 && <span className="muted">{plural(racks.length, "rack")}</span>}
      </div>
      <p className="links">
        {racks.slice(0, MOST_LISTED).map((rack) => (
          <Link key={rack} href={rackLink(rack)}>
            {rack}
          </Link>
        ))}
        {more > 0 && `and ${more} more`}
      </p>
      <p>
        {racks.length > 1 && `${racks[0]}: `}
        {message}
      </p>
      <details>
        <summary>What to do</summary>
        <p>{remedy}</p>
      </details>
    </li>
  );
}

/** What is wrong and what is under way in the whole site, whatever the grid's filters hide. */
export function SiteStatus({ status: { problems, operations } }: { status: StatusView }): ReactNode {
  return (
    <>
      <Card title="Needs attention">
        {problems.length === 0 && <p className="muted">No problem is reported.</p>}
        <ul className="rows">
          {problems.map((problem) => (
            <Problem key={problem.level + problem.reason + problem.message} problem={problem} />
          ))}
        </ul>
      </Card>
      <Unwatched />
      {operations.length > 0 && (
        <Card title="Under way" aside={<Link href="/operations">All</Link>}>
          <ul className="rows">
            {operations.slice(0, MOST_LISTED).map((operation) => (
              <li key={operation.id}>
                <Link className="sentence" href={operationLink(operation.id)}>
                  {titleOf(operation)}
                </Link>
                <p className="muted">{operation.state}</p>
              </li>
            ))}
          </ul>
          {operations.length > MOST_LISTED && <p className="muted">and {operations.length - MOST_LISTED} more</p>}
        </Card>
      )}
    </>
  );
}
