import { ListChecks } from "lucide-react";
import { type ReactNode, useDeferredValue, useMemo, useState } from "react";
import { Input, Label, SearchField, ToggleButton, ToggleButtonGroup } from "react-aria-components";
import { plural } from "../../client/words.ts";
import type { RackView } from "../../shared/api/racks/views.ts";
import { useRacks, useStatus } from "../api/queries.ts";
import { useParam, useTitle } from "../navigation.ts";
import { PowerBanner, usePowerConcerns } from "../power/concerns.tsx";
import { Conditions } from "../site/conditions.tsx";
import { SiteStatus } from "../site/site-status.tsx";
import { doubted, STANDINGS, standingOf, standings, stands } from "../site/standing.ts";
import { StartButton } from "../start/start-dialog.tsx";
import { Badge } from "../ui/badge.tsx";
import { Choice } from "../ui/fields.tsx";
import { Empty, Loaded, useDoubt } from "../ui/states.tsx";
import { ComponentSearch, NoMatch } from "./component-search.tsx";
import { facetNames, matches } from "./filter.ts";
import { RackGrid } from "./rack-grid.tsx";

/** Stands for no grouping in the address, where absence means the default. */
const UNGROUPED = "-";

function StandingFilter(props: { racks: RackView[]; shown: string; onChange(shown: string): void }): ReactNode {
  return (
    <ToggleButtonGroup
      aria-label="Show only"
      className="chips"
      selectionMode="multiple"
      selectedKeys={props.shown.split(",").filter(Boolean)}
      onSelectionChange={(keys) => props.onChange([...keys].join(","))}
    >
      {standings.map((standing) => {
        const { label, tone, Icon } = STANDINGS[standing];
        const count = props.racks.filter((rack) => stands(rack, standing)).length;
        return (
          <ToggleButton key={standing} id={standing} className="chip" data-tone={count > 0 ? tone : "idle"}>
            <Icon /> {label} <b>{count}</b>
          </ToggleButton>
        );
      })}
    </ToggleButtonGroup>
  );
}

function Pointed({ rack }: { rack?: RackView }): ReactNode {
  if (!rack) return <p className="pointed muted">Arrow keys move through the racks, and typing a name jumps to it.</p>;
  const { standing, why } = standingOf(rack);
  return (
    <p className="pointed">
      <b>{rack.name}</b> <Badge {...STANDINGS[standing]}>{STANDINGS[standing].label}</Badge> <span>{why}</span>
    </p>
  );
}

function Fleet({ racks, aside }: { racks: RackView[]; aside: ReactNode }): ReactNode {
  const [search, setSearch] = useParam("q");
  const [shown, setShown] = useParam("show");
  const [group, setGroup] = useParam("group");
  const [selection, setSelection] = useState<Set<string>>();
  const [pointed, setPointed] = useState<string>();

  const facets = useMemo(() => facetNames(racks), [racks]);
  const groupBy = facets.find((facet) => facet === (group || "row")) ?? "";
  const found = useMemo(() => racks.filter((rack) => matches(rack, search)), [racks, search]);
  const visible = useMemo(
    () => found.filter((rack) => !shown || shown.split(",").some((standing) => stands(rack, standing))),
    [found, shown],
  );
  // Typing does not wait for 500 tiles to be drawn.
  const drawn = useDeferredValue(visible);
  // A rack that a filter hides is never acted on.
  const targets = visible.map(({ name }) => name).filter((name) => selection?.has(name) ?? true);

  return (
    <>
      <div className="toolbar">
        <SearchField className="field search" value={search} onChange={setSearch}>
          <Label>Search</Label>
          <Input placeholder="Rack, component, MAC, serial, or label=value" />
        </SearchField>
        <Choice
          label="Group by"
          value={groupBy || UNGROUPED}
          options={[[UNGROUPED, "nothing"], ...facets.map((facet) => [facet, facet] as const)]}
          onChange={setGroup}
        />
        <StandingFilter racks={found} shown={shown} onChange={setShown} />
      </div>
      <div className="columns fleet">
        <div className="card">
          <div className="card-head">
            <h2 aria-live="polite">
              {visible.length < racks.length && `${visible.length} of `}
              {plural(racks.length, "rack")}
              {selection && `, ${targets.length} selected`}
            </h2>
            <div className="actions">
              <ToggleButton
                className="button"
                isSelected={selection !== undefined}
                onChange={(on) => setSelection(on ? new Set() : undefined)}
              >
                <ListChecks /> Select racks
              </ToggleButton>
              <StartButton target={{ racks: targets }} isDisabled={targets.length === 0}>
                Operate on {plural(targets.length, "rack")}
              </StartButton>
            </div>
          </div>
          {drawn.length === 0 ? (
            found.length === 0 ? (
              <ComponentSearch text={search.trim()} />
            ) : (
              <NoMatch />
            )
          ) : (
            <>
              <RackGrid {...{ groupBy, selection }} racks={drawn} onSelect={setSelection} onPoint={setPointed} />
              <Pointed rack={drawn.find(({ name }) => name === pointed)} />
            </>
          )}
        </div>
        <div className="stack">{aside}</div>
      </div>
    </>
  );
}

export function FleetPage(): ReactNode {
  useTitle("Fleet");
  const status = useStatus();
  const isStatusOld = useDoubt(status) !== null;
  const concerns = usePowerConcerns();
  const aside = (
    <Loaded query={status} what="the site's status">
      {(data) => <SiteStatus status={data} concerns={concerns} />}
    </Loaded>
  );
  return (
    <>
      <h1>Fleet</h1>
      <PowerBanner concerns={concerns} />
      {status.data && (
        <div className="brief">
          <Conditions label="The site's conditions" conditions={doubted(status.data, isStatusOld).conditions} />
        </div>
      )}
      <Loaded query={useRacks()} what="the racks">
        {(racks, isOld) =>
          racks.length > 0 ? (
            <Fleet racks={isOld ? racks.map((rack) => doubted(rack, isOld)) : racks} aside={aside} />
          ) : (
            <Empty title="No racks yet">
              <p>
                Load them with <code>rackwright import FILE</code>, and they will appear here.
              </p>
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
