import type { ReactNode } from "react";
import { Link } from "wouter";
import type { OperationView } from "../../shared/operations/views.ts";
import { operationLink } from "../navigation.ts";

/** Links to the operations that have followed this one. */
export function Sequels({ operation: { retriedAs, restoredAs } }: { operation: OperationView }): ReactNode {
  return Object.entries({ retry: retriedAs, restore: restoredAs }).map(
    ([kind, sequel]) =>
      sequel && (
        <p key={kind}>
          <Link href={operationLink(sequel.id)}>
            Its {kind}: {sequel.state}
          </Link>
        </p>
      ),
  );
}
