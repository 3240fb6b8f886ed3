import { Check, CircleHelp, TrendingDown, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "react-aria-components";
import { Link } from "wouter";
import { countAge, isOver, kw, limitText, marginText, rampText, supplyText } from "../../client/power-words.ts";
import type { FeedView } from "../../shared/inventory/feeds/views.ts";
import { api } from "../api/client.ts";
import { rackLink } from "../navigation.ts";
import { type Appearance, Badge, type Tone } from "../ui/badge.tsx";
import { type Question, ReasonDialog } from "../ui/dialogs.tsx";
import { Card, Facts } from "../ui/layout.tsx";
import { Notice } from "../ui/states.tsx";
import { Age } from "../ui/time.tsx";
import { FeedDialog } from "./feed-dialog.tsx";
import { ShedDialog } from "./shed-dialog.tsx";

const MOST_RACKS = 10;

function standingOf(feed: FeedView, isOld: boolean): Appearance & { label: string } {
  if (isOver(feed)) return { label: "Over its limit", tone: "bad", Icon: TriangleAlert };
  if (isOld || countAge(feed).stale) return { label: "Count out of date", tone: "warn", Icon: CircleHelp };
  if (feed.sheds.length > 0) return { label: "Under a shed", tone: "warn", Icon: TrendingDown };
  if (feed.warnings.length > 0) return { label: "Has a warning", tone: "warn", Icon: TriangleAlert };
  return { label: "Within its limit", tone: "good", Icon: Check };
}

function LoadBar({ feed, tone }: { feed: FeedView; tone: Tone }): ReactNode {
  const { name, committedKw, limitKw, ownLimitKw } = feed;
  const most = Math.max(committedKw, ownLimitKw) || 1;
  const share = (value: number): string => `${(100 * value) / most}%`;
  return (
    // biome-ignore lint/a11y/useSemanticElements: a <meter> can mark no limit, and show no load past it
    <div
      className="load"
      data-tone={tone}
      role="meter"
      aria-label={`Rated load of ${name}`}
      aria-valuemin={0}
      aria-valuemax={most}
      aria-valuenow={committedKw}
      aria-valuetext={`${kw(committedKw)} of ${kw(limitKw)}, ${marginText(committedKw, limitKw)}`}
    >
      <div className="load-fill" style={{ width: share(committedKw) }} />
      <div className="load-limit" style={{ left: share(limitKw) }} />
    </div>
  );
}

function Racks({ feed }: { feed: FeedView }): ReactNode {
  if (!feed.racks) return `${feed.rackCount}: ${supplyText(feed)}`;
  const more = feed.racks.length - MOST_RACKS;
  return (
    <span className="chips">
      {feed.racks.slice(0, MOST_RACKS).map((rack) => (
        <Link key={rack} href={rackLink(rack)}>
          {rack}
        </Link>
      ))}
      {more > 0 && `and ${more} more`}
    </span>
  );
}

export function FeedCard({ feed, isOld }: { feed: FeedView; isOld: boolean }): ReactNode {
  const [asked, ask] = useState<"shed" | "change" | "delete">();
  const onClose = (): void => ask(undefined);
  const { name, committedKw, limitKw } = feed;
  const standing = standingOf(feed, isOld);
  const deletion: Question = {
    title: `Delete the feed ${name}?`,
    consequence: "Its limit and ramp will hold back no power-on. Nothing is switched. It needs the admin policy.",
    verb: "Delete the feed",
    danger: true,
    act: (reason) => api.deleteFeed(name, { reason }),
  };
  return (
    <Card title={`Feed ${name}`} aside={<Badge {...standing}>{standing.label}</Badge>}>
      <LoadBar feed={feed} tone={standing.tone} />
      <Facts
        facts={{
          "Rated load": `${kw(committedKw)} (${marginText(committedKw, limitKw)})`,
          Limit: limitText(feed),
          Ramp: rampText(feed),
          Racks: <Racks feed={feed} />,
          Counted: <Age freshness={countAge(feed)} />,
        }}
      />
      {feed.warnings.map((warning) => (
        <Notice key={warning} tone={isOver(feed) ? "bad" : "warn"} title={warning} />
      ))}
      <div className="actions start">
        <Button className="button" onPress={() => ask("shed")}>
          Shed load
        </Button>
        <Button className="button" onPress={() => ask("change")}>
          Change
        </Button>
        <Button className="button" onPress={() => ask("delete")}>
          Delete
        </Button>
      </div>
      {asked === "shed" && <ShedDialog feed={feed} onClose={onClose} />}
      {asked === "change" && <FeedDialog feed={feed} onClose={onClose} />}
      {asked === "delete" && <ReasonDialog question={deletion} onClose={onClose} />}
    </Card>
  );
}
