import { SquareCheck } from "lucide-react";
import { type CSSProperties, memo, type ReactNode } from "react";
import { Header, ListBox, ListBoxItem, ListBoxSection } from "react-aria-components";
import type { RackView } from "../../shared/api/racks/views.ts";
import { rackLink } from "../navigation.ts";
import { STANDINGS, standingOf } from "../site/standing.ts";
import { groupRacks } from "./filter.ts";

interface RackGridProps {
  racks: readonly RackView[];
  groupBy: string;
  /** With a selection, a tile toggles. Without one, it is a link. */
  selection?: ReadonlySet<string>;
  onSelect(names: Set<string>): void;
  /** The rack under the pointer or the keyboard. */
  onPoint(name: string): void;
}

const LONGEST_NAME_SHOWN = 24;

/** "row 3" and "row a", but "hall-2" and "row3" speak for themselves. */
function headingOf(facet: string, value: string): string {
  if (!value) return `no ${facet}`;
  return value.length <= 3 ? `${facet} ${value}` : value;
}

/** One tab stop, in which the arrow keys move. */
export const RackGrid = memo(function RackGrid(props: RackGridProps): ReactNode {
  const { racks, groupBy, selection, onSelect, onPoint } = props;
  const nameLength = Math.min(LONGEST_NAME_SHOWN, Math.max(...racks.map(({ name }) => name.length)));

  function tile(rack: RackView): ReactNode {
    const { name } = rack;
    const { label, tone, Icon } = STANDINGS[standingOf(rack).standing];
    return (
      <ListBoxItem
        key={name}
        id={name}
        className="tile"
        data-tone={tone}
        href={selection ? undefined : rackLink(name)}
        textValue={name}
        aria-label={`${name}, ${label}`}
        onHoverStart={() => onPoint(name)}
        onFocus={() => onPoint(name)}
      >
        {({ isSelected }) => (
          <>
            <Icon />
            <span>{name}</span>
            {isSelected && <SquareCheck className="tick" />}
          </>
        )}
      </ListBoxItem>
    );
  }

  return (
    <ListBox
      aria-label="Racks"
      className="rack-grid"
      data-roomy={racks.length <= 60 || undefined}
      style={{ "--name-length": nameLength } as CSSProperties}
      layout="grid"
      selectionMode={selection ? "multiple" : "none"}
      selectedKeys={selection ?? []}
      onSelectionChange={(keys) =>
        onSelect(new Set(keys === "all" ? racks.map(({ name }) => name) : [...keys].map(String)))
      }
    >
      {groupRacks(racks, groupBy).map((group) => (
        // No rack's name has a colon, so the ids cannot collide.
        <ListBoxSection key={group.name} id={`group:${group.name}`} aria-label={groupBy ? undefined : "All racks"}>
          {groupBy && <Header>{headingOf(groupBy, group.name)}</Header>}
          {group.racks.map(tile)}
        </ListBoxSection>
      ))}
    </ListBox>
  );
});
