import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "react-aria-components";
import { isOver, RATED } from "../../client/power-words.ts";
import { LATEST_SHEDS, usePowerHistory } from "../api/queries.ts";
import { useTitle } from "../navigation.ts";
import { Card } from "../ui/layout.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { FeedCard } from "./feed-card.tsx";
import { FeedDialog } from "./feed-dialog.tsx";
import { Sheds } from "./sheds.tsx";

export function PowerPage(): ReactNode {
  useTitle("Power");
  const query = usePowerHistory();
  // Fixed as the dialog opens, so that a save whose answer was lost can be sent again.
  const [taken, setTaken] = useState<string[]>();
  return (
    <>
      <div className="page-head">
        <h1>Power</h1>
        <span className="muted">{RATED}</span>
        <div className="actions">
          <Button
            className="button primary"
            isDisabled={!query.data}
            onPress={() => setTaken(query.data?.feeds.map(({ name }) => name))}
          >
            <Plus /> Add a feed
          </Button>
        </div>
      </div>
      {taken && <FeedDialog taken={taken} onClose={() => setTaken(undefined)} />}
      <Loaded query={query} what="the feeds and sheds">
        {({ feeds, sheds, lifted }, isOld) => (
          <>
            {feeds.length === 0 && <Empty title="No feeds yet">Without one, nothing limits a power-on.</Empty>}
            <div className="feeds">
              {feeds
                .toSorted((a, b) => Number(isOver(b)) - Number(isOver(a)))
                .map((feed) => (
                  <FeedCard key={feed.name} feed={feed} isOld={isOld} />
                ))}
            </div>
            {sheds.length + lifted.length > 0 && (
              <Card title="Sheds" aside={<span className="muted">Those in force, and the latest {LATEST_SHEDS}</span>}>
                <Sheds sheds={[...sheds, ...lifted]} />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
