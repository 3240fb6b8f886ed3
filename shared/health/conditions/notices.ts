// What degrades nothing, and still must not pass for a rack in good order. Pure.
import { conditionOf } from "../../inventory/shapes/condition.ts";
import { tallyOf } from "../../inventory/status/digest.ts";
import type { Assessment } from "./assess-racks.ts";
import type { Notice } from "./views.ts";

interface Kind extends Omit<Notice, "racks"> {
  applies(assessment: Assessment): boolean;
}

const KINDS: Kind[] = [
  {
    reason: "NotSynced",
    message: "NICo has not been asked about every component yet.",
    remedy: "Wait for the next sync, which is within five minutes.",
    applies: ({ hardware }) => !hardware || hardware.unsynced > 0,
  },
  {
    reason: "NotBroughtUp",
    message: "NICo does not have every component as Ready.",
    remedy:
      'See which with "rackwright components --rack NAME", check their MACs, then: rackwright bring-up --rack NAME',
    applies: ({ hardware }) => !!hardware && hardware.notReady > hardware.missing,
  },
  {
    reason: "PowerUnknown",
    message: "Nothing reads on, and not everything reads off.",
    remedy: "Read the BMCs: rackwright components --rack NAME --fresh",
    applies: ({ status }) => conditionOf(status.conditions, "Available")?.reason === "PowerUnknown",
  },
  {
    reason: "PowerDrifted",
    message: "Components are not on or off as was last asked, and no operation is working on them.",
    remedy:
      'See which with "rackwright drift --rack NAME". If an operation ended early and left them off: rackwright ops restore ID',
    applies: ({ digest, status }) =>
      (digest?.drift.power ?? 0) > 0 && conditionOf(status.conditions, "Progressing")?.status !== "True",
  },
  {
    reason: "Held",
    message: "Components are held, and their faults are not counted.",
    remedy: 'See which with "rackwright components --rack NAME". After the repair: rackwright release REF',
    applies: ({ digest }) => !!digest && tallyOf(digest, "held").count > 0,
  },
];

export function siteNotices(assessments: readonly Assessment[]): Notice[] {
  return KINDS.flatMap(({ applies, ...notice }) => {
    const racks = assessments.filter(applies).map(({ rack }) => rack.name);
    return racks.length > 0 ? { ...notice, racks } : [];
  });
}
