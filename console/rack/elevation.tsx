import type { CSSProperties, ReactNode } from "react";
import { ListBox, ListBoxItem } from "react-aria-components";
import type { ComponentView } from "../../shared/api/components/views.ts";
import { Flags, PowerBadge, TYPE_NAMES } from "../ui/component-badges.tsx";
import { Ago } from "../ui/time.tsx";

/** A longer run of empty slots is drawn this short. */
const MOST_EMPTY_SLOTS = 3;

/** The front of the unit: drive bays, ports or power supplies. */
function Faceplate({ type }: Pick<ComponentView, "type">): ReactNode {
  return <span className="faceplate" data-type={type} role="img" aria-label={TYPE_NAMES[type]} />;
}

interface ElevationProps {
  components: readonly ComponentView[];
  selected?: string;
  onSelect(id: string): void;
}

/** The rack from the front, top slot first. Components without a slot follow beneath. */
export function Elevation({ components, selected, onSelect }: ElevationProps): ReactNode {
  const units = components.toSorted((a, b) => (b.slot ?? -1) - (a.slot ?? -1));
  const emptyAbove = ({ slot }: ComponentView, index: number): number => {
    const above = units[index - 1]?.slot ?? null;
    if (above === null) return 0;
    return slot === null ? 1 : Math.max(0, Math.min(MOST_EMPTY_SLOTS, above - slot - 1));
  };
  return (
    <div className="cabinet">
      <div className="unit legend" aria-hidden>
        {["Slot", "Front", "Name", "Power", "Read", "Firmware"].map((text) => (
          <span key={text}>{text}</span>
        ))}
      </div>
      <ListBox
        aria-label="Elevation"
        selectionMode="single"
        selectionBehavior="replace"
        disallowEmptySelection
        selectedKeys={selected ? [selected] : []}
        onSelectionChange={([id = ""]) => onSelect(String(id))}
      >
        {units.map((unit, index) => {
          const { id, slot, name, type, power, managed } = unit;
          const firmware = Object.values(unit.firmware).join(" · ");
          return (
            <ListBoxItem
              key={id}
              id={id}
              textValue={name}
              className="unit"
              // Typing a name moves only the focus, and the panel's buttons act on the selection.
              onFocus={() => onSelect(id)}
              data-leak={unit.leak ? "" : undefined}
              style={{ "--empty-above": emptyAbove(unit, index) } as CSSProperties}
            >
              <span className="slot">{slot ?? "–"}</span>
              <Faceplate type={type} />
              <b title={name}>{name}</b>
              <span>{managed && <PowerBadge power={power} />}</span>
              <span className="muted">{power.observedAt ? <Ago time={power.observedAt} /> : managed && "never"}</span>
              <span className="muted mono" title={firmware}>
                {managed ? firmware : "inventory only"}
              </span>
              <span className="flags">
                <Flags component={unit} />
              </span>
            </ListBoxItem>
          );
        })}
      </ListBox>
    </div>
  );
}
