import type { ReactNode } from "react";
import { type Cause, listSome } from "../../shared/operations/outcomes.ts";
import { Table } from "../ui/layout.tsx";

const MOST_NAMES = 6;

/** Errors or refusals, with one row for all the components of a rack that have the same one, but for their names. */
export function Causes({
  label,
  causes,
}: {
  label: string;
  causes: (Cause & { rack: string; name: string })[];
}): ReactNode {
  const groups = Map.groupBy(causes, ({ rack, name, code, message }) =>
    JSON.stringify([rack, code, message.replaceAll(name, "")]),
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section className="scroller wrapping" aria-label={`List of ${label.toLowerCase()}`} tabIndex={0}>
      <Table
        label={label}
        rows={[...groups]}
        keyOf={([key]) => key}
        columns={{
          Rack: ([, [first]]) => <b className="nowrap">{first?.rack}</b>,
          Components: ([, all]) =>
            listSome(
              all.map(({ name }) => name),
              MOST_NAMES,
            ),
          Cause: ([, [first]]) => (
            <p>
              <bdi>{first?.message}</bdi> <code className="muted nowrap">{first?.code}</code>
            </p>
          ),
        }}
      />
    </section>
  );
}
